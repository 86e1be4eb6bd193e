"""YAMNet, alone or joined with the network, as a scorer for the search."""

from dataclasses import dataclass
from typing import Self

from kae.arrays import Floats
from kae.encoders import Encoding
from kae.encoders.yamnet.encoder import Yamnet
from kae.scorers.base import EncoderScorer
from kae.scorers.sample import EmbeddingSample
from kae.settings import require
from kae.storage import Stored


@dataclass(frozen=True, eq=False)
class YamnetScorer(EncoderScorer):
    """One column per sound: its log odds."""

    kind = "yamnet"

    encoder: Yamnet
    sample: EmbeddingSample

    @property
    def columns(self) -> int:
        return len(self.encoder.sounds)

    def scores_from(self, encoding: Encoding) -> Floats:
        return encoding.scores

    def store(self) -> Stored:
        return self.encoder.store() | Stored(arrays=self.sample.arrays())

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        scorer = cls(Yamnet.restore(stored), EmbeddingSample.from_arrays(stored.arrays))
        require(scorer.sample.fits(scorer.encoder.width), "its sample of embeddings does not fit its encoder")
        return scorer
