"""Exact posteriors of binary nodes on a junction tree of pgmpy's factors, for many contexts at once.

pgmpy takes milliseconds for a calibration, whatever the size of the tables. So the context's number is one more
variable in every clique, and a single calibration serves them all.
"""

import warnings
from collections.abc import Sequence
from itertools import combinations

import networkx as nx
import numpy as np

from kae.arrays import Floats

with warnings.catch_warnings(action="ignore", category=FutureWarning):  # about parts of pgmpy that it imports itself
    from pgmpy.factors.discrete import DiscreteFactor

Scope = tuple[int, ...]  # nodes, in rising order

CONTEXT = -1
MAX_CLIQUE = 14
MAX_CELLS = 1 << 21  # of one clique's table, over the contexts of one calibration
LOG_RANGE = 600.0  # that a product of all cliques may span without underflow


class Junction:
    """A junction tree in which each of `scopes` lies inside a clique."""

    def __init__(self, scopes: Sequence[Scope]) -> None:
        moral = nx.Graph(pair for scope in scopes for pair in combinations((CONTEXT, *scope), 2))
        chordal, _ = nx.complete_to_chordal_graph(moral)
        self._cliques = sorted(tuple(sorted(clique)) for clique in nx.chordal_graph_cliques(chordal))
        self._widest = max(map(len, self._cliques)) - 1
        if self._widest > MAX_CLIQUE:
            raise ValueError(f"its arcs tie {self._widest} nodes together, and the limit is {MAX_CLIQUE}")
        links = nx.Graph((a, b, {"weight": len(set(a) & set(b))}) for a, b in combinations(self._cliques, 2))
        links.add_nodes_from(self._cliques)
        self._edges = list(nx.bfs_edges(nx.maximum_spanning_tree(links), self._cliques[0]))  # from the root outwards
        self._scopes = scopes
        self._homes = [next(clique for clique in self._cliques if set(scope) <= set(clique)) for scope in scopes]

    def posteriors(self, log_factors: Sequence[Floats]) -> list[Floats]:
        """Each scope has a factor, and gets a posterior, as [context, combination]. Its first node is the high bit."""
        step = MAX_CELLS >> self._widest
        starts = range(0, len(log_factors[0]), step)
        parts = [self._calibrate([factor[start : start + step] for factor in log_factors]) for start in starts]
        return [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]

    def _calibrate(self, log_factors: Sequence[Floats]) -> list[Floats]:
        count = len(log_factors[0])
        logs = {clique: np.zeros((count,) + (2,) * (len(clique) - 1)) for clique in self._cliques}
        for scope, home, factor in zip(self._scopes, self._homes, log_factors, strict=True):
            logs[home] += factor.reshape(count, *(2 if node in scope else 1 for node in home[1:]))
        beliefs = {}
        for clique, values in logs.items():
            flat = values.reshape(count, -1)
            relative = np.maximum(flat - flat.max(1, keepdims=True), -LOG_RANGE / len(logs))
            beliefs[clique] = DiscreteFactor(clique, values.shape, np.exp(relative) * np.isfinite(flat))
        self._propagate(beliefs)
        posteriors = []
        for scope, home in zip(self._scopes, self._homes, strict=True):
            axes = beliefs[home].variables
            joint = np.einsum(beliefs[home].values, range(len(axes)), [axes.index(n) for n in (CONTEXT, *scope)])
            joint = joint.reshape(count, -1)
            posteriors.append(joint / joint.sum(1, keepdims=True))
        return posteriors

    def _propagate(self, beliefs: dict[Scope, DiscreteFactor]) -> None:
        """Pass messages to the root and back, in place.

        pgmpy's own BeliefPropagation stops at an absolute tolerance, which is too early where all beliefs are small.
        """

        def message(sender: Scope, receiver: Scope) -> DiscreteFactor:
            return beliefs[sender].marginalize([node for node in sender if node not in receiver], inplace=False)

        collected = {}
        for parent, child in reversed(self._edges):
            collected[child] = message(child, parent)
            beliefs[parent].product(collected[child])
        with np.errstate(invalid="ignore"):  # pgmpy takes 0 / 0 as 0
            for parent, child in self._edges:
                beliefs[child].product(message(parent, child) / collected[child])
