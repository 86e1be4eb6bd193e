"""One mixture per class, and how badly each fits a clip: by likelihood, or by how far EBW would move it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kae.arrays import Floats, Ints, as_float32
from kae.features.cmvn import cmvn_statistics, mean_and_deviation
from kae.gmm.mixture import fit_mixture
from kae.settings import require

VARIANCE_FLOOR = 0.5  # of the variance over all classes; new sources differ more than a few clips show
_UNUSED = 1e-30  # the weight of the Gaussians that fill a small mixture up to the common size
_CHUNK = 1 << 19  # frame scores in hand at a time


@dataclass(frozen=True, eq=False)
class ClassMixtures:
    """The scores take clips as [clip, frame, feature]. They are averages over frames, and smaller for a better fit."""

    centre: Floats  # [feature]; the mixtures are of standardised frames
    scale: Floats
    weights: Floats  # [gaussian, class]
    means: Floats  # [gaussian, class, feature]
    variances: Floats

    def __post_init__(self) -> None:
        shape = (*self.weights.shape, *self.centre.shape)
        fits = len(shape) == 3 and self.means.shape == self.variances.shape == shape and self.scale.shape == shape[2:]
        require(fits, "its mixtures' arrays differ in shape")
        require(min(self.scale.min(), self.weights.min(), self.variances.min()) > 0, "a mixture is degenerate")

    @classmethod
    def fit(cls, clips: Floats, classes: Ints, gaussians: int) -> Self:
        """A class gets no more Gaussians than it has clips."""
        _, frames, width = clips.shape
        centre, scale = mean_and_deviation(cmvn_statistics(clips.reshape(-1, width)))
        owned = ((clips[classes == index].reshape(-1, width) - centre) / scale for index in range(classes.max() + 1))
        mixtures = [fit_mixture(own, gaussians, floor=VARIANCE_FLOOR, frames_per_gaussian=frames) for own in owned]
        size = max(map(len, mixtures))
        weights = [np.pad(mixture.weights, (0, size - len(mixture)), constant_values=_UNUSED) for mixture in mixtures]
        means = [np.resize(mixture.means, (size, width)) for mixture in mixtures]
        variances = [np.resize(mixture.variances, (size, width)) for mixture in mixtures]
        return cls(centre, scale, *(as_float32(np.stack(part, 1)) for part in (weights, means, variances)))

    @property
    def size(self) -> int:
        """The number of Gaussians in use."""
        return int((self.weights > 2 * _UNUSED).sum())

    def negative_log_likelihoods(self, clips: Floats) -> Floats:
        """-F, the negative log-likelihood, as [clip, class]."""
        return self._by_chunk(clips, lambda terms: -self._evaluate(terms, self.means, self.variances)[0])

    def steepness(self, clips: Floats) -> Floats:
        """T, as [clip, class]."""

        def compute(terms: Floats) -> Floats:
            _, _, shift, stretch = self._deviations(terms)
            return (shift**2 / self.variances + (stretch / self.variances) ** 2 / 2).sum((1, 3))

        return self._by_chunk(clips, compute)

    def gains(self, clips: Floats, dampings: Sequence[Floats | float]) -> Floats:
        """D (F' - F), as [clip, damping, class]. A damping is one D for all classes, or one for each."""

        def compute(terms: Floats) -> Floats:
            before, occupancy, shift, stretch = self._deviations(terms)
            gains = []
            for damping in (np.asarray(damping, self.means.dtype) for damping in dampings):
                rate = 1 / (occupancy + damping[..., None])
                move = shift * rate
                after, _ = self._evaluate(terms, self.means + move, self.variances + stretch * rate - move * move)
                gains.append(damping * (after - before))
            return np.stack(gains, 1)

        return self._by_chunk(clips, compute)

    def _by_chunk(self, clips: Floats, compute: Callable[[Floats], Floats]) -> Floats:
        step = max(1, _CHUNK // (clips.shape[1] * self.weights.size))
        return np.concatenate([compute(self._terms(clips[at : at + step])) for at in range(0, len(clips), step)])

    def _terms(self, clips: Floats) -> Floats:
        frames = (clips - self.centre) / self.scale
        terms = np.concatenate([frames, frames * frames], -1)
        # One Gaussian's log-likelihood is linear in these, so their mean can stand for all the frames.
        return terms.mean(1, keepdims=True) if len(self.weights) == 1 else terms

    def _evaluate(self, terms: Floats, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
        """F as [clip, class], and the posteriors as [clip, frame, gaussian, class]. Means may differ by clip."""
        slopes = np.concatenate([means / variances, -0.5 / variances], -1).reshape(
            -1, self.weights.size, terms.shape[2]
        )
        offsets = np.log(self.weights) - (means * means / variances + np.log(2 * np.pi * variances)).sum(-1) / 2
        scores = (terms @ slopes.mT).reshape(*terms.shape[:2], *self.weights.shape)
        scores += offsets[..., None, :, :]
        best = scores.max(2, keepdims=True)
        scores -= best
        # Clipped, because denormal numbers would slow everything after this.
        shares = np.exp(np.maximum(scores, -60, out=scores), out=scores)
        total = shares.sum(2, keepdims=True)
        shares /= total
        return (best + np.log(total)).mean(1)[:, 0], shares

    def _deviations(self, terms: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """F, then N, A and B as [clip, gaussian, class, feature]."""
        likelihood, posteriors = self._evaluate(terms, self.means, self.variances)
        clips, frames, _ = terms.shape
        occupancy = posteriors.mean(1)[..., None]
        moments = (posteriors.reshape(clips, frames, -1).mT @ terms).reshape(clips, *self.weights.shape, -1) / frames
        sums, squares = np.split(moments, 2, -1)
        stretch = squares - 2 * self.means * sums + occupancy * (self.means**2 - self.variances)
        return likelihood, occupancy, sums - occupancy * self.means, stretch
