"""The Bayesian network: broader meanings above categories above sounds, learned by EM."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from kae.arrays import Floats
from kae.contexts.engines.junction import Junction, Scope
from kae.contexts.engines.leaf import Leaf
from kae.contexts.scheme import Evidence, Scheme
from kae.settings import require
from kae.storage import Stored

MAX_PARENTS = 12
FEW_NODES, FEW_CONTEXTS = 8, 1000  # one table for them all then costs less than the library that finds a tree
MAX_ITERATIONS = 50
TOLERANCE = 1e-3  # EM ends when no posterior moves by more
PRIOR_COUNT = 0.1  # added to both values of a node


@dataclass(frozen=True)
class Arcs:
    families: tuple[Scope, ...]  # each node, then its parents
    leaves: tuple[Scope, ...]  # each sound's parents

    @classmethod
    def of(cls, scheme: Scheme, complete: bool) -> Self:
        count, causes = len(scheme.categories), scheme.settings.categories.values()
        parents = [(count + np.flatnonzero(row)).tolist() for row in scheme.members]
        parents += [[] for _ in scheme.settings.broader]
        leaves = [tuple(i for i, caused in enumerate(causes) if complete or name in caused) for name in scheme.sounds]
        require(max(map(len, [*parents, *leaves])) <= MAX_PARENTS, f"a node would have over {MAX_PARENTS} parents")
        return cls(tuple((node, *above) for node, above in enumerate(parents)), tuple(leaves))


@lru_cache(maxsize=8)
def _junction(arcs: Arcs, one_clique: bool) -> Junction:
    return Junction(arcs.families + arcs.leaves, one_clique)


@dataclass(frozen=True, eq=False)
class BayesEngine:
    is_complete = False  # whether every category causes every sound

    arcs: Arcs
    gated: bool
    tables: tuple[Floats, ...]  # each node's chance of being active, by the combination of its parents
    leaves: tuple[Leaf, ...]

    def __post_init__(self) -> None:
        shapes = [table.shape for table in (*self.tables, *(leaf.presence for leaf in self.leaves))]
        parents = [*(len(family) - 1 for family in self.arcs.families), *map(len, self.arcs.leaves)]
        require(shapes == [(1 << count,) for count in parents], "the network's tables do not fit its arcs")
        require(all(table.min() > 0 and table.max() < 1 for table in self.tables), "a node's table is degenerate")

    @classmethod
    def fit(cls, scheme: Scheme, evidence: Evidence, truth: Floats) -> Self:
        arcs, gated, values = Arcs.of(scheme, cls.is_complete), scheme.settings.absence_apart, evidence.root_shares
        tables = tuple(np.full(2 ** (len(family) - 1), 0.5) for family in arcs.families)
        uniform = tuple(Leaf.fit(np.empty((0, 2)), np.empty((0, 1 << len(scope))), gated, 0) for scope in arcs.leaves)
        network = cls(arcs, gated, tables, uniform)
        expected = network.expectations(values, truth)
        # Uniform parameters say nothing of what a label leaves open, so the first step learns from whole labels alone.
        whole = ~np.isnan(truth).any(1, keepdims=True)
        labelled = int(whole.sum())
        network = network._maximised(values, [part * whole for part in expected] if labelled else expected, labelled)
        for _ in range(0 if whole.all() else MAX_ITERATIONS):
            before, expected = expected, network.expectations(values, truth)
            network = network._maximised(values, expected, labelled)
            if max(np.abs(new - old).max() for new, old in zip(expected, before, strict=True)) < TOLERANCE:
                break
        return network

    def expectations(self, values: Floats, truth: Floats) -> list[Floats]:
        """The E step: the posterior of each family, then of each leaf's parents, as [context, combination]."""
        factors = []
        for table, known in zip(self.tables, truth.T, strict=True):
            is_active = np.repeat([0, 1], len(table))  # the node itself is the high bit of its family
            contradicted = known[:, None] == 1 - is_active
            factors.append(np.where(contradicted, -np.inf, np.log(np.concatenate([1 - table, table]))))
        factors += [leaf.log_likelihoods(values[:, sound], self.gated) for sound, leaf in enumerate(self.leaves)]
        is_small = len(self.tables) <= FEW_NODES and len(values) <= FEW_CONTEXTS
        return _junction(self.arcs, is_small).posteriors(factors)

    def posteriors(self, evidence: Evidence) -> Floats:
        nodes = len(self.tables)
        families = self.expectations(evidence.root_shares, np.full((len(evidence), nodes), np.nan))[:nodes]
        return np.column_stack([family[:, family.shape[1] // 2 :].sum(1) for family in families])

    def store(self) -> Stored:
        tables = Stored(arrays={str(node): table for node, table in enumerate(self.tables)})
        leaves = {f"leaf{sound}": Stored(arrays=vars(leaf)) for sound, leaf in enumerate(self.leaves)}
        return Stored(arrays=Stored.nesting({}, {"table": tables, **leaves}).arrays)

    @classmethod
    def restore(cls, scheme: Scheme, stored: Stored) -> Self:
        tables = tuple(stored.arrays[f"table.{node}"] for node in range(len(scheme.nodes)))
        leaves = tuple(Leaf(**stored.part(f"leaf{sound}").arrays) for sound in range(len(scheme.sounds)))
        return cls(Arcs.of(scheme, cls.is_complete), scheme.settings.absence_apart, tables, leaves)

    def _maximised(self, values: Floats, expected: list[Floats], labelled: int) -> Self:
        nodes = len(self.tables)
        counts = [family.sum(0).reshape(2, -1) + PRIOR_COUNT for family in expected[:nodes]]
        leaves = tuple(
            Leaf.fit(values[:, sound], weights, self.gated, labelled) for sound, weights in enumerate(expected[nodes:])
        )
        return type(self)(self.arcs, self.gated, tuple(count[1] / count.sum(0) for count in counts), leaves)


class CompleteBayesEngine(BayesEngine):
    is_complete = True
