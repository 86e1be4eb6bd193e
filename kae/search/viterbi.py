"""Viterbi beam search over blocks of scores."""

import math
import sys
from collections.abc import Sequence

import numpy as np

from kae import _core
from kae.arrays import Floats, Ints, as_float32, as_int32, starts_of
from kae.search.graph import START, Graph

MOST_STATES_TO_SIMPLIFY = 100


class SearchTables:
    """A graph laid out for the C search, as csrc/kernels.h describes. Searches share it.

    `bonus` is added, by column, for each frame.
    """

    def __init__(self, graph: Graph, columns: int, bonus: Floats | None = None) -> None:
        group = _core.GROUP
        # Following epsilons would be most of a small lane's work.
        if np.count_nonzero(graph.depths == 0) <= group and len(graph.columns) <= MOST_STATES_TO_SIMPLIFY:
            graph = graph.without_epsilons()
        sizes = np.bincount(graph.depths)
        first_slots = starts_of(-(-sizes // group) * group)
        by_depth = np.argsort(graph.depths, kind="stable")
        slots = np.empty_like(by_depth)
        slots[by_depth] = np.arange(len(slots)) + np.repeat(first_slots[:-1] - starts_of(sizes)[:-1], sizes)
        total, emitting = int(first_slots[-1]), graph.depths == 0

        self.columns = columns
        self.start = int(slots[START])
        self.column = np.zeros(first_slots[1], np.int32)
        self.column[slots[emitting]] = graph.columns[emitting]
        self.final = np.full(total, -np.inf, np.float32)
        self.final[slots] = graph.finals

        target_groups, places = np.divmod(slots[graph.targets], group)
        keys, rows = np.unique(target_groups * total + slots[graph.sources], return_inverse=True)
        self.source = as_int32(keys % total)
        self.first_row = as_int32(np.searchsorted(keys // total, np.arange(total // group + 1)))
        self.weight = np.full((len(keys), group), -np.inf, np.float32)
        np.maximum.at(self.weight, (rows, places), as_float32(graph.weights_with(bonus)))


class Viterbi:
    """The search of one recording. It yields each frame's column, as soon as that is decided.

    Every `interval` frames it decides all that is certain, and all that is `max_delay` frames old.
    """

    def __init__(
        self,
        tables: SearchTables,
        scale: float = 1.0,
        beam: float = math.inf,
        max_delay: int = sys.maxsize,
        interval: int = 16,
    ) -> None:
        self._column = tables.column
        layout = (tables.first_row, tables.source, tables.weight, tables.column, tables.final, tables.start)
        self._search = _core.Search(*layout, tables.columns, scale, beam, max_delay, interval)

    @property
    def score(self) -> float:
        """The best path's log score so far."""
        return self._search.score

    def push(self, scores: Floats) -> Ints:
        return self.push_all([self], scores)[0]

    @staticmethod
    def push_all(searches: Sequence[Viterbi], scores: Floats) -> list[Ints]:
        """One pass over the frames serves them all."""
        paths = _core.advance([search._search for search in searches], as_float32(scores))
        return [search._column.take(path) for search, path in zip(searches, paths, strict=True)]

    def finish(self) -> Ints:
        return self._column[self._search.finish()]

    def guess(self, scores: Floats) -> Ints:
        """The columns of the undecided frames and of these, on the path that would be best. Nothing is decided."""
        return self._column[self._search.guess(as_float32(scores))]
