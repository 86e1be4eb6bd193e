"""The Gaussian-mixture scorer."""

from dataclasses import asdict, dataclass
from typing import ClassVar

import numpy as np

from kae.arrays import Floats, as_float32, as_int32
from kae.features.classic import NAMES
from kae.features.front_end import FrontEnd
from kae.gmm.bank import MixtureBank
from kae.gmm.selection import Selection
from kae.settings import parse, require
from kae.storage import Stored


@dataclass(frozen=True, eq=False)
class Standardiser:
    """From extracted features to frames of about zero mean and unit variance, by fixed training statistics."""

    front_end: FrontEnd
    mean: Floats
    deviation: Floats

    def __call__(self, features: Floats) -> Floats:
        frames = self.front_end.expand(features)
        frames -= self.mean
        frames /= self.deviation
        return frames


@dataclass(frozen=True, eq=False)
class GmmScorer:
    kind: ClassVar[str] = "gmm"

    standardise: Standardiser
    bank: MixtureBank
    selection: Selection | None = None  # without one, scores are exact

    @property
    def rate(self) -> int:
        return self.standardise.front_end.rate

    @property
    def hop(self) -> int:
        return self.standardise.front_end.framing.hop

    @property
    def context(self) -> tuple[int, int]:
        return self.standardise.front_end.context

    @property
    def columns(self) -> int:
        return len(self.bank)

    def features(self, samples: Floats) -> Floats:
        return self.standardise.front_end.extract(samples)

    def scores(self, features: Floats) -> Floats:
        frames = self.standardise(features)
        return self.selection.scores(self.bank, frames) if self.selection else self.bank.scores(frames)

    def store(self) -> Stored:
        arrays = {"feature_mean": self.standardise.mean, "feature_deviation": self.standardise.deviation}
        if self.selection:
            arrays |= {f"selection_{name}": array for name, array in asdict(self.selection).items()}
        return Stored({"front_end": asdict(self.standardise.front_end)}, arrays | self.bank.arrays(), {})

    @classmethod
    def restore(cls, stored: Stored) -> "GmmScorer":
        arrays = stored.arrays
        front_end = parse(FrontEnd, stored.header["front_end"], "front_end")
        standardise = Standardiser(front_end, arrays["feature_mean"], arrays["feature_deviation"])
        require(standardise.deviation.min() > 0, "a feature's deviation is not positive")
        selection = None
        if "selection_centres" in arrays:
            members, first = as_int32(arrays["selection_members"]), as_int32(arrays["selection_first"])
            selection = Selection(as_float32(arrays["selection_centres"]), members, first)
        scorer = cls(standardise, MixtureBank.from_arrays(arrays), selection)
        trial = scorer.scores(np.ones((1, len(NAMES)), np.float32))
        require(trial.shape[1] == scorer.columns, "the selection does not fit the mixtures")
        return scorer
