"""Gaussian selection: a codebook cuts feature space into cells, and each cell lists the Gaussians that matter in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kae import _core
from kae.arrays import Floats, Ints, as_float32, as_int32, starts_of
from kae.gmm.bank import MixtureBank
from kae.gmm.clustering import cluster_centres, codebook

CELLS = 64
MAX_FRAMES = 200_000
TOLERANCE = 1e-4  # posterior mass that a state may lose in a cell, if it is the best state for all of the cell
RELEVANCE_SCALE = 0.1  # how fast a state's accuracy stops mattering as it falls behind the best


@dataclass(frozen=True, eq=False)
class Selection:
    centres: Floats  # [cell, dimension]
    members: Ints
    first: Ints  # [cell, column + 1], into `members`

    @cached_property
    def cells(self) -> Callable[[Floats], Ints]:
        return codebook(self.centres)

    @classmethod
    def of(cls, centres: Floats, lists: Sequence[Ints]) -> "Selection":
        """From the members of each column of each cell."""
        starts, columns = starts_of([len(members) for members in lists]), len(lists) // len(centres)
        first = np.lib.stride_tricks.sliding_window_view(starts, columns + 1)[::columns]
        return cls(centres, as_int32(np.concatenate(lists)), as_int32(first))

    def scores(self, bank: MixtureBank, frames: Floats) -> Floats:
        cells = self.cells(frames)
        return _core.mixture_scores(bank.gaussians.rows, self.members, self.first, as_float32(frames), cells)


def learn_selection(bank: MixtureBank, frames: Floats, seed: int = 0) -> Selection:
    """Find the cells and their lists from frames like those that will be scored."""
    rng = np.random.default_rng(seed)
    frames = frames[rng.permutation(len(frames))[:MAX_FRAMES]]
    centres = as_float32(cluster_centres(frames, CELLS, rng))
    cells = codebook(centres)(frames)
    lists = []
    for cell, centre in enumerate(centres):
        inside = np.vstack([frames[cells == cell], centre])
        scores = bank.scores(inside)
        relevance = np.maximum(np.exp(RELEVANCE_SCALE * (scores - scores.max(1, keepdims=True))), 1e-5)
        for column, mixture in enumerate(bank.mixtures):
            mass = mixture.accumulate(inside, relevance[:, column]).occupancy / len(inside)
            lightest_first = np.argsort(mass, kind="stable")
            dropped = np.searchsorted(np.cumsum(mass[lightest_first][:-1]), TOLERANCE)
            lists.append(bank.first[column] + np.sort(lightest_first[dropped:]))
    return Selection.of(centres, lists)
