"""A perceptron as a scorer for the search."""

from dataclasses import asdict, dataclass, replace
from typing import ClassVar

import numpy as np

from kae.arrays import Floats, as_float32
from kae.mlp.front_end import COLUMNS, PooledFrontEnd
from kae.mlp.perceptron import Perceptron, log_sum_exp
from kae.mlp.speech import SpeechGuard
from kae.net.sample import InnerSample
from kae.settings import parse, require
from kae.storage import Stored

BLOCK_FRAMES = 4096  # expanded at a time, so that they stay in the cache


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
    guard: SpeechGuard | None = None

    @property
    def rate(self) -> int:
        return self.front_end.framing.rate

    @property
    def hop(self) -> int:
        return self.front_end.framing.hop

    @property
    def context(self) -> tuple[int, int]:
        back, ahead = self.front_end.context
        further = self.guard.detector.context if self.guard else (0, 0)
        return max(back, further[0]), max(ahead, further[1])

    @property
    def period(self) -> int:
        return self.guard.detector.period if self.guard else 1

    @property
    def columns(self) -> int:
        return self.perceptron.outputs

    def features(self, samples: Floats) -> Floats:
        extract = self.front_end.extract
        return self.guard.detector.beside(extract, samples) if self.guard else extract(samples)

    def scores(self, features: Floats) -> Floats:
        return self.inner_and_scores(features)[1]

    def inner_and_scores(self, features: Floats) -> tuple[Floats, Floats]:
        if not len(features):
            inner, scores = self.inner_and_scores(np.ones((1, COLUMNS), np.float32))
            return inner[:0], scores[:0]
        back, ahead = self.front_end.context
        blocks = []
        for start in range(0, len(features), BLOCK_FRAMES):
            first = max(0, start - back)
            inputs = self.front_end.expand(features[first : start + BLOCK_FRAMES + ahead, :COLUMNS])
            blocks.append(self.perceptron.run(inputs[start - first :][:BLOCK_FRAMES]))
        inner, log_posteriors = map(np.concatenate, zip(*blocks, strict=True))
        scores = log_posteriors + self.offsets
        effects = scores[:, : self.effect_columns]
        effects += (1 - self.trust) * (log_sum_exp(effects) - effects)
        if self.guard:
            self.guard.apply(scores, features[:, -1])
        return inner, scores

    def store(self) -> Stored:
        arrays = {"offsets": self.offsets} | self.perceptron.arrays("layer") | self.sample.arrays()
        header = {"front_end": asdict(self.front_end), "effect_columns": self.effect_columns, "trust": self.trust}
        whole = Stored.nesting(header, {"guard": self.guard.store()} if self.guard else {})
        return replace(whole, arrays={**whole.arrays, **arrays})

    @classmethod
    def restore(cls, stored: Stored) -> "MlpScorer":
        front_end, arrays = parse(PooledFrontEnd, stored.header["front_end"], "front_end"), stored.arrays
        perceptron, sample = Perceptron.from_arrays(arrays, "layer"), InnerSample.from_arrays(arrays)
        effect_columns, trust = stored.header["effect_columns"], stored.header["trust"]
        require(
            0 < effect_columns < perceptron.outputs and 0 < trust <= 1, "its effect columns or trust are out of range"
        )
        guard = SpeechGuard.restore(stored.part("guard"), front_end.framing) if "guard" in stored.header else None
        scorer = cls(front_end, perceptron, as_float32(arrays["offsets"]), sample, effect_columns, trust, guard)
        inner, scores = scorer.inner_and_scores(np.ones((1, COLUMNS), np.float32))
        require(scores.shape == (1, scorer.columns), "its offsets do not fit its perceptron")
        require(sample.fits(inner.shape[1]), "its sample of inner features does not fit its perceptron")
        return scorer
