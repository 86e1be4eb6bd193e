"""What a video is made of."""

from typing import NamedTuple

from kae.audio import AudioOptions, Source
from kae.audio.stream import DEFAULT_OPTIONS


class Cut(NamedTuple):
    """A stretch of a recording, in seconds. The source is opened several times, so it cannot be a pipe."""

    source: Source
    onset: float
    offset: float
    options: AudioOptions = DEFAULT_OPTIONS
