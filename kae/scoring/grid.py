"""Counts on a grid of frames or segments.

No array of frames is made. The grid is cut into pieces inside which nothing changes, so the work grows with the number
of events and not with the hours.
"""

from typing import Self

import numpy as np

from kae.arrays import Floats, Ints
from kae.scoring.alignment import Aligned
from kae.scoring.measures import Counts, tally
from kae.spans.table import Spans, pair_limit, ranges

_PIECES_PER_EVENT = 200  # enough for 100 different labels on top of each other throughout


class Grid:
    def __init__(self, aligned: Aligned, reference: Spans, detected: Spans, step: float) -> None:
        """The times of the spans are numbers of cells."""
        self._shape = (aligned.units, len(aligned.classes))
        self._limit = pair_limit(len(reference) + len(detected), _PIECES_PER_EVENT)
        sides = [spans.take(spans.duration > 0).merged() for spans in (reference, detected)]
        stretch_starts = np.outer(aligned.extents / step, np.arange(aligned.stretches) / aligned.stretches)
        cuts = np.arange(len(aligned.recordings))[:, None] + 1j * np.ceil(stretch_starts)
        edges = [spans.recording + 1j * cell for spans in sides for cell in (spans.onset, spans.offset)]
        cuts, places = np.unique(np.concatenate([*edges, cuts.ravel()]), return_inverse=True)
        places_by_edge = np.split(places, np.cumsum([len(edge) for edge in edges]))
        self._cells = np.diff(cuts.imag, append=0)  # of each piece; meaningless only where no span lies
        self._unit = aligned.unit_at(cuts.real.astype(int), (cuts.imag + 0.5) * step)
        # What is active, as sorted numbers `piece * classes + label`.
        self._reference = self._active(sides[0], *places_by_edge[0:2])
        self._detected = self._active(sides[1], *places_by_edge[2:4])
        self._hits = np.intersect1d(self._reference, self._detected, assume_unique=True)

    @classmethod
    def of_frames(cls, aligned: Aligned, detected: Spans, step: float) -> Self:
        """A frame belongs to the events that hold its centre."""

        def cell(seconds: Floats) -> Floats:
            return np.ceil(seconds / step - 0.500001)  # the margin absorbs rounding when a time is on a centre

        reference, found = (s.between(cell(s.onset), cell(s.offset)) for s in (aligned.reference, detected))
        return cls(aligned, reference, found, step)

    @classmethod
    def of_segments(cls, aligned: Aligned, detected: Spans, step: float) -> Self:
        """A segment belongs to every event that reaches into it, by sed_eval's arithmetic."""
        reference, found = (
            s.between(np.floor(s.onset / step), np.ceil(s.offset / step)) for s in (aligned.reference, detected)
        )
        return cls(aligned, reference, found, step)

    def counts(self) -> Counts:
        both_active = np.minimum(self._per_piece(self._reference), self._per_piece(self._detected))
        substituted = (both_active - self._per_piece(self._hits)) * self._cells
        substitutions = np.bincount(self._unit, substituted, self._shape[0])
        return Counts(self._tally(self._reference), self._tally(self._detected), self._tally(self._hits), substitutions)

    def confusion(self) -> Floats:
        """Cells by [true class, detected class], with "nothing" last. Each class's row sums to its reference.

        A missed label is shared equally among the false labels of its frame.
        """
        nothing = self._shape[1]
        (missed_piece, missed), (false_piece, false) = (
            self._split(np.setdiff1d(side, self._hits, assume_unique=True))
            for side in (self._reference, self._detected)
        )
        first, last = false_piece.searchsorted(missed_piece), false_piece.searchsorted(missed_piece, "right")
        miss, alarm = ranges(first, last, self._limit)
        matrix = np.diag(np.r_[self._tally(self._hits).sum(0), 0])
        np.add.at(matrix, (missed[miss], false[alarm]), self._cells[missed_piece[miss]] / (last - first)[miss])
        unheard, unfounded = first == last, ~np.isin(false_piece, missed_piece)
        np.add.at(matrix[:, nothing], missed[unheard], self._cells[missed_piece[unheard]])
        np.add.at(matrix[nothing], false[unfounded], self._cells[false_piece[unfounded]])
        return matrix

    def _active(self, spans: Spans, first_piece: Ints, end_piece: Ints) -> Ints:
        span, piece = ranges(first_piece, end_piece, self._limit)
        return np.sort(piece * self._shape[1] + spans.label[span])

    def _split(self, active: Ints) -> tuple[Ints, Ints]:
        return np.divmod(active, max(1, self._shape[1]))

    def _per_piece(self, active: Ints) -> Ints:
        return np.bincount(self._split(active)[0], minlength=len(self._cells))

    def _tally(self, active: Ints) -> Floats:
        piece, label = self._split(active)
        return tally(self._unit[piece], label, self._shape, self._cells[piece])
