"""The low-level baseline: a mixture per category on a context's frame features, with no effects in between."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kae.arrays import Floats, as_float32
from kae.contexts.scheme import Evidence, Scheme
from kae.features.classic import LEAST_WINDOW, NAMES
from kae.features.front_end import ClassicFrontEnd
from kae.gmm.mixture import Mixture, fit_mixture
from kae.model import Model
from kae.settings import require
from kae.storage import Stored

MAX_FRAMES = 40_000  # per category
INDEPENDENT_FRAMES = 4.0  # what a context's frames are worth as evidence, however many they are


def frame_features(model: Model, samples: Floats) -> Floats:
    """The classic features, with one row for each of the model's frames."""
    hop, rate = model.hop_seconds, model.scorer.rate
    front_end = ClassicFrontEnd(rate, max(hop, min(2 * hop, ClassicFrontEnd.frame), LEAST_WINDOW / rate), hop)
    return front_end.expand(front_end.extract(samples))


@dataclass(frozen=True, eq=False)
class BaselineEngine:
    scheme: Scheme
    mixtures: dict[int, Mixture]  # by class, for those that were seen

    def __post_init__(self) -> None:
        fitting = all(mixture.means.shape[1] == len(NAMES) for mixture in self.mixtures.values())
        require(bool(self.mixtures) and fitting, "the baseline's mixtures do not fit the features")

    @classmethod
    def fit(cls, scheme: Scheme, evidence: Evidence, truth: Floats) -> Self:
        rows, classes = scheme.classes(truth)
        require(bool(evidence.frames), "it needs audio")
        mixtures = {}
        for index in np.unique(classes).tolist():
            frames = np.concatenate([evidence.frames[row] for row in rows[classes == index]])
            mixtures[index] = fit_mixture(frames[:: -(-len(frames) // MAX_FRAMES)], scheme.settings.gaussians)
        return cls(scheme, mixtures)

    def posteriors(self, evidence: Evidence) -> Floats:
        logs = np.full((len(evidence), len(self.scheme.categories) + 1), -np.inf)
        for index, mixture in self.mixtures.items():
            logs[:, index] = [mixture.log_likelihoods(frames).mean() for frames in evidence.frames]
        chances = np.exp(INDEPENDENT_FRAMES * (logs - logs.max(1, keepdims=True)))
        return self.scheme.with_broader(chances[:, :-1] / chances.sum(1, keepdims=True))

    def store(self) -> Stored:
        arrays = {
            f"{index}.{name}": as_float32(getattr(mixture, name))
            for index, mixture in self.mixtures.items()
            for name in ("weights", "means", "variances")
        }
        return Stored(arrays=arrays)

    @classmethod
    def restore(cls, scheme: Scheme, stored: Stored) -> Self:
        parts = {index: stored.part(str(index)).arrays for index in range(len(scheme.categories) + 1)}
        return cls(scheme, {index: Mixture(**arrays) for index, arrays in parts.items() if arrays})
