"""A weighted graph with epsilon arcs, and its OpenFst text."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from kae.arrays import Floats, Ints
from kae.settings import require

EPSILON = -1
START = 0
MAX_STATES, MAX_ARCS, MAX_EPSILON_DEPTH = 100_000, 2_000_000, 64


@dataclass(frozen=True, eq=False)
class Graph:
    """Every arc into a state takes a frame and its score in that state's column, unless the column is EPSILON."""

    columns: Ints  # [state]
    finals: Floats  # [state]: the log-probability of ending here, or -inf
    sources: Ints  # [arc]
    targets: Ints
    weights: Floats  # log-probabilities
    outputs: Ints  # the sound that the arc starts, or EPSILON

    def __post_init__(self) -> None:
        states, arcs = len(self.columns), len(self.sources)
        require(states <= MAX_STATES, f"the graph has more than {MAX_STATES:,} states")
        require(arcs <= MAX_ARCS, f"the graph has more than {MAX_ARCS:,} arcs")
        shapes = [getattr(self, field.name).shape for field in fields(self)]
        require(states > 1 and arcs > 0 and shapes == [(states,)] * 2 + [(arcs,)] * 4, "the graph's shapes differ")
        ends = np.concatenate([self.sources, self.targets])
        require(ends.min() >= 0 and ends.max() < states, "an arc lies outside the graph")
        require(self.columns.min() >= EPSILON and self.columns.max() >= 0, "the graph's columns are not valid")
        require(
            self.columns[START] == EPSILON and START not in self.targets, "the graph's start takes a frame or an arc"
        )
        require(
            bool(np.isfinite(self.weights).all() and self.finals.max() < np.inf), "a weight of the graph is not finite"
        )
        _ = self.depths

    @cached_property
    def depths(self) -> Ints:
        """0 for a state that takes a frame; else a rank that rises along every epsilon arc."""
        silent = self.columns[self.targets] == EPSILON
        sources, targets = self.sources[silent], self.targets[silent]
        depths = (self.columns == EPSILON).astype(np.int32)
        depths[targets] = 2
        for _ in range(MAX_EPSILON_DEPTH):
            if (depths[targets] > depths[sources]).all():
                return depths
            np.maximum.at(depths, targets, depths[sources] + 1)
        raise ValueError(f"the graph's epsilon arcs form a cycle, or a chain of over {MAX_EPSILON_DEPTH}")

    def without_epsilons(self) -> Graph:
        """Each way through epsilon states becomes one arc, with no output. It takes memory by the states squared."""
        states = len(self.columns)
        weights = np.full((states, states + 1), -np.inf)  # the last column is for ending
        np.maximum.at(weights, (self.sources, self.targets), self.weights)
        weights[:, -1] = self.finals
        for silent in np.flatnonzero(self.depths > 0)[1:]:
            np.maximum(weights, weights[:, silent, None] + weights[silent], out=weights)
        kept = np.r_[START, np.flatnonzero(self.depths == 0)]
        between = weights[np.ix_(kept, kept)]
        sources, targets = np.nonzero(between > -np.inf)
        outputs = np.full(len(sources), EPSILON)
        return Graph(self.columns[kept], weights[kept, -1], sources, targets, between[sources, targets], outputs)

    def weights_with(self, bonus: Floats | None) -> Floats:
        """The arcs' weights, with a bonus by column for the frame that each takes."""
        return self.weights if bonus is None else self.weights + np.append(bonus, 0)[self.columns[self.targets]]

    def fst_text(self) -> str:
        """For `fstcompile`. Input labels are columns plus 1, as Kaldi's `decode-faster-mapped` reads them."""
        order = np.argsort(self.sources, kind="stable")
        parts = (self.sources, self.targets, self.columns[self.targets] + 1, self.outputs + 1, -self.weights)
        lines = [f"{a} {b} {i} {o} {cost:.9g}" for a, b, i, o, cost in zip(*(p[order] for p in parts), strict=True)]
        lines += [f"{state} {-self.finals[state]:.9g}" for state in np.flatnonzero(self.finals > -np.inf)]
        return "\n".join(lines) + "\n"


def symbol_table(names: Iterable[str]) -> str:
    symbols = ("<eps>", *("_".join(name.split()) for name in names))
    return "".join(f"{symbol} {number}\n" for number, symbol in enumerate(symbols))
