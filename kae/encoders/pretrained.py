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

    @classmethod
    def beside(cls, encoder: Encoder, frames: Timing) -> Pretrained:
        return cls(encoder, Framing(frames.rate, 4 * frames.hop, frames.hop))

    @property
    def frames_per_row(self) -> int:
        return max(1, to_frames(self.encoder.timing.hop_seconds, self.framing.hop / self.framing.rate))

    @property
    def timing(self) -> Timing:
        (*_, (before, after), period), frames = self.encoder.timing, self.frames_per_row
        return Timing(
            self.framing.rate, self.framing.hop, ((before + 2) * frames, (after + 2) * frames), period * frames
        )

    def extract(self, samples: Floats) -> Floats:
        """For each frame, the embedding, and then the log odds of speech."""
        import soxr

        row = self.frames_per_row * self.framing.hop
        # In single precision its rounding depends on where the audio is cut, and an 8-bit network magnifies that.
        padded = np.pad(samples, (0, -len(samples) % row))
        stretched = soxr.resample(padded, row, self.encoder.timing.hop, "VHQ")
        encoding = self.encoder.encode(stretched)
        odds = self.encoder.log_odds(encoding, SPEECH)
        frames = np.repeat(np.hstack([encoding.embeddings, odds]), self.frames_per_row, 0)
        return frames[: self.framing.count(len(samples))]
