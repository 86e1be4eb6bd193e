"""An index as programs use it."""

import os
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from kae import storage
from kae.audio import AudioOptions
from kae.contexts.model import ContextModel
from kae.errors import KaeError, UsageError
from kae.events import Event, Timeline
from kae.index import catalogue
from kae.index.catalogue import Catalogue
from kae.index.query import Excerpt, Query, excerpts
from kae.index.scan import Scan
from kae.index.vectors import Vectoriser
from kae.model import Model, load_model
from kae.model.folder import stored_form
from kae.model.labels import resolve

MODEL, VECTORISER, VECTORISER_KIND = "model", "encoder", "vectoriser"
MATCH = "match"  # the label of a hit of a search by example
USUAL_TOP = 20

Examples = Excerpt | Path | str | Iterable[Excerpt | Path | str]


class Hit(NamedTuple):
    filename: str
    event: Event
    timeline: Timeline
    options: AudioOptions  # with which its recording was heard


def is_index(folder: Path) -> bool:
    return (folder / catalogue.FILE).is_file()


class Index:
    """Each search sees the index as it is then. Threads may share one."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        if not is_index(self.folder):
            raise KaeError(f"{folder}: not an index, since it has no {catalogue.FILE}; `kae index` makes one")
        with storage.load(self.folder / VECTORISER, VECTORISER_KIND) as stored:
            self.vectoriser = Vectoriser.restore(stored)

    @cached_property
    def model(self) -> Model:
        return load_model(self.folder / MODEL)

    def is_of(self, model: Model) -> bool:
        return stored_form(model).digest == stored_form(self.model).digest

    def catalogue(self) -> AbstractContextManager[Catalogue]:
        return Catalogue.open(self.folder, self.vectoriser.width)

    def search(self, like: Examples, unlike: Examples = (), *, top: int = USUAL_TOP) -> list[Hit]:
        """What sounds most like the examples, best first, and without the examples themselves."""
        wanted, unwanted = excerpts(like), excerpts(unlike)
        if not wanted or top < 1:
            raise UsageError("a search needs an example, and room for a hit")
        with self.catalogue() as opened:
            wanted, unwanted = ([_as_indexed(opened, each) for each in side] for side in (wanted, unwanted))
            scan = Scan(*opened.open_vectors(), opened.extents(), self.vectoriser)
            own = _places(opened, [*wanted, *unwanted])
        with scan:
            found = scan.best(Query.of(wanted, unwanted, self.vectoriser, scan.sample()), top, own, MATCH)
        return self._hits(found)

    def find(self, labels: Sequence[str] | str, *, top: int | None = None) -> list[Hit]:
        """The events of these sounds, families or contexts, the most confident first."""
        labels, model = [labels] if isinstance(labels, str) else labels, self.model
        categories = ContextModel.of(model).scheme.categories if model.contexts else []
        contexts = {name.casefold(): name for name in categories}
        names = resolve([label for label in labels if label.casefold() not in contexts], model)
        for name in sorted(set(names) - set(model.reported)):
            raise UsageError(f"{self.folder}: holds no events of {name!r}, which its model does not report by default")
        names += [contexts[label.casefold()] for label in labels if label.casefold() in contexts]
        with self.catalogue() as opened:
            found = list(islice(opened.events("confidence", names), top))
        return self._hits(found)

    def _hits(self, found: Sequence[tuple[int, Event]]) -> list[Hit]:
        with self.catalogue() as opened:
            entries = {entry.id: entry for entry in opened.entries({id for id, _ in found})}
        kept = ((entries[id], event) for id, event in found if id in entries)
        return [Hit(entry.path, _inside(event, entry.timeline), entry.timeline, entry.options) for entry, event in kept]


def _inside(event: Event, timeline: Timeline) -> Event:
    return replace(event, offset=min(event.offset, timeline.duration or event.offset))


def _as_indexed(opened: Catalogue, example: Excerpt) -> Excerpt:
    """With the channel and the track that the index heard of its file, unless it names others."""
    entries = opened.entries(id for id, _ in _places(opened, [example]))
    return replace(example, options=entries[0].options) if entries and example.options == AudioOptions() else example


def _places(opened: Catalogue, examples: Sequence[Excerpt]) -> list[tuple[int, Excerpt]]:
    """Those that are cut from a recording of the index, with its id."""
    ids = (opened.id_of(os.path.abspath(example.path)) for example in examples)  # noqa: PTH100
    return [(id, example) for id, example in zip(ids, examples, strict=True) if id is not None]
