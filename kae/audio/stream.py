"""Opens any recording as a stream of mono blocks."""

import io
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from copy import copy
from dataclasses import dataclass, replace
from itertools import groupby
from numbers import Integral
from pathlib import Path

import numpy as np

from kae.arrays import Floats
from kae.audio.ahead import decoded_ahead
from kae.audio.bytestream import ByteStream
from kae.audio.clock import Clock, clock_of
from kae.audio.conditioner import Conditioner, check_format
from kae.audio.decoder import AudioDecoder, AudioInfo, Piece
from kae.audio.decoders import open_decoder
from kae.audio.downmix import Block, mono
from kae.audio.sources import Source, open_bytes
from kae.audio.tape import Tape
from kae.audio.wav import open_raw, raw_layout
from kae.errors import KaeError, UsageError
from kae.events import Timeline
from kae.files import replacing

_WARM_UP_SECONDS = 2  # read before a stretch, for the resampler and the downmix to settle
_LONG_SECONDS = 60  # from which a thread for decoding pays


@dataclass(frozen=True, slots=True)
class AudioOptions:
    """Channels and tracks count from 0."""

    channel: int | None = None  # None mixes the channels
    track: int | None = None  # None takes the one that is flagged as default
    raw: str | None = None  # the format of bare samples, such as "s16le,16000,1"
    clock: bool = False  # whether the timeline is to have the date and time

    def __post_init__(self) -> None:
        if not all(number is None or isinstance(number, Integral) for number in (self.channel, self.track)):
            raise UsageError("a channel or a track is one number here; `kae.detect_files` takes several")
        if self.raw is not None:
            raw_layout(self.raw)


DEFAULT_OPTIONS = AudioOptions()


class AudioStream:
    """Iterate once for blocks of mono float32 samples at `rate`. Do not write to the blocks."""

    def __init__(self, stream: ByteStream, decoder: AudioDecoder, rate: int | None, options: AudioOptions) -> None:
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
        self._decoder, self._threads = decoder, ExitStack()
        self.options = options
        self._clock = clock_of(stream, decoder.info.rate) if options.clock else Clock()

    def close(self) -> None:
        """Stop decoding ahead."""
        self._threads.close()

    @property
    def position(self) -> float:
        """Seconds given so far. After the last block this is the true duration, whatever the header said."""
        return self.samples_read / self.rate

    @property
    def timeline(self) -> Timeline:
        """Of what has been read so far."""
        info, options, band = self.info, self.options, min(self.rate, self.info.rate) / 2
        picture = info.frame_rate, info.timecode, info.time_reference
        dating = self._clock.start, self._clock.expansion
        return Timeline(self.position, *picture, options.channel, band, options.track, *dating)

    def pieces(self, start: int = 0, threads: int = 1) -> Iterator[Piece]:
        """The samples as they are decoded."""
        seconds, pieces = float(start), self._decoder.pieces(start)
        if threads > 1 and not self.live and (self.duration or 0) > _LONG_SECONDS:
            pieces = decoded_ahead(pieces, self._threads)
        for rate, block in pieces:
            seconds += len(block) / rate
            self._clock.reach(seconds)
            for listener in self.source_listeners:
                listener(rate, block)
            yield rate, block

    def branch(self, channel: int, decoder: AudioDecoder) -> AudioStream:
        """One channel of this recording, for which `decoder` passes on its `pieces`."""
        branch = copy(self)
        branch._decoder, branch.options = decoder, replace(self.options, channel=channel)
        branch.listeners, branch.source_listeners = [], []
        return branch

    def __iter__(self) -> Iterator[Floats]:
        return self.blocks(0)

    def blocks(self, start: int) -> Iterator[Floats]:
        """The blocks from `start` whole seconds on; a pipe can only start at 0."""
        return map(mono, self.parts(start))

    def stretch(self, start: float, end: float | None) -> Iterator[Floats]:
        """The blocks from `start` to `end` seconds, as far as there are any."""
        begin = 0 if self.live else max(0, int(start) - _WARM_UP_SECONDS)
        tape = Tape(self.blocks(begin), begin * self.rate)
        tape.skip(round(start * self.rate))
        return tape.play(math.inf if end is None else round(end * self.rate))

    def parts(self, start: int = 0, threads: int = 1) -> Iterator[Block]:
        """As `blocks`, but several channels come with their parts."""
        self.samples_read = start * self.rate
        for block in self._conditioned(start, threads):
            if len(samples := mono(block)):
                self.samples_read += len(samples)
                for listener in self.listeners:
                    listener(samples)
                yield block

    def _conditioned(self, start: int, threads: int) -> Iterator[Block]:
        frames = 0
        for (rate, _), pieces in groupby(self.pieces(start, threads), lambda piece: (piece[0], piece[1].shape[1])):
            conditioner = Conditioner(rate, self.rate, self.options.channel, self.name)
            for _, block in pieces:
                frames += len(block)
                yield from conditioner.push(block)
            yield from conditioner.flush()
        if not (frames or start):
            raise KaeError(f"{self.name}: holds no audio samples")


@contextmanager
def open_audio(source: Source, rate: int | None, options: AudioOptions = DEFAULT_OPTIONS) -> Iterator[AudioStream]:
    """Open a file, or "-" for standard input. With `rate` None, the recording keeps its own."""
    with open_bytes(source) as stream, ExitStack() as cleanup:
        if options.raw and options.track:
            raise UsageError(f"bare samples have no track {options.track}")
        decoder = open_raw(stream, options.raw) if options.raw else open_decoder(stream, options.track, cleanup)
        with closing(AudioStream(stream, decoder, rate, options)) as audio:
            yield audio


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
        return np.concatenate([np.zeros(0, np.float32), *audio.stretch(start, end)])


def write_audio(path: Path, samples: Floats, rate: int) -> None:
    """Write in the format that the extension names; WAV and FLAC get 16 bits. Samples beyond -1..1 are clipped."""
    import soundfile

    # Encoded in memory, because libsndfile does not say why a write failed.
    encoded = io.BytesIO()
    soundfile.write(encoded, np.clip(samples, -1, 1), rate, format=path.suffix[1:])
    with replacing(path) as draft:
        draft.write_bytes(encoded.getbuffer())
