"""Opens any recording as a stream of mono blocks."""

import io
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from kae.arrays import Floats
from kae.audio.bytestream import ByteStream
from kae.audio.conditioner import Conditioner, check_format
from kae.audio.decoder import AudioDecoder, AudioInfo
from kae.audio.decoders import open_decoder
from kae.audio.downmix import Block, mono
from kae.audio.sources import Source, open_bytes
from kae.audio.tape import Tape
from kae.errors import KaeError
from kae.events import Timeline
from kae.files import replacing

_WARM_UP_SECONDS = 2  # read before a stretch, for the resampler and the downmix to settle


@dataclass(frozen=True, slots=True)
class AudioOptions:
    """Both count from 0."""

    channel: int | None = None  # None mixes the channels
    track: int | None = None  # None takes the one that is flagged as default


DEFAULT_OPTIONS = AudioOptions()


class AudioStream:
    """Iterate once for blocks of mono float32 samples at `rate`. Do not write to the blocks."""

    def __init__(self, stream: ByteStream, decoder: AudioDecoder, rate: int | None, channel: int | None) -> None:
        check_format(decoder.info.rate, decoder.info.channels, stream.name)
        self.name = stream.name
        self.live = stream.size is None
        self.info = decoder.info
        self.source_rate = decoder.info.rate
        self.rate = rate or decoder.info.rate
        self.duration = decoder.info.duration
        self.samples_read = 0
        self.listeners: list[Callable[[Floats], object]] = []  # each is shown every block
        self.source_listeners: list[Callable[[int, Floats], object]] = []  # and these every piece as it is decoded
        self._decoder = decoder
        self._channel = channel

    @property
    def position(self) -> float:
        """Seconds given so far. After the last block this is the true duration, whatever the header said."""
        return self.samples_read / self.rate

    @property
    def timeline(self) -> Timeline:
        """Of what has been read so far."""
        info, band = self.info, min(self.rate, self.info.rate) / 2
        return Timeline(self.position, info.frame_rate, info.timecode, info.time_reference, self._channel, band)

    def __iter__(self) -> Iterator[Floats]:
        return self.blocks(0)

    def blocks(self, start: int) -> Iterator[Floats]:
        """The blocks from `start` whole seconds on; a pipe can only start at 0."""
        return map(mono, self.parts(start))

    def parts(self, start: int = 0) -> Iterator[Block]:
        """As `blocks`, but several channels come with their parts."""
        self.samples_read = start * self.rate
        for block in self._conditioned(start):
            if len(samples := mono(block)):
                self.samples_read += len(samples)
                for listener in self.listeners:
                    listener(samples)
                yield block

    def _conditioned(self, start: int) -> Iterator[Block]:
        frames = 0
        for (rate, _), pieces in groupby(self._decoder.pieces(start), lambda piece: (piece[0], piece[1].shape[1])):
            conditioner = Conditioner(rate, self.rate, self._channel, self.name)
            for _, block in pieces:
                frames += len(block)
                for listener in self.source_listeners:
                    listener(rate, block)
                yield from conditioner.push(block)
            yield from conditioner.flush()
        if not (frames or start):
            raise KaeError(f"{self.name}: holds no audio samples")


@contextmanager
def open_audio(source: Source, rate: int | None, options: AudioOptions = DEFAULT_OPTIONS) -> Iterator[AudioStream]:
    """Open a file, or "-" for standard input. With `rate` None, the recording keeps its own."""
    with open_bytes(source) as stream, ExitStack() as cleanup:
        yield AudioStream(stream, open_decoder(stream, options.track, cleanup), rate, options.channel)


def probe(source: Source, options: AudioOptions = DEFAULT_OPTIONS) -> AudioInfo:
    with open_audio(source, None, options) as audio:
        return audio.info


def read_audio(
    source: Source,
    rate: int | None,
    start: float = 0.0,
    end: float | None = None,
    options: AudioOptions = DEFAULT_OPTIONS,
) -> Floats:
    """Read a recording into memory, or as much of the stretch from `start` to `end` seconds as it has."""
    with open_audio(source, rate, options) as audio:
        begin = 0 if audio.live else max(0, int(start) - _WARM_UP_SECONDS)
        tape = Tape(audio.blocks(begin), begin * audio.rate)
        tape.skip(round(start * audio.rate))
        return np.concatenate(
            [np.zeros(0, np.float32), *tape.play(math.inf if end is None else round(end * audio.rate))]
        )


def write_audio(path: Path, samples: Floats, rate: int) -> None:
    """Write in the format that the extension names; WAV and FLAC get 16 bits. Samples beyond -1..1 are clipped."""
    import soundfile

    # Encoded in memory, because libsndfile does not say why a write failed.
    encoded = io.BytesIO()
    soundfile.write(encoded, np.clip(samples, -1, 1), rate, format=path.suffix[1:])
    with replacing(path) as draft:
        draft.write_bytes(encoded.getbuffer())
