"""Gaussian selection: a codebook cuts feature space into cells, and each cell lists the Gaussians that matter in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from kae import _core
from kae.arrays import Floats, Ints, as_float32, as_int32, starts_of
from kae.gmm.bank import MixtureBank
from kae.gmm.mixture import Mixture


@dataclass(frozen=True, eq=False)
class Selection:
    centres: Floats  # [cell, dimension]
    members: Ints
    first: Ints  # [cell, column + 1], into `members`

    @cached_property
    def _codebook(self) -> Floats:
        return codebook(self.centres)

    @classmethod
    def of(cls, centres: Floats, chosen: Sequence[Sequence[Ints]], bank: MixtureBank) -> Selection:
        """`chosen` lists Gaussians by cell and column, counted within their mixture."""
        lists = [own + bank.first[column] for cell in chosen for column, own in enumerate(cell)]
        starts = starts_of([len(members) for members in lists])
        first = np.lib.stride_tricks.sliding_window_view(starts, len(bank) + 1)[:: len(bank)]
        return cls(centres, as_int32(np.concatenate(lists)), as_int32(first))

    def chosen(self, bank: MixtureBank) -> list[list[Ints]]:
        return [
            [self.members[start:end] - bank.first[column] for column, (start, end) in enumerate(pairwise(cell))]
            for cell in self.first
        ]

    def scores(self, bank: MixtureBank, frames: Floats) -> Floats:
        cells = _core.best_gaussians(self._codebook, as_float32(frames))
        return _core.mixture_scores(bank.gaussians.rows, self.members, self.first, as_float32(frames), cells)


def codebook(centres: Floats) -> Floats:
    return Mixture(np.ones(len(centres)), centres, np.ones_like(centres)).rows


def nearest(centres: Floats, frames: Floats) -> Ints:
    return _core.best_gaussians(codebook(centres), as_float32(frames))
