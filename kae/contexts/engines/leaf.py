"""A leaf of the Bayesian network: a sound's share and confidence, given the categories that cause it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kae.arrays import Bools, Floats
from kae.settings import require

# What the estimate from related combinations is worth. It grows with the labels, which mostly repeat sources.
PRIOR_CONTEXTS, PRIOR_SHARE = 2.0, 0.05
ADDED_VARIANCE = 0.02
# One made-up context, which keeps a sound that is never heard sound: the count, then the moments of (1, x, y).
_VAGUE = np.array([1, *(np.outer([1, 0.5, 0.5], [1, 0.5, 0.5]) + np.diag([0, 1, 1]) / 12).ravel() / 2])


def combinations(nodes: int) -> Bools:
    """The values of some binary nodes, as [combination, node]. The first node is the high bit."""
    return np.arange(1 << nodes)[:, None] >> np.arange(nodes)[::-1] & 1 > 0


@dataclass(frozen=True, eq=False)
class Leaf:
    """With `gated`, the methods treat absence as an outcome of its own and not as the point (0, 0) of the Gaussian."""

    presence: Floats  # [combination of the parents]
    means: Floats  # [combination, 2]
    covariances: Floats  # [combination, 2, 2]

    def __post_init__(self) -> None:
        count = len(self.presence)
        shapes = (self.presence.shape, self.means.shape, self.covariances.shape)
        require(shapes == ((count,), (count, 2), (count, 2, 2)), "a leaf's arrays differ in shape")
        sound = self.presence.min() > 0 and self.presence.max() < 1 and np.linalg.eigvalsh(self.covariances).min() > 0
        require(sound, "a leaf is degenerate")

    @classmethod
    def fit(cls, values: Floats, weights: Floats, gated: bool, labelled: int) -> Self:
        """The M step. `values` is [context, 2], NaN where missing; `weights` is [context, combination]."""
        observed = ~np.isnan(values).any(1)
        values, weights = values[observed], weights[observed]
        terms = np.column_stack([np.ones(len(values)), values]) * _counted(values, gated)[:, None]
        moments = (terms[:, :, None] * terms[:, None]).reshape(-1, 9)
        stats = weights.T @ np.column_stack([np.ones(len(values)), moments])
        # A rare or unseen combination leans on the contexts in which any of its active parents is active.
        active = combinations(len(stats).bit_length() - 1).astype(float)
        related = active @ (active.T @ stats) + _VAGUE
        stats += (PRIOR_CONTEXTS + PRIOR_SHARE * labelled) * related / related[:, :1]
        moments = stats[:, 1:].reshape(-1, 3, 3) / stats[:, 1, None, None]
        means = moments[:, 0, 1:]
        covariances = moments[:, 1:, 1:] - means[:, :, None] * means[:, None] + ADDED_VARIANCE * np.eye(2)
        return cls(stats[:, 1] / stats[:, 0], means, covariances)

    def log_likelihoods(self, values: Floats, gated: bool) -> Floats:
        """As [context, combination]; 0 where the leaf is missing."""
        offsets = values[:, None] - self.means
        distances = np.einsum("nci,cij,ncj->nc", offsets, np.linalg.inv(self.covariances), offsets)
        logs = -(distances + np.log(np.linalg.det(2 * np.pi * self.covariances))) / 2
        if gated:
            logs = np.where(_counted(values, gated)[:, None], logs + np.log(self.presence), np.log1p(-self.presence))
        return np.where(np.isnan(values).any(1, keepdims=True), 0, logs)


def _counted(values: Floats, gated: bool) -> Bools:
    return (values[:, 0] > 0) | (not gated)
