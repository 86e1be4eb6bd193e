"""What the decoders have in common."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, Protocol

import numpy as np

from kae.arrays import Floats
from kae.errors import KaeError

BLOCK_SAMPLES = 1 << 18  # over all channels; small enough to stay in the cache from reading to mixing

# A sample rate, and samples as [frame, channel] in the decoder's own number type.
Piece = tuple[int, Floats]
# The kinds of WAV sample, by libsndfile's names.
Depth = Literal["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"]


@dataclass(frozen=True, slots=True)
class AudioInfo:
    """What a recording says about itself before it is decoded."""

    rate: int
    channels: int
    duration: float | None  # None where unknown, as on a pipe
    frame_rate: Fraction | None = None  # of the video, if there is one
    timecode: str | None = None  # of the video's first frame
    time_reference: float | None = None  # seconds from midnight to the first sample, as a BWF file states them
    depth: Depth = "FLOAT"  # what holds its samples without loss; lossy codecs give floats, which may pass full scale
    tracks: int = 1  # of audio, in the whole file


class AudioDecoder(Protocol):
    info: AudioInfo

    def pieces(self, start: int) -> Iterator[Piece]:
        """Decode once, from `start` whole seconds on. Only a file can start later than 0."""


def silence(frames: int, channels: int, number_type: np.dtype) -> np.ndarray:
    return np.full((frames, channels), 128 if number_type == np.uint8 else 0, number_type)


def lost_times(name: str, seconds: float | None = None) -> KaeError:
    place = "" if seconds is None else f" at {seconds:.2f} s"
    return KaeError(
        f"{name}: damaged{place}, and the times of the audio after that cannot be known; "
        "to do without them, convert the file with ffmpeg"
    )


def without_first(seconds: float, pieces: Iterable[Piece]) -> Iterator[Piece]:
    for rate, block in pieces:
        unwanted = min(len(block), max(0, round(seconds * rate)))
        seconds -= unwanted / rate
        yield rate, block[unwanted:]
