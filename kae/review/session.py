"""What the page asks for, apart from how it asks."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from kae import storage
from kae.audio import read_audio
from kae.audio.stream import DEFAULT_OPTIONS
from kae.errors import KaeError
from kae.events import Event
from kae.index.catalogue import Entry, Order
from kae.index.folder import Index
from kae.index.query import Excerpt
from kae.index.results import short_name
from kae.labels.collector import MAX_SECONDS, parse_seconds
from kae.labels.decisions import Decision
from kae.model import save_model
from kae.report.media import picture_rate
from kae.report.timeline import excerpt_media
from kae.review.table import ReviewTable, key_of
from kae.spans.events import covered

LISTED = 500  # events at a time
SIMILAR, SAME_SHARE = 20, 0.2
MARGIN, BROWSED, LONGEST_SHOWN = 4, 30, 120  # seconds
LONGEST_LABEL = 200


@dataclass(frozen=True)
class Item:
    """A proposal, a decision on one, or an event that was drawn."""

    recording: int
    proposed: Event | None = None
    event: Event | None = None  # None until it is decided
    name: str = ""  # of the recording, to show

    @property
    def span(self) -> Event:
        if not (span := self.event or self.proposed):
            raise KaeError("an item needs an event or a proposal")
        return span

    @property
    def decision(self) -> Decision | None:
        return Decision(self.event, self.proposed) if self.event else None


class Session:
    def __init__(self, index: Index, table: ReviewTable) -> None:
        self.index, self.table = index, table
        self.model_folder = table.path.with_name(f"{table.path.stem}-model")
        with index.catalogue() as catalogue:
            moves = {old: new for old in table.read() if not Path(old).exists() and (new := catalogue.moved_to(old))}
        if moves:
            table.follow(moves)

    def overview(self, order: Order, label: str | None, decided: bool) -> dict[str, Any]:
        """The first of the events that wait, or else of the decisions."""
        decisions, items = self.table.read(), list[Item]()
        with self.index.catalogue() as catalogue:
            ids = {path: id for path in decisions if (id := catalogue.id_of(path)) is not None}
            done = [Item(id, each.proposed, each.event) for path, id in ids.items() for each in decisions[path]]
            if decided:
                items = [
                    item for item in done if label in (None, item.span.label, item.proposed and item.proposed.label)
                ]
                items.sort(key=lambda item: (item.span.label * (order == "label"), item.recording, item.span.onset))
            else:
                proposals = catalogue.events(order, [label] if label else None)
                items = list(islice(_undecided(proposals, done), LISTED))
            names = [_shown(entry.path) for entry in catalogue.entries(id for id, *_ in catalogue.extents()[:LISTED])]
        labels = sorted({*self.index.model.reported, *(item.span.label for item in done)})
        return {
            "items": self._named(items),
            "labels": labels,
            "recordings": names,
            "decisions": sum(map(len, decisions.values())),
        }

    def decide(self, before: Item | None, after: Item) -> int:
        """Gives the number of decisions in the table."""
        for span in filter(None, (after.event, after.proposed)):
            if not 0 <= span.onset < span.offset <= MAX_SECONDS:
                raise KaeError("an event must end after it starts")
            if not 0 < len(span.label) <= LONGEST_LABEL or span.label != " ".join(span.label.split()):
                raise KaeError(f"a label is one line of at most {LONGEST_LABEL} characters")
        # A proposal that is no longer decided takes its decision back.
        old = (
            before.decision if before and before.event else after.proposed and Decision(after.proposed, after.proposed)
        )
        self.table.change(self.entry(after.recording).path, old or None, after.decision)
        return sum(map(len, self.table.read().values()))

    def excerpt(self, recording: int, onset: float, offset: float) -> dict[str, Any]:
        """Sound and spectrogram around a span, in times from its `origin` on, and what else is known there."""
        entry, rate = self.entry(recording), picture_rate(self.index.model.scorer.rate)
        origin = max(0, math.floor(onset) - MARGIN)
        end = min(offset + MARGIN, origin + LONGEST_SHOWN)
        samples = read_audio(entry.path, rate, origin, end, entry.options)
        if not len(samples):
            raise KaeError(f"{entry.path}: has no audio at {onset:g} s")
        done = [Item(recording, each.proposed, each.event) for each in self.table.read().get(entry.path, ())]
        with self.index.catalogue() as catalogue:
            known = [*done, *_undecided(catalogue.events("time", None, recording), done)]
        near = [item for item in known if item.span.offset > origin and item.span.onset < end]
        video = bool(entry.timeline.frame_rate)
        return excerpt_media(samples, rate) | {
            "origin": origin,
            "items": self._named(near),
            "hasVideo": video,
            "recording": recording,
            "name": _shown(entry.path),
        }

    def place(self, text: str) -> dict[str, Any]:
        """The excerpt at `NAME` or `NAME@TIME`."""
        name, _, time = text.rpartition("@")
        start = parse_seconds(time.strip()) if name else None
        name, start = (text, 0.0) if start is None else (name, start)
        with self.index.catalogue() as catalogue:
            recording = catalogue.id_of(os.path.abspath(name))  # noqa: PTH100 - links stay as they were given
        if recording is None:
            raise KaeError(f"{name}: is not one of the recordings")
        return self.excerpt(recording, start, start + BROWSED)

    def similar(self, item: Item) -> list[Item]:
        """Like this item and the accepted events of its label, and unlike the rejected ones."""
        label, entry = item.span.label, self.entry(item.recording)
        like, unlike = [Excerpt(entry.path, item.span.onset, item.span.offset, entry.options)], list[Excerpt]()
        seen: dict[str, list[Event]] = {}
        for path, own in self.table.read().items():
            for decision in own:
                if label.casefold() in (span.label.casefold() for span in (decision.event, decision.proposed) if span):
                    seen.setdefault(path, []).append(span := decision.mistake or decision.event)
                    side = like if decision.event.label.casefold() == label.casefold() else unlike
                    side += [Excerpt(path, span.onset, span.offset, entry.options)] * Path(path).is_file()
        hits = self.index.search(like[:SIMILAR], unlike[:SIMILAR], top=SIMILAR + sum(map(len, seen.values())))
        fresh = [hit for hit in hits if not covered([hit.event], seen.get(hit.filename, []))[0]][:SIMILAR]
        with self.index.catalogue() as catalogue:
            items = [Item(catalogue.id_of(hit.filename) or 0, replace(hit.event, label=label)) for hit in fresh]
        return self._named(items)

    def learn(self) -> str:
        from kae.training.learning import learn

        storage.check_destination(self.model_folder)
        if self.index.model.name.endswith(f"+{self.table.path.name}"):
            raise KaeError(
                "this model has learnt from the table already; run `kae learn` with the one that it came from"
            )
        with self.index.catalogue() as catalogue:
            first = catalogue.entries(id for id, *_ in catalogue.extents()[:1])
        if not self.table.read():
            raise KaeError("there are no decisions to learn from yet")
        learnt = learn(self.table.path, self.index.model, options=first[0].options if first else DEFAULT_OPTIONS)
        save_model(learnt.model, self.model_folder)
        return f"{learnt.text()}\n\nSaved the model in {_shown(str(self.model_folder))}."

    def entry(self, recording: int) -> Entry:
        with self.index.catalogue() as catalogue:
            for entry in catalogue.entries([recording]):
                return entry
        raise KaeError("this recording is no longer in the index; reload the page")

    def _named(self, items: list[Item]) -> list[Item]:
        with self.index.catalogue() as catalogue:
            names = {entry.id: _shown(entry.path) for entry in catalogue.entries({item.recording for item in items})}
        return [replace(item, name=names[item.recording]) for item in items if item.recording in names]


def _undecided(proposals: Iterator[tuple[int, Event]], done: list[Item]) -> Iterator[Item]:
    """Nor does one wait whose sound has been accepted there by another way."""
    keys, accepted = set(), defaultdict(list)
    for item in done:
        keys.add((item.recording, item.decision and key_of(item.decision)))
        accepted[item.recording, item.span.label.casefold()].append(item.span)
    for id, event in proposals:
        same = accepted.get((id, event.label.casefold()))
        is_known = same and covered([event], same)[0] > SAME_SHARE * event.duration
        if not is_known and (id, key_of(Decision(event, event))) not in keys:
            yield Item(id, event)


def _shown(path: str) -> str:
    return os.fsencode(short_name(path)).decode(errors="replace")
