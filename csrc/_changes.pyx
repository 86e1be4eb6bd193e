# cython: language_level=3, boundscheck=False, wraparound=False
"""The binding of changes.c. Every shape and index is checked here, before the GIL is released."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int64_t


cdef extern from "changes.h" nogil:
    enum:
        CHANGES_MAX_DIM
        CHANGES_MAX_WINDOW

    ctypedef struct Sequence:
        const double *frames
        const double *sums
        const double *squares
        int dim
        double floor

    ctypedef struct Change:
        int64_t at
        double strength

    void changes_prefix_sums(const double *frames, int64_t count, int dim, double *sums, double *squares)
    Change changes_ebw(const Sequence *sequence, int64_t start, int64_t end, int64_t edge)
    Change changes_bic(const Sequence *sequence, int64_t start, int64_t end, int64_t edge)
    Change changes_cusum(const Sequence *sequence, int64_t start, int64_t end, int64_t edge)
    double changes_cost(const Sequence *sequence, int64_t start, int64_t end)

ctypedef Change (*Search)(const Sequence *, int64_t, int64_t, int64_t) noexcept nogil


cdef class PrefixSums:
    """Frames with their running sums, which give the Gaussian of any span at once."""

    cdef Sequence sequence
    cdef double[:, ::1] frames, sums, squares
    cdef readonly int64_t count

    def __cinit__(self, frames, double floor):
        frames = np.array(frames, np.float64, order="C")
        if frames.ndim != 2 or len(frames) == 0 or not 1 <= frames.shape[1] <= CHANGES_MAX_DIM:
            raise ValueError(f"expected at least one frame of 1 to {CHANGES_MAX_DIM} features, found {frames.shape}")
        if not (floor > 0 and np.isfinite(frames).all()):
            raise ValueError("the frames must be finite and the variance floor positive")
        cdef int dim = frames.shape[1]
        self.count = len(frames)
        self.frames = frames
        self.sums, self.squares = np.empty((2, self.count + 1, dim))
        self.sequence = Sequence(&self.frames[0, 0], &self.sums[0, 0], &self.squares[0, 0], dim, floor)
        with nogil:
            changes_prefix_sums(self.sequence.frames, self.count, dim, &self.sums[0, 0], &self.squares[0, 0])

    def best_cuts(self, str method, starts, ends, int64_t edge):
        """For each span, the best cut at least `edge` frames from its ends, and that cut's strength."""
        cdef Search search
        cdef int64_t longest = self.count
        if method == "ebw":
            search = changes_ebw
        elif method == "bic":
            search = changes_bic
        elif method == "cusum":
            search, longest = changes_cusum, CHANGES_MAX_WINDOW
        else:
            raise ValueError(f"unknown method {method!r}")
        cdef const int64_t[::1] first = self._positions(starts), last = self._positions(ends)
        if first.shape[0] != last.shape[0] or edge < 1:
            raise ValueError("expected as many starts as ends, and an edge of at least one frame")
        cdef Py_ssize_t i
        for i in range(first.shape[0]):
            if (last[i] - first[i]) // 2 < edge or last[i] - first[i] > longest:
                raise ValueError(f"span {first[i]}..{last[i]} is shorter than two edges or longer than {longest}")
        cuts, strengths = np.empty(first.shape[0], np.int64), np.empty(first.shape[0])
        cdef int64_t[::1] cut = cuts
        cdef double[::1] strength = strengths
        cdef Change change
        with nogil:
            for i in range(first.shape[0]):
                change = search(&self.sequence, first[i], last[i], edge)
                cut[i], strength[i] = change.at, change.strength
        return cuts, strengths

    def costs(self, edges):
        """[i, j] is the cost of one segment from `edges[i]` to `edges[j]`, or infinity if that is empty."""
        cdef const int64_t[::1] edge = self._positions(edges)
        table = np.empty((edge.shape[0], edge.shape[0]))
        cdef double[:, ::1] cost = table
        cdef Py_ssize_t i, j
        with nogil:
            for i in range(edge.shape[0]):
                for j in range(edge.shape[0]):
                    cost[i, j] = changes_cost(&self.sequence, edge[i], edge[j]) if edge[i] < edge[j] else INFINITY
        return table

    cdef _positions(self, values):
        positions = np.array(values, np.int64)
        if positions.ndim != 1 or (positions < 0).any() or (positions > self.count).any():
            raise ValueError(f"expected a list of positions in 0..{self.count}")
        return positions
