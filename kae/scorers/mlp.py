"""A perceptron as a scorer for the search."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kae.arrays import Floats, Ints, as_float32, as_int32, log_sum_exp
from kae.encoders import Encoding
from kae.encoders.perceptron import PerceptronEncoder
from kae.encoders.pretrained import Pretrained
from kae.scorers.base import EncoderScorer
from kae.scorers.sample import EmbeddingSample
from kae.settings import parse, require
from kae.storage import Stored

SPEECH_STEEPNESS = 2.0


@dataclass(frozen=True, eq=False)
class MlpScorer(EncoderScorer):
    """One column per HMM state: its log posterior, shifted by `offsets`.

    An unfamiliar effect spreads its posterior over several, and would lose to the background although it is plainly
    none. So how the effects share their total counts only by `trust`.

    Each lane has posteriors of its own. After the first, only its effects get columns: their log odds.
    """

    kind = "mlp"

    encoder: PerceptronEncoder
    offsets: Floats
    sample: EmbeddingSample
    lanes: Ints  # [lane, 2]: its outputs for effects, which come first, and its outputs in all
    trust: float
    speech_limits: Floats | None = None  # the log odds of speech beyond which a column cannot beat the background

    @property
    def columns(self) -> int:
        return int(self.lanes[0, 1] + self.lanes[1:, 0].sum())

    @property
    def pretrained(self) -> Pretrained | None:
        return self.encoder.front_end.pretrained

    def scores_from(self, encoding: Encoding) -> Floats:
        by_lane = np.split(encoding.scores, np.cumsum(self.lanes[:-1, 1]), axis=1)
        if len(by_lane) > 1:
            by_lane = [scores - log_sum_exp(scores) for scores in by_lane]
        columns, first_output, first_effect = list[Floats](), 0, 0
        for scores, (effect_count, count) in zip(by_lane, self.lanes, strict=True):
            scores = scores + self.offsets[first_output : first_output + count]
            effects, backgrounds = np.split(scores, [effect_count], axis=1)
            background = backgrounds.max(1, keepdims=True)
            effects += (1 - self.trust) * (log_sum_exp(effects) - effects)
            if self.speech_limits is not None:
                limits = self.speech_limits[first_effect : first_effect + effect_count]
                leads = SPEECH_STEEPNESS * (limits - encoding.features[:, -1:])
                np.minimum(effects, background + leads, out=effects)
            columns.append(effects - background if columns else scores)
            first_output, first_effect = first_output + count, first_effect + effect_count
        return np.hstack(columns)

    def store(self) -> Stored:
        limits = {} if self.speech_limits is None else {"speech_limits": self.speech_limits}
        arrays = {"offsets": self.offsets} | self.sample.arrays() | limits
        return self.encoder.store() | Stored({"lanes": self.lanes.tolist(), "trust": self.trust}, arrays)

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        header, arrays = stored.header, stored.arrays
        scorer = cls(
            PerceptronEncoder.restore(stored, max(1, len(header["lanes"]))),
            as_float32(arrays["offsets"]),
            EmbeddingSample.from_arrays(arrays),
            as_int32(parse(list[tuple[int, int]], header["lanes"], "its lanes")),
            header["trust"],
            arrays.get("speech_limits"),
        )
        effects, counts = scorer.lanes.T
        fits = ((effects > 0) & (effects < counts)).all() and counts.sum() == scorer.encoder.perceptron.outputs
        require(fits and 0 < scorer.trust <= 1, "its lanes or its trust are out of range")
        require(scorer.sample.fits(scorer.encoder.width), "its sample of embeddings does not fit its perceptron")
        return scorer
