"""All that is asked of an encoder."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kae.arrays import Floats, log_sum_exp
from kae.features.front_end import FrontEnd
from kae.settings import require
from kae.spans.frames import Timing
from kae.storage import Stored


class Encoding(NamedTuple):
    """Each part is [row, column]."""

    features: Floats
    embeddings: Floats  # never negative
    scores: Floats  # of the classes that it was trained on: log posteriors or, where they may overlap, log odds

    @classmethod
    def of_activations(cls, features: Floats, activations: Floats, scores: Floats) -> Encoding:
        """Activations are mostly small, and their roots are spread more evenly."""
        return cls(features, np.sqrt(activations), scores)


class Encoder(ABC):
    """It keeps no state, so threads may share it."""

    front_end: FrontEnd
    sounds: Sequence[str]  # the names of the columns of `scores`, if they have any
    overlapping: bool = False  # whether each of those has a probability of its own

    @property
    def timing(self) -> Timing:
        return self.front_end.timing

    def encode(self, samples: Floats) -> Encoding:
        return self.encode_features(self.front_end.extract(samples))

    def log_odds(self, encoding: Encoding, sound: str) -> Floats:
        """As [row, 1]."""
        column = self.sounds.index(sound)
        others = 0 if self.overlapping else log_sum_exp(np.delete(encoding.scores, column, 1))
        return encoding.scores[:, [column]] - others

    @abstractmethod
    def encode_features(self, features: Floats) -> Encoding: ...

    @abstractmethod
    def row_powers(self, features: Floats) -> Floats:
        """The mean square of the audio in each row."""

    @abstractmethod
    def store(self) -> Stored: ...

    @cached_property
    def width(self) -> int:
        """Of an embedding."""
        return int(self.encode(np.zeros(1, np.float32)).embeddings.shape[1])

    @property
    def search_weights(self) -> Floats:
        """How much each column of an embedding counts in a search by example."""
        return np.ones(self.width, np.float32)

    @cached_property
    def digest(self) -> str:
        """Whatever is trained on the embeddings records this."""
        return self.store().digest

    def check_trained_on(self, digest: str, part: str) -> None:
        require(digest == self.digest, f"{part} was trained on another encoder ({digest}, not {self.digest})")
