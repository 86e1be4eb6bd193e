"""A leaf of the Bayesian network: a sound's share and confidence, given the categories that cause it."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from kae.arrays import Bools, Floats
from kae.settings import require

# What the estimate from related combinations is worth. It grows with the labels, which mostly repeat sources.
PRIOR_CONTEXTS, PRIOR_SHARE = 2.0, 0.05
ADDED_VARIANCE = 0.02
# The statistics of a made-up context, for a sound that is never heard: present by half, and then uniform from 0 to 1.
_UNIFORM_MEANS, _UNIFORM_PRODUCTS = (1 / 2, 1 / 2), (1 / 3, 1 / 4, 1 / 4, 1 / 3)
_VAGUE = np.array([2, 1, *_UNIFORM_MEANS, *_UNIFORM_PRODUCTS]) / 2


def combinations(nodes: int) -> Bools:
    """The values of some binary nodes, as [combination, node]. The first node is the high bit."""
    return np.array(list(product((False, True), repeat=nodes)), bool).reshape(1 << nodes, nodes)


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
        uncertain = self.presence.min() > 0 and self.presence.max() < 1
        require(uncertain and np.linalg.eigvalsh(self.covariances).min() > 0, "a leaf is degenerate")

    @classmethod
    def fit(cls, values: Floats, weights: Floats, gated: bool, labelled: int) -> Self:
        """The M step. `values` is [context, 2], NaN where missing; `weights` is [context, combination]."""
        observed = ~np.isnan(values).any(1)
        values, weights = values[observed], weights[observed]
        counted = weights * _counted(values, gated)[:, None]
        # By combination: the contexts, those that count for the Gaussian, and the sums of their values and products.
        products = np.einsum("ni,nj->nij", values, values).reshape(-1, 4)
        statistics = np.column_stack([weights.sum(0), counted.sum(0), counted.T @ values, counted.T @ products])
        statistics += (PRIOR_CONTEXTS + PRIOR_SHARE * labelled) * _prior(statistics)
        contexts, present, sums, product_sums = np.split(statistics, [1, 2, 4], axis=1)
        means = sums / present
        covariances = (product_sums / present).reshape(-1, 2, 2) - np.einsum("ci,cj->cij", means, means)
        return cls((present / contexts)[:, 0], means, covariances + ADDED_VARIANCE * np.eye(2))

    def log_likelihoods(self, values: Floats, gated: bool) -> Floats:
        """As [context, combination]; 0 where the leaf is missing."""
        offsets = values[:, None] - self.means
        distances = np.einsum("nci,cij,ncj->nc", offsets, np.linalg.inv(self.covariances), offsets)
        logs = -(distances + np.log(np.linalg.det(2 * np.pi * self.covariances))) / 2
        if gated:
            logs = np.where(_counted(values, gated)[:, None], logs + np.log(self.presence), np.log1p(-self.presence))
        return np.where(np.isnan(values).any(1, keepdims=True), 0, logs)


def _prior(statistics: Floats) -> Floats:
    """One context's worth for each combination, from the contexts in which any of its active parents is active."""
    active = combinations(len(statistics).bit_length() - 1).astype(float)
    by_parent = active.T @ statistics
    related = active @ by_parent + _VAGUE
    return related / related[:, :1]


def _counted(values: Floats, gated: bool) -> Bools:
    return (values[:, 0] > 0) | (not gated)
