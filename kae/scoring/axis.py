"""Lays the frames and the true events of all recordings end to end, so that one pass serves them all.

Times on this axis are whole microseconds, which makes the comparisons of lengths exact.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kae.arrays import Floats, Ints
from kae.scoring.alignment import Aligned
from kae.spans.posteriors import Posteriors
from kae.spans.table import Spans, ranges

TICKS_PER_SECOND = 1_000_000
NO_SCORE = -np.inf  # of the gaps between recordings, which no threshold lets through


def ticks(seconds: Floats | float) -> Ints:
    return np.rint(np.multiply(seconds, TICKS_PER_SECOND)).astype(np.int64)


@dataclass(frozen=True)
class Intervals:
    """In order, and apart from each other."""

    onset: Ints
    offset: Ints

    def __len__(self) -> int:
        return len(self.onset)

    @cached_property
    def lengths(self) -> Ints:
        return self.offset - self.onset

    def shared_with(self, onset: Ints, offset: Ints) -> Ints:
        """How much of each of these spans they cover."""
        return self._covered_before(offset) - self._covered_before(onset)

    def _covered_before(self, time: Ints) -> Ints:
        begun = self.onset.searchsorted(time)
        return np.r_[0, np.cumsum(self.lengths)][begun] - np.maximum(np.r_[0, self.offset][begun] - time, 0)


class Axis:
    """`tables` are by the number of their recording, and `scored` are the stretches of them that count."""

    def __init__(self, aligned: Aligned, tables: Mapping[int, Posteriors], scored: Spans, segment: float) -> None:
        self._segment = int(ticks(segment))
        # Each recording begins with a segment, and an empty one follows it.
        room = (ticks(aligned.extents) // self._segment + 2) * self._segment
        self._origins = np.cumsum(room) - room + self._segment
        self._reference, self._respelt = aligned.reference.merged(), aligned.respelt
        self.scored = self._placed(scored)
        self._pieces, edges = list[tuple[Posteriors, slice]](), [np.zeros(1, np.int64)]
        for recording, onset, offset in zip(scored.recording, scored.onset, scored.offset, strict=True):
            table = tables[recording]
            first, end = table.edges.searchsorted(onset, "right") - 1, table.edges.searchsorted(offset)
            self._pieces.append((table, slice(first, end)))
            edges.append(self._origins[recording] + ticks(table.edges[first : end + 1].clip(onset, offset)))
        self.edges = np.concatenate([*edges, [room.sum() + self._segment]])  # of the frames, and the gaps around them

    @property
    def hours(self) -> float:
        return float(self.scored.lengths.sum()) / TICKS_PER_SECOND / 3600

    def events(self, label: int) -> Intervals:
        """True events of one class that touch or overlap count as one."""
        return self._placed(self._reference.take((self._reference.label == label) & (self._reference.duration > 0)))

    def scores(self, label: str) -> Floats:
        """Of each frame and gap."""
        gap = np.array([NO_SCORE])
        parts: list[Floats] = [gap]
        for table, frames in self._pieces:
            labels = [self._respelt.get(own, own) for own in table.labels]
            column = table.values[frames, labels.index(label)] if label in labels else None
            parts += [gap.repeat(frames.stop - frames.start) if column is None else column, gap]
        return np.concatenate(parts)

    @cached_property
    def segments(self) -> Intervals:
        first, end = self.scored.onset // self._segment, -(-self.scored.offset // self._segment)
        onset = np.unique(ranges(first, end, int((end - first).sum()))[1]) * self._segment
        return Intervals(onset, onset + self._segment)

    def by_segment(self, scores: Floats) -> Floats:
        """The highest score among the frames that reach into each."""
        first = self.edges.searchsorted(self.segments.onset, "right") - 1
        end = self.edges.searchsorted(self.segments.offset)
        return np.maximum.reduceat(np.r_[scores, NO_SCORE], np.column_stack([first, end]).ravel())[::2]

    def _placed(self, spans: Spans) -> Intervals:
        origins = self._origins[spans.recording]
        return Intervals(origins + ticks(spans.onset), origins + ticks(spans.offset))
