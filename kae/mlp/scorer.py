"""A perceptron as a scorer for the search."""

from dataclasses import asdict, dataclass, replace
from typing import ClassVar

import numpy as np

from kae.arrays import Floats, as_float32
from kae.features.spectrum import Framing
from kae.mlp.front_end import PooledFrontEnd
from kae.mlp.perceptron import Perceptron, log_sum_exp
from kae.mlp.pretrained import Pretrained
from kae.net.sample import InnerSample
from kae.settings import parse, require
from kae.storage import Stored

BLOCK_FRAMES = 4096  # expanded at a time, so that they stay in the cache
SPEECH_STEEPNESS = 2.0


@dataclass(frozen=True, eq=False)
class MlpScorer:
    """One column per HMM state: its log posterior, shifted by `offsets`.

    An unfamiliar effect spreads its posterior over several, and would lose to the background although it is plainly
    none. So how the effects share their total counts only by `trust`.
    """

    kind: ClassVar[str] = "mlp"

    front_end: PooledFrontEnd
    perceptron: Perceptron
    offsets: Floats
    sample: InnerSample
    effect_columns: int  # which come first
    trust: float
    speech_limits: Floats | None = None  # the log odds of speech beyond which a column cannot beat the background

    @property
    def rate(self) -> int:
        return self.front_end.framing.rate

    @property
    def hop(self) -> int:
        return self.front_end.framing.hop

    @property
    def context(self) -> tuple[int, int]:
        return self.front_end.context

    @property
    def period(self) -> int:
        return self.front_end.period

    @property
    def columns(self) -> int:
        return self.perceptron.outputs

    def features(self, samples: Floats) -> Floats:
        return self.front_end.extract(samples)

    def scores(self, features: Floats) -> Floats:
        return self.inner_and_scores(features)[1]

    def inner_and_scores(self, features: Floats) -> tuple[Floats, Floats]:
        if not len(features):
            inner, scores = self.inner_and_scores(self.front_end.any_frame)
            return inner[:0], scores[:0]
        reach, blocks = self.front_end.reach + 1, []
        for start in range(0, len(features), BLOCK_FRAMES):
            first = max(0, start - reach)
            inputs = self.front_end.expand(features[first : start + BLOCK_FRAMES + reach])
            blocks.append(self.perceptron.run(inputs[start - first :][:BLOCK_FRAMES]))
        inner, log_posteriors = map(np.concatenate, zip(*blocks, strict=True))
        scores = log_posteriors + self.offsets
        effects, backgrounds = np.split(scores, [self.effect_columns], axis=1)
        effects += (1 - self.trust) * (log_sum_exp(effects) - effects)
        if self.speech_limits is not None:
            leads = SPEECH_STEEPNESS * (self.speech_limits - features[:, -1:])
            np.minimum(effects, backgrounds.max(1, keepdims=True) + leads, out=effects)
        return inner, scores

    def store(self) -> Stored:
        front_end = self.front_end
        header = {"framing": asdict(front_end.framing), "octaves": front_end.octaves}
        parts = {"pretrained": front_end.pretrained.network.store()} if front_end.pretrained else {}
        whole = Stored.nesting(header | {"effect_columns": self.effect_columns, "trust": self.trust}, parts)
        arrays = {"offsets": self.offsets, **self.perceptron.arrays("layer"), **self.sample.arrays(), **whole.arrays}
        limits = {} if self.speech_limits is None else {"speech_limits": self.speech_limits}
        return replace(whole, arrays=arrays | limits)

    @classmethod
    def restore(cls, stored: Stored) -> "MlpScorer":
        header, arrays = stored.header, stored.arrays
        framing = parse(Framing, header["framing"], "framing")
        pretrained = Pretrained.restore(stored.part("pretrained"), framing) if "pretrained" in header else None
        scorer = cls(
            PooledFrontEnd(framing, header["octaves"], pretrained),
            Perceptron.from_arrays(arrays, "layer"),
            as_float32(arrays["offsets"]),
            InnerSample.from_arrays(arrays),
            header["effect_columns"],
            header["trust"],
            arrays.get("speech_limits"),
        )
        in_range = 0 < scorer.effect_columns < scorer.columns and 0 < scorer.trust <= 1
        require(in_range, "its effect columns or its trust are out of range")
        inner, scores = scorer.inner_and_scores(scorer.front_end.any_frame)
        require(scores.shape == (1, scorer.columns), "its offsets do not fit its perceptron")
        require(scorer.sample.fits(inner.shape[1]), "its sample of inner features does not fit its perceptron")
        return scorer
