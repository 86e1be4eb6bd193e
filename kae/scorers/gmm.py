"""The Gaussian-mixture scorer."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from kae.arrays import Bools, Floats, as_float32, as_int32
from kae.features.front_end import ClassicFrontEnd
from kae.gmm.bank import MixtureBank
from kae.gmm.kaldi import acoustic_model
from kae.gmm.mixture import Mixture
from kae.gmm.selection import Selection
from kae.scorers.base import Scorer
from kae.settings import parse, require
from kae.spans.frames import Timing
from kae.storage import Stored


@dataclass(frozen=True, eq=False)
class Standardiser:
    """From extracted features to frames of about zero mean and unit variance, by fixed training statistics."""

    front_end: ClassicFrontEnd
    mean: Floats
    deviation: Floats

    def __call__(self, features: Floats) -> Floats:
        frames = self.front_end.expand(features)
        frames -= self.mean
        frames /= self.deviation
        return frames


@dataclass(frozen=True, eq=False)
class GmmScorer(Scorer):
    kind = "gmm"

    standardise: Standardiser
    bank: MixtureBank
    selection: Selection | None = None  # without one, scores are exact

    @property
    def timing(self) -> Timing:
        return self.standardise.front_end.timing

    @property
    def gaussians(self) -> int:
        return len(self.bank.gaussians)

    @property
    def columns(self) -> int:
        return len(self.bank)

    def features(self, samples: Floats) -> Floats:
        return self.standardise.front_end.extract(samples)

    def scores(self, features: Floats) -> Floats:
        frames = self.standardise(features)
        return self.selection.scores(self.bank, frames) if self.selection else self.bank.scores(frames)

    def exact(self) -> Self:
        return replace(self, selection=None)

    def kaldi_files(self) -> dict[str, str]:
        """`final.mdl` takes standardised frames."""
        return {"final.mdl": "\n".join(acoustic_model(self.bank)) + "\n"}

    def only(self, columns: Bools) -> Self:
        return self._edited(columns, [])

    def with_mixtures(self, mixtures: Sequence[Mixture]) -> Self:
        """Gaussian selection scores the new ones exactly."""
        return self._edited(np.ones(self.columns, bool), mixtures)

    def _edited(self, kept: Bools, added: Sequence[Mixture]) -> Self:
        bank = MixtureBank.of([*compress(self.bank.mixtures, kept), *added])
        if not self.selection:
            return replace(self, bank=bank)
        whole = [np.arange(len(mixture)) for mixture in added]
        chosen = [[*compress(cell, kept), *whole] for cell in self.selection.chosen(self.bank)]
        return replace(self, bank=bank, selection=Selection.of(self.selection.centres, chosen, bank))

    def store(self) -> Stored:
        arrays = {"feature_mean": self.standardise.mean, "feature_deviation": self.standardise.deviation}
        if self.selection:
            arrays |= {f"selection_{name}": array for name, array in asdict(self.selection).items()}
        return Stored({"front_end": asdict(self.standardise.front_end)}, arrays | self.bank.arrays())

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        arrays = stored.arrays
        front_end = parse(ClassicFrontEnd, stored.header["front_end"], "front_end")
        standardise = Standardiser(front_end, arrays["feature_mean"], arrays["feature_deviation"])
        require(standardise.deviation.min() > 0, "a feature's deviation is not positive")
        selection = None
        if "selection_centres" in arrays:
            members, first = as_int32(arrays["selection_members"]), as_int32(arrays["selection_first"])
            selection = Selection(as_float32(arrays["selection_centres"]), members, first)
        return cls(standardise, MixtureBank.from_arrays(arrays), selection)
