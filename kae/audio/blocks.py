"""A file or an array as blocks of mono samples, for the Python API."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from kae.arrays import Floats
from kae.audio.conditioner import Conditioner
from kae.audio.stream import DEFAULT_OPTIONS, AudioOptions, open_audio
from kae.errors import UsageError

Audio = str | os.PathLike[str] | Floats
_ARRAY_BLOCK = 1 << 20  # samples converted at a time, so that a long array is never copied whole


@contextmanager
def open_blocks(
    audio: Audio, source_rate: int | None, rate: int, options: AudioOptions = DEFAULT_OPTIONS
) -> Iterator[Iterable[Floats]]:
    """An array is [frame] or [frame, channel], and needs its `source_rate`."""
    if isinstance(audio, str | os.PathLike):
        with open_audio(os.fspath(audio), rate, options) as stream:
            yield stream
    elif source_rate is None:
        raise UsageError("an array of samples needs its rate")
    else:
        yield _condition(np.asarray(audio), Conditioner(source_rate, rate, options.channel))


def _condition(samples: Floats, conditioner: Conditioner) -> Iterator[Floats]:
    for start in range(0, len(samples), _ARRAY_BLOCK):
        yield conditioner.push(samples[start : start + _ARRAY_BLOCK])
    yield conditioner.flush()
