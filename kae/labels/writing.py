"""Sends events to standard output, to a file, or to a folder with a file for each recording."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

from kae.errors import UsageError, unknown_name
from kae.events import Event
from kae.files import replacing
from kae.labels.base import EVENT_COLUMNS, Labels, Renderer, Timeline
from kae.labels.formats import WRITERS, split_name
from kae.labels.names import without_extension


class LabelWriter:
    """Takes one recording after another; `open_writer` makes it."""

    def __init__(self, renderer: Renderer, destination: TextIO | dict[str, Path], *, live: bool = False) -> None:
        self._renderer = renderer
        self._destination = destination
        self._live = live

    def write(self, name: str, events: Iterable[Event], timeline: Timeline | None = None) -> None:
        """Standard output gets each event as `events` yields it. A file gets all of them or, on an error, none."""
        pieces = self._renderer.body(name, events if self._live else list(events), timeline or Timeline())
        if isinstance(self._destination, dict):
            with _new_file(self._destination[name]) as file:
                file.writelines([self._renderer.head(), *pieces, self._renderer.tail()])
            return
        for piece in pieces:
            self._destination.write(piece)
            if self._live:
                self._destination.flush()


@contextmanager
def open_writer(
    output: Path | None,
    names: Sequence[str],
    format: str | None = None,
    *,
    columns: Sequence[str] = EVENT_COLUMNS,
    about: Mapping[str, Any] | None = None,
) -> Iterator[LabelWriter]:
    """Prepare to write the recordings `names`. A wrong call is refused here, before any work is done.

    With no `output`, the text goes to standard output. `about` holds facts for the head of a JSON file.
    """
    implied = split_name(output.name)[1] if output else None
    format = format or implied or "tsv"
    if format == "rttm":
        raise UsageError("kae reads the rttm format but does not write it; the nearest is 'ctm'")
    if format not in WRITERS:
        raise UsageError(unknown_name("output format", format, WRITERS))
    renderer = WRITERS[format](columns, about or {})
    if renderer.needs_times and "onset" not in columns:
        raise UsageError(f"the {format} format needs times; choose tsv, csv or json")
    if not renderer.holds_many and (len(names) != 1 or (output and output.is_dir())):
        if output is None or (not output.is_dir() and (implied or output.exists())):
            raise UsageError(f"the {format} format holds one recording; give a folder as -o for {len(names)}")
        yield LabelWriter(renderer, {name: output / (stem + renderer.suffix) for name, stem in _stems(names).items()})
        return
    if output and output.is_dir():
        raise UsageError(f"{output}: is a folder, and the {format} format is one file for all recordings")
    with ExitStack() as stack:
        file = stack.enter_context(_new_file(output)) if output else sys.stdout
        file.write(renderer.head())
        yield LabelWriter(renderer, file, live=output is None)
        file.write(renderer.tail())


def write_labels(
    path: str | Path, recordings: Labels, format: str | None = None, *, columns: Sequence[str] = EVENT_COLUMNS
) -> None:
    """Write events in the format that is given, or else in the one that the extension stands for."""
    with open_writer(Path(path), list(recordings), format, columns=columns) as writer:
        for name, events in recordings.items():
            writer.write(name, events)


@contextmanager
def _new_file(path: Path) -> Iterator[TextIO]:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        yield file


def _stems(names: Sequence[str]) -> dict[str, str]:
    """Name each recording's file after it. Equal names keep their folders and, if need be, their extensions."""
    paths = {name: Path(os.path.normpath(Path(name).absolute())) for name in names}
    top = Path(os.path.commonpath([path.parent for path in paths.values()] or [Path()]))
    stems = {name: without_extension(path.name) for name, path in paths.items()}
    for shorten in (without_extension, str):
        uses = Counter(stem.casefold() for stem in stems.values())
        for name in [name for name, stem in stems.items() if uses[stem.casefold()] > 1]:
            stems[name] = shorten(str(paths[name].relative_to(top)))
    return stems
