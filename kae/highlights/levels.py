"""How loud a recording is from moment to moment, and where it pauses."""

from array import array
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from kae.arrays import Floats, Ints

STEP_SECONDS = 0.02
# A pause is quiet for longer than the silence inside a word, as before the t of "water".
PAUSE_SECONDS = 0.22
NEIGHBOURHOOD_SECONDS = 3.0
PAUSE_DECIBELS = 6.0  # above the quietest place of its neighbourhood
_END_STEPS = 3  # enough to hold the edge of a video's frame
_SILENCE = 1e-9  # a power
_EMPHASIS = 0.9  # which lifts the weak consonants over the rumble


class Pauses(NamedTuple):
    """The times at which a cut may lie."""

    times: list[float]
    decibels: list[float]


class Meter:
    """Listens to the blocks of one recording."""

    def __init__(self, rate: int) -> None:
        self._size = round(rate * STEP_SECONDS)
        self._step = self._size / rate
        self._rest = np.zeros(0, np.float32)
        self._powers = array("f")

    def add(self, block: Floats) -> None:
        samples = np.concatenate([self._rest, block])
        whole, self._rest = np.split(samples, [len(samples) // self._size * self._size])
        steps = whole.reshape(-1, self._size)
        self._powers.extend((steps[:, 1:] - _EMPHASIS * steps[:, :-1]).var(axis=1).tolist())

    def levels(self) -> Levels:
        return Levels(np.maximum(self._powers or [0], _SILENCE), self._step)


class Levels:
    def __init__(self, powers: Floats, step: float) -> None:
        self._powers, self._step = powers, step
        self.duration = len(powers) * step
        self._usual = float(np.median(powers))
        self._peaks = maximum_filter1d(10 * np.log10(powers), round(PAUSE_SECONDS / step))
        floor = minimum_filter1d(self._peaks, round(NEIGHBOURHOOD_SECONDS / step))
        self._is_pause = self._peaks <= floor + PAUSE_DECIBELS
        # Nothing is cut off at the recording's own ends.
        for end in (slice(_END_STEPS), slice(-_END_STEPS, None)):
            self._peaks[end], self._is_pause[end] = floor[end], True

    def loudness(self, onset: float, offset: float) -> float:
        """In decibels above the recording's median, so that its gain does not matter."""
        first, last = self._steps(np.array([onset, offset]))
        return float(10 * np.log10(self._powers[first : last + 1].mean() / self._usual))

    def pauses_among(self, times: Floats) -> Pauses:
        steps = self._steps(times)
        return Pauses(times[self._is_pause[steps]].tolist(), self._peaks[steps][self._is_pause[steps]].tolist())

    def _steps(self, times: Floats) -> Ints:
        return np.clip(times / self._step, 0, len(self._powers) - 1).astype(int)
