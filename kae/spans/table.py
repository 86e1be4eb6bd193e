"""The events of many recordings as arrays, and the searches that all scores rest on.

NumPy orders complex numbers by their real part and then their imaginary part. So `group + 1j * time` is one exact
key, by which a single sort or search serves every recording and class at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kae.arrays import Bools, Floats, Ints
from kae.errors import KaeError

# Pairs of events that lie close together: so many in all, and a few more for each event, so that time stays linear.
FREE_PAIRS = 1_000_000
PAIRS_PER_EVENT = 10
MAX_PAIRS = 20_000_000


@dataclass(frozen=True)
class Spans:
    recording: Ints
    label: Ints
    onset: Floats
    offset: Floats
    source: Ints  # each span's place in the list of its recording's events

    def __len__(self) -> int:
        return len(self.onset)

    @property
    def duration(self) -> Floats:
        return self.offset - self.onset

    def take(self, chosen: Ints | Bools) -> Self:
        return type(self)(*(column[chosen] for column in vars(self).values()))

    def between(self, onset: Floats, offset: Floats) -> Self:
        return type(self)(self.recording, self.label, onset, offset, self.source)

    def group(self, by_label: bool) -> Ints:
        return self.recording * 2**24 + self.label if by_label else self.recording

    def merged(self) -> Self:
        """Join the spans of one label that touch or overlap."""
        if not len(self):
            return self
        spans = self.take(np.argsort(self.group(by_label=True) + 1j * self.onset, kind="stable"))
        group = spans.group(by_label=True)
        reach = np.maximum.accumulate(group + 1j * spans.offset)
        first = np.flatnonzero(np.r_[True, (group + 1j * spans.onset)[1:] > reach[:-1]])
        return spans.take(first).between(spans.onset[first], np.maximum.reduceat(spans.offset, first))

    def within(self, regions: Spans) -> Self:
        """The parts of the spans that lie in the regions, which must be merged."""
        ours, theirs, _ = overlaps(self, regions, by_label=False)
        onset = np.maximum(self.onset[ours], regions.onset[theirs])
        return self.take(ours).between(onset, np.minimum(self.offset[ours], regions.offset[theirs]))


def pair_limit(events: int, per_event: int = PAIRS_PER_EVENT) -> int:
    return min(FREE_PAIRS + per_event * events, MAX_PAIRS)


def check_not_piled(ours: Spans, theirs: Spans, recordings: Sequence[str], reach: float = 0.0) -> None:
    """Count the pairs that overlap or lie within `reach` seconds, without making them, and refuse too many."""
    onsets, offsets = (np.sort(theirs.recording + 1j * times) for times in (theirs.onset, theirs.offset))
    begun = onsets.searchsorted(ours.recording + 1j * (ours.offset + reach), "right")
    ended = offsets.searchsorted(ours.recording + 1j * (ours.onset - reach))
    partners = begun - ended
    limit = pair_limit(len(ours) + len(theirs))
    if partners.sum() > limit:
        worst = int(partners.argmax())
        raise KaeError(
            f"{recordings[ours.recording[worst]]}: too many events lie on top of each other, most of all at "
            f"{ours.onset[worst]:g} s: {partners.sum():,} pairs, over the limit of {limit:,}; look for repeated rows"
        )


def ranges(starts: Ints, stops: Ints, limit: int = MAX_PAIRS) -> tuple[Ints, Ints]:
    """Every member of each range, with the number of its range."""
    sizes = np.maximum(stops - starts, 0)
    if sizes.sum() > limit:
        raise KaeError(f"too many events lie on top of each other: over the limit of {limit:,} pairs")
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) + (starts - np.cumsum(sizes) + sizes)[owner]


def starting_between(group: Ints, earliest: Floats, latest: Floats, starts: Floats) -> tuple[Ints, Ints]:
    """Pair each window with the keys `starts` that lie in it, both ends included."""
    order = np.argsort(starts, kind="stable")
    keys = starts[order]
    window, place = ranges(keys.searchsorted(group + 1j * earliest), keys.searchsorted(group + 1j * latest, "right"))
    return window, order[place]


def overlaps(ours: Spans, theirs: Spans, *, by_label: bool) -> tuple[Ints, Ints, Floats]:
    """The pairs that share time, in the order of `ours`, and how much they share."""
    our_group, their_group = ours.group(by_label), theirs.group(by_label)
    # Of two spans that overlap, one starts inside the other.
    ours_first = starting_between(our_group, ours.onset, ours.offset, their_group + 1j * theirs.onset)
    after_onset = np.nextafter(theirs.onset, np.inf)
    theirs_first = starting_between(their_group, after_onset, theirs.offset, our_group + 1j * ours.onset)
    our, their = np.r_[ours_first[0], theirs_first[1]], np.r_[ours_first[1], theirs_first[0]]
    shared = np.minimum(ours.offset[our], theirs.offset[their]) - np.maximum(ours.onset[our], theirs.onset[their])
    order = np.argsort(our * len(theirs) + their, kind="stable")
    order = order[shared[order] > 0]
    return our[order], their[order], shared[order]


def longest_overlaps(ours: Spans, theirs: Spans, *, by_label: bool) -> tuple[Ints, Ints]:
    """For each of `ours` that overlaps any of `theirs`, the one that it overlaps most."""
    our, their, shared = overlaps(ours, theirs, by_label=by_label)
    order = np.argsort(our - 1j * shared, kind="stable")
    paired, first = np.unique(our[order], return_index=True)
    return paired, their[order[first]]
