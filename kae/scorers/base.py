"""All that the rest of kae asks of an acoustic model."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

from kae.arrays import Floats
from kae.encoders import Encoder, Encoding
from kae.encoders.pretrained import Pretrained
from kae.scorers.sample import EmbeddingSample
from kae.spans.frames import Timing
from kae.storage import Stored


class Scorer(ABC):
    """Turns samples into frames of log scores. It keeps no state and takes its input for a whole recording.

    Since a frame depends only on the context that `timing` states, callers may score overlapping windows, in any order
    and on any thread, and get the scores of the whole.
    """

    kind: ClassVar[str]  # its name in a stored model
    by_kind: ClassVar[dict[str, type[Scorer]]] = {}

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            cls.by_kind[cls.kind] = cls

    @property
    @abstractmethod
    def timing(self) -> Timing: ...

    @property
    @abstractmethod
    def columns(self) -> int: ...

    @abstractmethod
    def features(self, samples: Floats) -> Floats: ...

    @abstractmethod
    def scores(self, features: Floats) -> Floats:
        """As [frame, column]."""

    @abstractmethod
    def store(self) -> Stored: ...

    @classmethod
    @abstractmethod
    def restore(cls, stored: Stored) -> Self:
        """It raises ValueError, KeyError or the like if the parts do not fit."""

    @property
    def rate(self) -> int:
        return self.timing.rate

    @property
    def gaussians(self) -> int:
        return 0

    @property
    def pretrained(self) -> Pretrained | None:
        """The encoder whose output is the last of its features, if there is one."""
        return None

    def exact(self) -> Self:
        """The same scorer without its shortcuts."""
        return self

    def kaldi_files(self) -> dict[str, str]:
        """The texts from which Kaldi can compute the same scores, by file name."""
        return {}


class EncoderScorer(Scorer):
    """One whose scores come from an encoder, so that heads for further sounds can be trained on its embeddings."""

    encoder: Encoder
    sample: EmbeddingSample

    @property
    def timing(self) -> Timing:
        return self.encoder.timing

    def features(self, samples: Floats) -> Floats:
        return self.encoder.front_end.extract(samples)

    def scores(self, features: Floats) -> Floats:
        return self.scores_from(self.encoder.encode_features(features))

    @abstractmethod
    def scores_from(self, encoding: Encoding) -> Floats: ...
