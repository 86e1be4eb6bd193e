"""A perceptron's own copy of a network, which has heard far more sources than the perceptron's data holds."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import soxr

from kae.arrays import Floats
from kae.features.spectrum import Framing
from kae.mlp.perceptron import log_sum_exp
from kae.model import load_model
from kae.settings import require
from kae.storage import Stored

if TYPE_CHECKING:
    from kae.net.scorer import NetScorer

SPEECH = "speech"


@dataclass(frozen=True, eq=False)
class Pretrained:
    """It hears the audio a little faster or slower, such that each row of the network spans `period` whole frames."""

    network: "NetScorer"
    framing: Framing

    @classmethod
    def shipped(cls, framing: Framing) -> "Pretrained":
        """Without the network's sample of inner features, which is over half of its size."""
        stored = load_model().scorer.store()
        rows = {name: stored.arrays[name][:0] for name in ("sample_codes", "sample_sounds", "sample_kinds")}
        return cls.restore(replace(stored, arrays={**stored.arrays, **rows}), framing)

    @classmethod
    def restore(cls, stored: Stored, framing: Framing) -> "Pretrained":
        from kae.net.scorer import NetScorer

        network = NetScorer.restore(stored)
        require(SPEECH in network.sounds, "its pretrained network does not know speech")
        return cls(network, framing)

    @property
    def period(self) -> int:
        return max(1, round(self.network.hop / self.network.rate * self.framing.rate / self.framing.hop))

    @property
    def context(self) -> tuple[int, int]:
        back, ahead = ((rows + 2) * self.period for rows in self.network.context)
        return back, ahead

    @property
    def columns(self) -> int:
        return len(self.network.sample.scale) + 1

    def extract(self, samples: Floats) -> Floats:
        """For each frame, the square roots of the inner features, and then the log odds of speech."""
        row = self.period * self.framing.hop
        heard = soxr.resample(np.pad(samples, (0, -len(samples) % row)), row, self.network.hop)
        inner, posteriors = self.network.outputs(self.network.features(heard), "inner", "sounds")
        column = self.network.sounds.index(SPEECH)
        odds = posteriors[:, [column]] - log_sum_exp(np.delete(posteriors, column, 1))
        return np.repeat(np.hstack([np.sqrt(inner), odds]), self.period, 0)[: self.framing.count(len(samples))]
