"""What the decoders have in common."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol

from kae.arrays import Floats

BLOCK_SAMPLES = 1 << 18  # over all channels; small enough to stay in the cache from reading to mixing

# A sample rate, and samples as [frame, channel] in the decoder's own number type.
Piece = tuple[int, Floats]


@dataclass(frozen=True, slots=True)
class AudioInfo:
    """What a recording says about itself before it is decoded."""

    rate: int
    channels: int
    duration: float | None  # None where unknown, as on a pipe
    frame_rate: Fraction | None = None  # of the video, if there is one
    timecode: str | None = None  # of the video's first frame
    time_reference: float | None = None  # seconds from midnight to the first sample, as a BWF file states them


class Decoder(Protocol):
    info: AudioInfo

    def pieces(self, start: int) -> Iterator[Piece]:
        """Decode once, from `start` whole seconds on. Only a file can start later than 0."""


def without_first(seconds: float, pieces: Iterable[Piece]) -> Iterator[Piece]:
    for rate, block in pieces:
        unwanted = min(len(block), max(0, round(seconds * rate)))
        seconds -= unwanted / rate
        yield rate, block[unwanted:]
