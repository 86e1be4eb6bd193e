"""One diagonal Gaussian mixture: scoring, EM and growth by splitting."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kae import _core
from kae.arrays import Floats, as_float32, as_int32
from kae.settings import require

LEAST_VARIANCE = 1e-8
LEAST_OCCUPANCY = 2.0  # frames; a Gaussian with fewer is dropped
SPLIT_OFFSET = 0.2  # standard deviations


class Statistics(NamedTuple):
    """Posterior-weighted sums over frames, per Gaussian."""

    occupancy: Floats
    sums: Floats
    squares: Floats
    log_likelihood: float


@dataclass(frozen=True, eq=False)
class Mixture:
    weights: Floats  # [gaussian]
    means: Floats  # [gaussian, dimension]
    variances: Floats

    def __post_init__(self) -> None:
        shapes_fit = self.means.ndim == 2 and self.means.shape == self.variances.shape
        require(shapes_fit and self.weights.shape == self.means.shape[:1], "a mixture's arrays differ in shape")
        require(len(self) > 0 and self.weights.min() > 0 and self.variances.min() > 0, "a mixture is degenerate")

    def __len__(self) -> int:
        return len(self.weights)

    @classmethod
    def single(cls, frames: Floats, floor: Floats | float) -> Mixture:
        mean, variance = frames.mean(0, np.float64), frames.var(0, np.float64)
        return cls(np.ones(1), mean[None], np.maximum(variance, floor)[None])

    @cached_property
    def rows(self) -> Floats:
        """The form that the kernels take, which csrc/kernels.h describes."""
        variances = self.variances.astype(np.float64)
        slopes = np.sqrt(np.log2(np.e) / (2 * variances))
        peaks = np.log2(self.weights.astype(np.float64)) - np.log2(2 * np.pi * variances).sum(1) / 2
        return as_float32(np.column_stack([peaks, np.dstack([slopes, -slopes * self.means]).reshape(len(self), -1)]))

    def log_likelihoods(self, frames: Floats) -> Floats:
        members, first = as_int32(np.arange(len(self))), as_int32([[0, len(self)]])
        return _core.mixture_scores(self.rows, members, first, as_float32(frames), np.zeros(len(frames), "i4"))[:, 0]

    def accumulate(self, frames: Floats, weights: Floats | None = None) -> Statistics:
        """The E step. Sums pass through single precision, so frames should lie near the origin."""
        weights = np.ones(len(frames), np.float32) if weights is None else as_float32(weights)
        stats, log_likelihood = _core.accumulate(self.rows, as_float32(frames), weights)
        dimension = self.means.shape[1]
        return Statistics(stats[:, 0], stats[:, 1 : 1 + dimension], stats[:, 1 + dimension :], log_likelihood)

    def updated(self, stats: Statistics, floor: Floats | float) -> Mixture:
        """The M step. A mixture that saw next to no data stays as it is."""
        kept = stats.occupancy >= LEAST_OCCUPANCY
        if not kept.any():
            return self
        occupancy = stats.occupancy[kept, None]
        means = stats.sums[kept] / occupancy
        variances = np.maximum(stats.squares[kept] / occupancy - means**2, floor)
        return Mixture(occupancy[:, 0] / occupancy.sum(), means, variances)

    def split(self, size: int, rng: np.random.Generator) -> Mixture:
        """Grow towards `size` by halving the heaviest Gaussians, each at most once."""
        heaviest = np.argsort(-self.weights, kind="stable")[: max(0, size - len(self))]
        deviations = np.sqrt(self.variances[heaviest])
        offsets = SPLIT_OFFSET * deviations * rng.choice([-1, 1], deviations.shape)
        weights, means = self.weights.copy(), self.means.copy()
        weights[heaviest] /= 2
        means[heaviest] -= offsets
        return Mixture(
            np.concatenate([weights, weights[heaviest]]),
            np.concatenate([means, means[heaviest] + 2 * offsets]),
            np.concatenate([self.variances, self.variances[heaviest]]),
        )


def doubling(gaussians: int) -> list[int]:
    """The sizes through which a mixture grows: 1, 2, 4 and so on up to `gaussians`."""
    return [min(1 << step, gaussians) for step in range((gaussians - 1).bit_length() + 1)]


def fit_mixture(
    frames: Floats,
    gaussians: int,
    *,
    floor: Floats | float | None = None,
    iterations: int = 5,
    frames_per_gaussian: float = 20,
    seed: int = 0,
) -> Mixture:
    """Train by splitting, with `iterations` of EM at each size. The default floor is 1% of the data's variance."""
    centre = frames.mean(0, np.float64).astype(np.float32)
    centred = as_float32(frames - centre)
    if floor is None:
        floor = np.maximum(0.01 * centred.var(0, np.float64), LEAST_VARIANCE)
    rng = np.random.default_rng(seed)
    mixture = Mixture.single(centred, floor)
    for size in doubling(max(1, min(gaussians, int(len(frames) / frames_per_gaussian))))[1:]:
        mixture = mixture.split(size, rng)
        for _ in range(iterations):
            mixture = mixture.updated(mixture.accumulate(centred), floor)
    return Mixture(mixture.weights, mixture.means + centre, mixture.variances)
