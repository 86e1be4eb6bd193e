"""A perceptron as a scorer for the search."""

from dataclasses import asdict, dataclass
from typing import ClassVar

import numpy as np

from kae.arrays import Floats, as_float32
from kae.mlp.front_end import COLUMNS, PooledFrontEnd
from kae.mlp.perceptron import Perceptron
from kae.net.sample import InnerSample
from kae.settings import parse, require
from kae.storage import Stored

BLOCK_FRAMES = 4096  # expanded at a time, so that they stay in the cache


@dataclass(frozen=True, eq=False)
class MlpScorer:
    """One column per HMM state: its log posterior, shifted by `offsets`."""

    kind: ClassVar[str] = "mlp"

    front_end: PooledFrontEnd
    perceptron: Perceptron
    offsets: Floats
    sample: InnerSample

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
    def columns(self) -> int:
        return self.perceptron.outputs

    def features(self, samples: Floats) -> Floats:
        return self.front_end.extract(samples)

    def scores(self, features: Floats) -> Floats:
        return self.inner_and_scores(features)[1]

    def inner_and_scores(self, features: Floats) -> tuple[Floats, Floats]:
        if not len(features):
            inner, scores = self.inner_and_scores(np.ones((1, COLUMNS), np.float32))
            return inner[:0], scores[:0]
        back, ahead = self.context
        blocks = []
        for start in range(0, len(features), BLOCK_FRAMES):
            first = max(0, start - back)
            inputs = self.front_end.expand(features[first : start + BLOCK_FRAMES + ahead])
            blocks.append(self.perceptron.run(inputs[start - first :][:BLOCK_FRAMES]))
        inner, log_posteriors = map(np.concatenate, zip(*blocks, strict=True))
        return inner, log_posteriors + self.offsets

    def store(self) -> Stored:
        arrays = {"offsets": self.offsets} | self.perceptron.arrays("layer") | self.sample.arrays()
        return Stored({"front_end": asdict(self.front_end)}, arrays, {})

    @classmethod
    def restore(cls, stored: Stored) -> "MlpScorer":
        front_end, arrays = parse(PooledFrontEnd, stored.header["front_end"], "front_end"), stored.arrays
        perceptron, sample = Perceptron.from_arrays(arrays, "layer"), InnerSample.from_arrays(arrays)
        scorer = cls(front_end, perceptron, as_float32(arrays["offsets"]), sample)
        inner, scores = scorer.inner_and_scores(np.ones((1, COLUMNS), np.float32))
        require(scores.shape == (1, scorer.columns), "its offsets do not fit its perceptron")
        require(sample.fits(inner.shape[1]), "its sample of inner features does not fit its perceptron")
        return scorer
