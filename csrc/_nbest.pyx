# cython: language_level=3, boundscheck=False, wraparound=False
"""The binding of nbest.c. Every shape and index is checked here, before the GIL is released."""

import numpy as np

from libc.stdint cimport INT32_MAX, int32_t

MAX_N = 100


cdef extern from "nbest.h" nogil:
    enum: NBEST_NO_MEMORY

    ctypedef struct nbest_graph:
        int32_t states, emitting
        const int32_t *first_arc
        const int32_t *source
        const double *weight
        const int32_t *column
        const int32_t *effect
        const double *final

    int nbest_search(const nbest_graph *, const float *, int32_t, int32_t, double, int, int32_t *, double *)


cdef require(bint condition, str complaint):
    if not condition:
        raise ValueError(complaint)


cdef class Lister:
    """A graph in the layout that nbest.h describes. It does not change, so threads share it."""

    cdef nbest_graph graph
    cdef const int32_t[::1] first_arc, source, column, effect
    cdef const double[::1] weight, final
    cdef Py_ssize_t columns

    def __cinit__(self, first_arc, source, weight, column, effect, final, int columns):
        # Copies, so that nobody can change what has been checked.
        first_arc, source, column, effect = [np.array(part, np.int32) for part in (first_arc, source, column, effect)]
        weight, final = np.array(weight, np.float64), np.array(final, np.float64)
        self.first_arc, self.source, self.column, self.effect = first_arc, source, column, effect
        self.weight, self.final, self.columns = weight, final, columns
        states, emitting, arcs = len(final), len(column), len(source)
        require(0 < emitting < states < INT32_MAX // 2 and len(effect) == emitting, "the states' arrays differ in size")
        require(len(first_arc) == states + 1 and len(weight) == arcs > 0, "the arcs' arrays differ in size")
        counts = np.diff(first_arc.astype(np.int64))
        require(first_arc[0] == 0 and first_arc[states] == arcs and counts.min() >= 0, "the arcs are not in order")
        targets = np.repeat(np.arange(states), counts)
        require(source.min() >= 0 and source.max() < states, "an arc lies outside the graph")
        require(((targets < emitting) | (targets > source)).all(), "an epsilon arc leads backwards")
        require(counts[emitting] == 0, "an arc leads into the start")
        require(column.min() >= 0 and column.max() < columns, "a column lies outside its range")
        self.graph = nbest_graph(states, emitting, &self.first_arc[0], &self.source[0], &self.weight[0],
                                 &self.column[0], &self.effect[0], &self.final[0])

    def search(self, const float[:, ::1] scores not None, double scale, int n):
        require(scores.shape[1] == self.columns, "the scores and the graph differ in their columns")
        require(0 < scores.shape[0] <= INT32_MAX, "there are no frames, or too many")
        require(1 <= n <= MAX_N, f"a list holds 1 to {MAX_N} sequences")
        cdef int32_t[:, ::1] paths = np.empty((n, scores.shape[0]), np.int32)
        cdef double[::1] totals = np.empty(n)
        with nogil:
            found = nbest_search(&self.graph, &scores[0, 0], scores.shape[0], self.columns, scale, n, &paths[0, 0],
                                 &totals[0])
        if found == NBEST_NO_MEMORY:
            raise MemoryError()
        return np.asarray(paths)[:found], np.asarray(totals)[:found]
