"""N-best lists: the best distinct sequences of effects, from the graph and the scores that the Viterbi search takes."""

import numpy as np

from kae import _nbest
from kae.arrays import Floats, Ints, as_float32
from kae.search.graph import START, Graph

MAX_N = _nbest.MAX_N
BACKGROUND = -1


class NBest:
    """`effects` has each column's effect, or BACKGROUND. `bonus` is added, by column, for each frame.

    A sequence has an entry for each run of frames in one effect, as a list of events has. Paths that differ only in
    their times, states or backgrounds are one sequence.
    """

    def __init__(self, graph: Graph, effects: Ints, scale: float = 1.0, bonus: Floats | None = None) -> None:
        states = np.arange(len(graph.columns))
        order = np.lexsort((states != START, graph.depths))
        places = np.argsort(order)
        arcs = np.argsort(places[graph.targets], kind="stable")
        first_arcs = np.searchsorted(places[graph.targets[arcs]], np.arange(len(states) + 1))
        columns = graph.columns[graph.depths == 0]
        sources, weights = places[graph.sources[arcs]], graph.weights_with(bonus)[arcs]
        layout = (first_arcs, sources, weights, columns, effects[columns], graph.finals[order])
        self._lister = _nbest.Lister(*layout, len(effects))
        self._scale = scale

    def search(self, scores: Floats, n: int) -> tuple[Ints, Floats]:
        """Up to `n` sequences, best first: the columns of each one's best path as [sequence, frame], and its score."""
        return self._lister.search(as_float32(scores), self._scale, n)
