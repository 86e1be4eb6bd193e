"""The network as a scorer for the search."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from kae.arrays import Floats, as_float32
from kae.encoders import Encoding
from kae.encoders.network import Network
from kae.scorers.base import EncoderScorer
from kae.scorers.sample import EmbeddingSample
from kae.settings import require
from kae.storage import Stored


@dataclass(frozen=True, eq=False)
class NetScorer(EncoderScorer):
    """One column per sound: its log odds or, in a network of exclusive sounds, its log posterior less its log prior."""

    kind = "net"

    encoder: Network
    log_priors: Floats
    sample: EmbeddingSample
    weights: Mapping[str, Floats]  # in floats, for a later training to start from; release 0.1.0 kept none

    def __post_init__(self) -> None:
        require(self.log_priors.shape == (self.columns,), "its priors do not fit its sounds")
        require(self.sample.fits(self.encoder.width), "its sample of embeddings does not fit its network")

    @property
    def columns(self) -> int:
        return len(self.encoder.sounds)

    @property
    def kinds(self) -> tuple[str, ...]:
        return self.encoder.kinds

    def outputs(self, features: Floats, *names: str) -> list[Floats]:
        return self.encoder.outputs(features, *names)

    def scores(self, features: Floats) -> Floats:
        return self.outputs(features, "sounds")[0] - self.log_priors  # without the work of the embeddings

    def scores_from(self, encoding: Encoding) -> Floats:
        return encoding.scores - self.log_priors

    def store(self) -> Stored:
        own = Stored(arrays={"log_priors": self.log_priors} | self.sample.arrays())
        return self.encoder.store() | own | Stored.nesting({}, {"weights": Stored(arrays=self.weights)})

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        log_priors, sample = as_float32(stored.arrays["log_priors"]), EmbeddingSample.from_arrays(stored.arrays)
        return cls(Network.restore(stored), log_priors, sample, stored.part("weights").arrays)
