"""A perceptron as a scorer for the search."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kae.arrays import Floats, as_float32, log_sum_exp
from kae.encoders import Encoding
from kae.encoders.perceptron import PerceptronEncoder
from kae.scorers.base import EncoderScorer
from kae.scorers.sample import EmbeddingSample
from kae.settings import require
from kae.storage import Stored

SPEECH_STEEPNESS = 2.0


@dataclass(frozen=True, eq=False)
class MlpScorer(EncoderScorer):
    """One column per HMM state: its log posterior, shifted by `offsets`.

    An unfamiliar effect spreads its posterior over several, and would lose to the background although it is plainly
    none. So how the effects share their total counts only by `trust`.
    """

    kind = "mlp"

    encoder: PerceptronEncoder
    offsets: Floats
    sample: EmbeddingSample
    effect_columns: int  # which come first
    trust: float
    speech_limits: Floats | None = None  # the log odds of speech beyond which a column cannot beat the background

    @property
    def columns(self) -> int:
        return self.encoder.perceptron.outputs

    def scores_from(self, encoding: Encoding) -> Floats:
        scores = encoding.log_posteriors + self.offsets
        effects, backgrounds = np.split(scores, [self.effect_columns], axis=1)
        effects += (1 - self.trust) * (log_sum_exp(effects) - effects)
        if self.speech_limits is not None:
            leads = SPEECH_STEEPNESS * (self.speech_limits - encoding.features[:, -1:])
            np.minimum(effects, backgrounds.max(1, keepdims=True) + leads, out=effects)
        return scores

    def store(self) -> Stored:
        limits = {} if self.speech_limits is None else {"speech_limits": self.speech_limits}
        arrays = {"offsets": self.offsets} | self.sample.arrays() | limits
        return self.encoder.store() | Stored({"effect_columns": self.effect_columns, "trust": self.trust}, arrays)

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        header, arrays = stored.header, stored.arrays
        scorer = cls(
            PerceptronEncoder.restore(stored),
            as_float32(arrays["offsets"]),
            EmbeddingSample.from_arrays(arrays),
            header["effect_columns"],
            header["trust"],
            arrays.get("speech_limits"),
        )
        in_range = 0 < scorer.effect_columns < scorer.columns and 0 < scorer.trust <= 1
        require(in_range, "its effect columns or its trust are out of range")
        require(scorer.sample.fits(scorer.encoder.width), "its sample of embeddings does not fit its perceptron")
        return scorer
