"""A frozen scorer, with a small head on its encoder for each sound that was added to it."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from kae.arrays import Bools, Floats, Ints, as_float32, as_int32
from kae.encoders import Encoding
from kae.encoders.perceptron import Perceptron
from kae.encoders.pretrained import Pretrained
from kae.scorers.base import EncoderScorer, Scorer
from kae.scorers.sample import EmbeddingSample
from kae.settings import require
from kae.spans.frames import Timing
from kae.storage import Stored

MOST_LOG_ODDS = 8.0  # so that no single frame decides


@dataclass(frozen=True, eq=False)
class Head:
    trained_on: str  # the digest of its encoder
    perceptron: Perceptron  # from an embedding to (anything else, the sound)
    margin: float  # taken off its log odds
    weight: float  # of its log odds, against the scores of the base
    sample: EmbeddingSample  # of the sound, for those that are added after it
    lane: int
    vetoes: bool  # whether it also holds down the further lanes, as a background does

    def advantage(self, embeddings: Floats) -> Floats:
        return self.weight * np.clip(self.perceptron.log_odds(embeddings) - self.margin, -MOST_LOG_ODDS, MOST_LOG_ODDS)


@dataclass(frozen=True, eq=False)
class ExtendedScorer(Scorer):
    """The kept columns of the base, then one per head: the best score before it in its lane, plus its advantage."""

    kind = "extended"

    base: EncoderScorer
    kept: Ints
    biases: Floats  # that the search adds to the base's columns
    lanes: Ints  # of the base's columns
    heads: tuple[Head, ...] = ()

    def __post_init__(self) -> None:
        for head in self.heads:
            self.base.encoder.check_trained_on(head.trained_on, "an added sound")
            require(head.sample.fits(self.base.encoder.width), "an added sound does not fit its base")

    @property
    def timing(self) -> Timing:
        return self.base.timing

    @property
    def columns(self) -> int:
        return len(self.kept) + len(self.heads)

    @property
    def pretrained(self) -> Pretrained | None:
        return self.base.pretrained

    def features(self, samples: Floats) -> Floats:
        return self.base.features(samples)

    def scores(self, features: Floats) -> Floats:
        return self.scores_from(self.base.encoder.encode_features(features))

    def scores_from(self, encoding: Encoding) -> Floats:
        scores = np.empty((len(encoding.scores), self.columns), np.float32)
        scores[:, : len(self.kept)], embeddings = self.base.scores_from(encoding)[:, self.kept], encoding.embeddings
        lanes = np.array([*self.lanes[self.kept], *(head.lane for head in self.heads)])
        biases = np.pad(self.biases[self.kept], (0, len(self.heads)))
        for column, head in enumerate(self.heads, len(self.kept)):
            rivals, advantage = np.flatnonzero(lanes[:column] == head.lane), head.advantage(embeddings)
            rest = 0 if head.lane else -np.inf
            scores[:, column] = (scores[:, rivals] + biases[rivals]).max(1, initial=rest) + advantage
            if head.vetoes:
                cells = np.ix_(advantage > 0, lanes[:column] > 0)
                scores[cells] = np.minimum(scores[cells], -advantage[advantage > 0, None] - biases[cells[1]])
        return scores

    def only(self, columns: Bools) -> Self:
        of_base, of_heads = np.split(columns, [len(self.kept)])
        return replace(self, kept=self.kept[of_base], heads=tuple(compress(self.heads, of_heads)))

    def store(self) -> Stored:
        parts = {
            "base": self.base.store(),
            "own": Stored(arrays={"kept": self.kept, "biases": self.biases, "lanes": self.lanes}),
        }
        for index, head in enumerate(self.heads):
            header = {"trained_on": head.trained_on, "margin": head.margin, "weight": head.weight}
            header |= {"lane": head.lane, "vetoes": head.vetoes}
            parts[f"head{index}"] = Stored(header, head.perceptron.arrays() | head.sample.arrays())
        return Stored.nesting({"base_kind": self.base.kind, "heads": len(self.heads)}, parts)

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        base, own = cls.by_kind[stored.header["base_kind"]].restore(stored.part("base")), stored.part("own").arrays
        if not isinstance(base, EncoderScorer):
            raise ValueError("its base has no encoder")
        heads = tuple(
            Head(
                part.header["trained_on"] or base.encoder.digest,
                Perceptron.from_arrays(part.arrays),
                float(part.header["margin"]),
                float(part.header["weight"]),
                EmbeddingSample.from_arrays(part.arrays),
                int(part.header["lane"]),
                bool(part.header["vetoes"]),
            )
            for part in (stored.part(f"head{index}") for index in range(stored.header["heads"]))
        )
        return cls(base, as_int32(own["kept"]), as_float32(own["biases"]), as_int32(own["lanes"]), heads)
