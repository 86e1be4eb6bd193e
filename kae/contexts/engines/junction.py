"""Exact posteriors of binary nodes on a junction tree, for many contexts at once."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from kae.arrays import Floats

Scope = tuple[int, ...]  # nodes, in rising order

CONTEXT = -1
MAX_CLIQUE = 14
MAX_CELLS = 1 << 21  # of one clique's table, over the contexts of one calibration
LOG_RANGE = 600.0  # that a product of all cliques may span without underflow


class Junction:
    """A junction tree in which each of `scopes` lies inside a clique."""

    def __init__(self, scopes: Sequence[Scope], one_clique: bool = False) -> None:
        nodes = tuple(sorted({CONTEXT}.union(*scopes)))
        self._cliques, self._edges = ([nodes], []) if one_clique else _tree(scopes)
        self._widest = max(map(len, self._cliques)) - 1
        if self._widest > MAX_CLIQUE:
            raise ValueError(f"its arcs tie {self._widest} nodes together, and the limit is {MAX_CLIQUE}")
        self._scopes = scopes
        self._homes = [next(clique for clique in self._cliques if set(scope) <= set(clique)) for scope in scopes]

    def posteriors(self, log_factors: Sequence[Floats]) -> list[Floats]:
        """Each scope has a factor, and gets a posterior, as [context, combination]. Its first node is the high bit."""
        step = MAX_CELLS >> self._widest
        starts = range(0, len(log_factors[0]), step)
        parts = [self._calibrate([factor[start : start + step] for factor in log_factors]) for start in starts]
        return [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]

    def _calibrate(self, log_factors: Sequence[Floats]) -> list[Floats]:
        """A clique's table has an axis for the context, which all share, and then one for each of its nodes."""
        count = len(log_factors[0])
        logs = {clique: np.zeros((count,) + (2,) * (len(clique) - 1)) for clique in self._cliques}
        for scope, home, factor in zip(self._scopes, self._homes, log_factors, strict=True):
            logs[home] += _spread(factor, scope, home)
        beliefs: dict[Scope, Floats] = {}
        for clique, values in logs.items():
            flat = values.reshape(count, -1)
            relative = np.maximum(flat - flat.max(1, keepdims=True), -LOG_RANGE / len(logs))
            beliefs[clique] = (np.exp(relative) * np.isfinite(flat)).reshape(values.shape)
        self._propagate(beliefs)
        joints = (_summed(beliefs[home], home, scope) for scope, home in zip(self._scopes, self._homes, strict=True))
        return [joint / joint.sum(1, keepdims=True) for joint in joints]

    def _propagate(self, beliefs: dict[Scope, Floats]) -> None:
        """Pass messages to the root and back, in place."""
        collected = {}
        for parent, child in reversed(self._edges):
            collected[child] = _summed(beliefs[child], child, parent)
            beliefs[parent] *= _spread(collected[child], child, parent)
        for parent, child in self._edges:
            known = collected[child]
            news = np.divide(_summed(beliefs[parent], parent, child), known, np.zeros_like(known), where=known > 0)
            beliefs[child] *= _spread(news, parent, child)


def _tree(scopes: Sequence[Scope]) -> tuple[list[Scope], list[tuple[Scope, Scope]]]:
    """The cliques, and the edges between them from the root outwards."""
    import networkx as nx  # slow to import

    moral = nx.Graph(pair for scope in scopes for pair in combinations((CONTEXT, *scope), 2))
    chordal, _ = nx.complete_to_chordal_graph(moral)
    cliques = sorted(tuple(sorted(clique)) for clique in nx.chordal_graph_cliques(chordal))
    links = nx.Graph((a, b, {"weight": len(set(a) & set(b))}) for a, b in combinations(cliques, 2))
    links.add_nodes_from(cliques)
    return cliques, list(nx.bfs_edges(nx.maximum_spanning_tree(links), cliques[0]))


def _summed(table: Floats, clique: Scope, kept: Scope) -> Floats:
    """Over the nodes that are not `kept`, as [context, combination]."""
    return table.sum(tuple(axis for axis, node in enumerate(clique) if axis and node not in kept)).reshape(
        len(table), -1
    )


def _spread(factor: Floats, scope: Scope, clique: Scope) -> Floats:
    """A factor over those of the clique's nodes that are in `scope`, in the form of the clique's table."""
    return factor.reshape(len(factor), *(2 if node in scope else 1 for node in clique[1:]))
