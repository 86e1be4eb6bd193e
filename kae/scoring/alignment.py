"""Puts a reference and the systems to be scored on one list of recordings and one list of classes."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from kae.arrays import Floats, Ints
from kae.errors import KaeError, UsageError, unknown_name
from kae.labels import Labels
from kae.labels.decisions import Decisions, judged
from kae.labels.kaldi import Reference
from kae.labels.names import respellings
from kae.scoring.sides import Side, as_tables, pair_recordings
from kae.spans.table import Spans, check_not_piled

_ENOUGH_RECORDINGS = 5
_STRETCHES = 20
_MOST_UNITS = 1000


@dataclass(frozen=True)
class Aligned:
    recordings: list[str]
    classes: list[str]
    reference: Spans
    systems: list[Spans]
    sides: list[Labels]  # the events of the reference, and then of each system
    names: list[dict[int, str]]  # what the reference, and then each system, calls the recordings that it has
    outside_regions: list[str]
    respelt: dict[str, str]

    def check_not_piled(self, reach: float = 0.0) -> None:
        """Call it before pairing events that overlap, or lie within `reach` seconds of each other."""
        for system in self.systems:
            check_not_piled(self.reference, system, self.recordings, reach)

    @cached_property
    def extents(self) -> Floats:
        """The latest offset in each recording."""
        extents = np.zeros(len(self.recordings))
        for spans in (self.reference, *self.systems):
            np.maximum.at(extents, spans.recording, spans.offset)
        return extents

    # Counts are kept by the unit that the bootstrap draws: a recording, a stretch of one where there are few, or a
    # group of them where there are very many.
    @property
    def stretches(self) -> int:
        count = max(1, len(self.recordings))
        return 1 if count >= _ENOUGH_RECORDINGS else -(-_STRETCHES // count)

    @property
    def units(self) -> int:
        return max(1, min(len(self.recordings) * self.stretches, _MOST_UNITS))

    def unit_at(self, recording: Ints, seconds: Floats) -> Ints:
        stretch = (seconds / np.maximum(self.extents[recording], 1e-9) * self.stretches).astype(int)
        return (recording * self.stretches + np.clip(stretch, 0, self.stretches - 1)) % self.units


def align(
    reference: Side,
    systems: Sequence[Side],
    regions: Side | None = None,
    labels: Iterable[str] | None = None,
    *,
    allow_absent: bool = False,
) -> Aligned:
    """One of the `labels` that no side has is taken for a misspelling, unless `allow_absent`."""
    if regions is None and isinstance(reference, Reference):
        regions = reference.regions
    sides = as_tables(reference, *systems)
    if isinstance(reference, Reference) and reference.decisions is not None:
        sides[1:] = (_reviewed_part(side, reference.decisions) for side in sides[1:])
    recordings: list[str] = []
    names = []
    for side in sides:
        known = {theirs: ours for ours, theirs in pair_recordings(side, recordings).items()}
        own = {index: known[name] for index, name in enumerate(recordings) if name in known}
        paired = set(own.values())
        new = [name for name in side if name not in paired]
        names.append(own | dict(enumerate(new, len(recordings))))
        recordings += new

    wanted = None if labels is None else [labels] if isinstance(labels, str) else list(labels)
    used = [{event.label for events in side.values() for event in events} for side in sides]
    # The spelling that was asked for wins, and then the reference's.
    rank = Counter(dict.fromkeys(set().union(*used), 1)) + Counter(used[0]) + Counter((wanted or []) * 2)
    respelt = respellings(rank)
    if wanted is not None and not allow_absent:
        _check_present(wanted, set().union(*used), respelt)
    classes = sorted({respelt.get(label, label) for label in (rank if wanted is None else wanted)})
    numbers = {label: number for number, label in enumerate(classes)}
    numbers |= {label: numbers[usual] for label, usual in respelt.items() if usual in numbers}
    spans = [_pack(side, own, numbers) for side, own in zip(sides, names, strict=True)]

    outside = []
    if regions is not None:
        if not isinstance(regions, Mapping):
            regions = as_tables(dict.fromkeys(recordings, ()), regions)[1]
        found = pair_recordings(recordings, regions)
        if recordings and not found:
            raise KaeError(f"the regions name none of the recordings, such as {recordings[0]!r}")
        outside = [name for name in recordings if name not in found]
        own = {index: found[name] for index, name in enumerate(recordings) if name in found}
        scored = _pack(regions, own, {event.label: 0 for events in regions.values() for event in events}).merged()
        for packed in spans:
            check_not_piled(packed, scored, recordings)
        spans = [side.within(scored) for side in spans]
    return Aligned(recordings, classes, spans[0], spans[1:], sides, names, outside, respelt)


def _reviewed_part(system: Labels, decisions: Decisions) -> Labels:
    return {own: judged(system[own], decisions[name]) for own, name in pair_recordings(system, decisions).items()}


def _check_present(wanted: list[str], present: set[str], respelt: dict[str, str]) -> None:
    if not wanted:
        raise UsageError("the list of labels to score is empty")
    classes = {respelt.get(label, label) for label in present}
    for label in wanted:
        if respelt.get(label, label) not in classes:
            raise UsageError(f"neither side has a label that is to be scored: {unknown_name('label', label, present)}")


def _pack(side: Labels, names: dict[int, str], numbers: dict[str, int]) -> Spans:
    lists = [side[name] for name in names.values()]
    sizes = np.array([len(events) for events in lists], int)
    events = list(chain.from_iterable(lists))
    owner = np.repeat(np.arange(len(lists)), sizes)
    spans = Spans(
        recording=np.array(list(names), int)[owner],
        label=np.array([numbers.get(event.label, -1) for event in events], int),
        onset=np.array([event.onset for event in events], float),
        offset=np.array([event.offset for event in events], float),
        source=np.arange(len(events)) - (np.cumsum(sizes) - sizes)[owner],
    )
    sound = (spans.onset <= spans.offset) & np.isfinite(spans.offset - spans.onset)
    if not sound.all():
        bad = int(sound.argmin())
        name, event = list(names.values())[owner[bad]], events[bad]
        raise KaeError(f"{name}: cannot score an event from {event.onset:g} to {event.offset:g} s")
    return spans.take(spans.label >= 0)
