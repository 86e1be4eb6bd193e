"""A perceptron's own copy of an encoder, which has heard far more sources than the perceptron's data holds."""

from dataclasses import dataclass

import numpy as np

from kae.arrays import Floats
from kae.encoders.base import Encoder
from kae.features.spectrum import Framing
from kae.settings import require
from kae.spans.frames import Timing, to_frames

SPEECH = "speech"


@dataclass(frozen=True, eq=False)
class Pretrained:
    """It hears the audio a little faster or slower, such that each row of the encoder spans whole frames."""

    encoder: Encoder
    framing: Framing

    def __post_init__(self) -> None:
        require(SPEECH in self.encoder.sounds, "its pretrained encoder does not know speech")

    @property
    def timing(self) -> Timing:
        rate, hop, rows = self.framing.rate, self.framing.hop, self.encoder.timing
        period = max(1, to_frames(rows.hop_seconds, hop / rate))
        return Timing(rate, hop, ((rows.context[0] + 2) * period, (rows.context[1] + 2) * period), period)

    def extract(self, samples: Floats) -> Floats:
        """For each frame, the embedding, and then the log odds of speech."""
        import soxr

        period = self.timing.period
        row = period * self.framing.hop
        stretched = soxr.resample(np.pad(samples, (0, -len(samples) % row)), row, self.encoder.timing.hop)
        encoding = self.encoder.encode(stretched)
        odds = self.encoder.log_odds(encoding, SPEECH)
        return np.repeat(np.hstack([encoding.embeddings, odds]), period, 0)[: self.framing.count(len(samples))]
