"""A path, a file object or an array as blocks of samples, for the Python API."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, cast

import numpy as np

from kae.arrays import Floats
from kae.audio.conditioner import Conditioner
from kae.audio.downmix import Block
from kae.audio.stream import DEFAULT_OPTIONS, AudioOptions, AudioStream, open_audio
from kae.errors import UsageError
from kae.events import Timeline
from kae.messages import log

Audio = str | os.PathLike[str] | BinaryIO | Floats
_ARRAY_BLOCK = 1 << 20  # samples converted at a time, so that a long array is never copied whole
_ENOUGH_BAND = 0.65  # of a model's; this lets 44.1 and 32 kHz pass for 48 kHz
# Sounds that are modelled at the rate of wideband speech keep most of their character on the telephone.
_TELEPHONE_RATE, _WIDEBAND_RATE = 8000, 16000


class ArrayStream:
    """An array of samples, read as an `AudioStream` is."""

    name = None
    live = False

    def __init__(self, samples: Floats, source_rate: int, rate: int, channel: int | None) -> None:
        self._samples, self._conditioner = samples, Conditioner(source_rate, rate, channel)
        self.source_rate, self.rate = source_rate, rate
        self.timeline = Timeline(len(samples) / source_rate, channel=channel, band=min(source_rate, rate) / 2)

    def parts(self, threads: int = 1) -> Iterator[Block]:
        frames = max(_ARRAY_BLOCK // 16, _ARRAY_BLOCK * len(self._samples) // max(1, self._samples.size))
        for start in range(0, len(self._samples), frames):
            yield from self._conditioner.push(self._samples[start : start + frames])
        yield from self._conditioner.flush()


Stream = AudioStream | ArrayStream


@contextmanager
def open_stream(
    audio: Audio, source_rate: int | None, rate: int, options: AudioOptions = DEFAULT_OPTIONS
) -> Iterator[Stream]:
    """An array is [frame] or [frame, channel], and needs its `source_rate`."""
    is_path = isinstance(audio, str | os.PathLike)
    if is_path or hasattr(audio, "read"):
        source = os.fspath(cast(str, audio)) if is_path else cast(BinaryIO, audio)
        with open_audio(source, rate, options) as stream:
            yield stream
    elif isinstance(audio, bytes | bytearray):
        raise UsageError("expected a path, a file object or an array, found bytes; wrap them in io.BytesIO")
    elif source_rate is None:
        raise UsageError("an array of samples needs its rate")
    else:
        yield ArrayStream(np.asarray(audio), source_rate, rate, options.channel)


def check_band(name: str | None, source_rate: int, model_rate: int) -> None:
    telephone = source_rate >= _TELEPHONE_RATE and model_rate <= _WIDEBAND_RATE
    if source_rate < _ENOUGH_BAND * model_rate and not telephone:
        log.warning(
            "%s: at a sample rate of %g kHz it holds nothing above %g kHz, but the model listens up to %g kHz; "
            "sounds in that band will be missed",
            name or "audio",
            source_rate / 1000,
            source_rate / 2000,
            model_rate / 2000,
        )
