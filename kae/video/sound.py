"""The sound of a cut."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, repeat

import numpy as np
from numpy.typing import NDArray

from kae.audio import open_audio, probe
from kae.audio.tape import Tape
from kae.video.cut import Cut

RATE = 48_000
FADE_SECONDS = 0.01  # against a click at each joint
_BLOCK_SAMPLES = 4800


def sound_of(cut: Cut, samples: int) -> Iterator[NDArray[np.float32]]:
    """Exactly so many, in blocks of [left or right, sample]. Stereo stays as it is, and all else is mixed to mono."""
    is_stereo = cut.options.channel is None and probe(cut.source, cut.options).channels == 2
    with ExitStack() as files:
        tapes = []
        for channel in (0, 1) if is_stereo else (cut.options.channel,):
            audio = files.enter_context(open_audio(cut.source, RATE, replace(cut.options, channel=channel)))
            tapes.append(Tape(chain(audio.stretch(cut.onset, None), repeat(np.zeros(_BLOCK_SAMPLES, np.float32)))))
        for first in range(0, samples, _BLOCK_SAMPLES):
            places = np.arange(first, min(first + _BLOCK_SAMPLES, samples))
            gain = np.minimum(1, np.minimum(places, samples - 1 - places) / (FADE_SECONDS * RATE))
            sides = [np.concatenate(list(tape.play(first + len(places)))) for tape in tapes]
            yield (np.clip([sides[0], sides[-1]], -1, 1) * gain).astype(np.float32)
