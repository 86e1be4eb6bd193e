"""A copy of a network that knows speech, for a model whose own training data had none."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import soxr

from kae.arrays import Floats, as_float32
from kae.features.spectrum import Framing
from kae.mlp.perceptron import log_sum_exp
from kae.settings import require
from kae.storage import Stored

if TYPE_CHECKING:
    from kae.net.scorer import NetScorer

SPEECH = "speech"
STEEPNESS = 2.0


@dataclass(frozen=True, eq=False)
class SpeechDetector:
    """It hears the audio a little faster or slower, such that each row of the network spans `period` whole frames."""

    network: "NetScorer"
    framing: Framing

    @classmethod
    def of(cls, network: "NetScorer", framing: Framing) -> "SpeechDetector":
        """Leaves behind the network's sample of inner features, which is half of its size."""
        stored, sample = network.store(), network.sample
        empty = replace(sample, codes=sample.codes[:0], sounds=sample.sounds[:0], kinds=sample.kinds[:0])
        return cls(network.restore(replace(stored, arrays={**stored.arrays, **empty.arrays()})), framing)

    @property
    def period(self) -> int:
        return max(1, round(self.network.hop / self.network.rate * self.framing.rate / self.framing.hop))

    @property
    def context(self) -> tuple[int, int]:
        back, ahead = ((rows + 2) * self.period for rows in self.network.context)
        return back, ahead

    def log_odds(self, samples: Floats) -> Floats:
        """Of speech, for each frame."""
        row = self.period * self.framing.hop
        heard = soxr.resample(np.pad(samples, (0, -len(samples) % row)), row, self.network.hop)
        (posteriors,) = self.network.outputs(self.network.features(heard), "sounds")
        column = self.network.sounds.index(SPEECH)
        odds = posteriors[:, column] - log_sum_exp(np.delete(posteriors, column, 1))[:, 0]
        return np.repeat(odds, self.period)[: self.framing.count(len(samples))]

    def beside(self, extract: Callable[[Floats], Floats], samples: Floats) -> Floats:
        """Other features, with the log odds as a last column."""
        return np.column_stack([extract(samples), self.log_odds(samples)])


@dataclass(frozen=True, eq=False)
class SpeechGuard:
    detector: SpeechDetector
    limits: Floats  # by effect column: the log odds of speech beyond which it cannot beat the background

    def apply(self, scores: Floats, log_odds: Floats) -> None:
        effects, backgrounds = np.split(scores, [len(self.limits)], axis=1)
        ceilings = backgrounds.max(1, keepdims=True) + STEEPNESS * (self.limits - log_odds[:, None])
        np.minimum(effects, ceilings, out=effects)

    def store(self) -> Stored:
        stored = self.detector.network.store()
        return replace(stored, arrays={**stored.arrays, "limits": self.limits})

    @classmethod
    def restore(cls, stored: Stored, framing: Framing) -> "SpeechGuard":
        from kae.net.scorer import NetScorer

        network = NetScorer.restore(stored)
        require(SPEECH in network.sounds, "its speech detector does not know speech")
        return cls(SpeechDetector(network, framing), as_float32(stored.arrays["limits"]))
