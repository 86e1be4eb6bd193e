"""The mean of the channels, without the dead ones and with those in opposite phase turned round.

Weights are chosen for windows on a fixed grid, from the audio so far. So they do not depend on how the input is cut.
"""

from itertools import pairwise

import numpy as np

from kae.arrays import Bools, Floats

WINDOW_SECONDS = 0.125
_POINTS = 128  # of each window, enough to judge level and correlation
_MEMORY = 8  # windows over which correlation is measured
_DEAD_POWER = 1e-5  # relative to the strongest channel
# A channel turns round below the first correlation and back above the second; the gap keeps wide stereo steady.
_OPPOSED, _ALIGNED = -0.7, 0.0


class Downmix:
    def __init__(self, rate: int, channels: int) -> None:
        self._window = round(rate * WINDOW_SECONDS)
        # Uneven steps, so that no tone is always met at the same phase.
        self._points = np.sort(np.arange(_POINTS) * 0.6180339887 % 1 * self._window).astype(np.intp)
        self._waiting = np.zeros((0, channels), np.float32)
        self._recent = np.zeros((_MEMORY - 1, channels, channels))
        self._alive = np.zeros(channels, bool)
        self._signs = np.ones(channels, np.float32)
        self._weights: Floats | None = None  # None until there has been any sound

    def push(self, block: Floats) -> Floats:
        """Take float32 samples as [frame, channel]; hold back what does not fill a window."""
        lacking = -len(self._waiting) % self._window
        head, block = np.concatenate([self._waiting, block[:lacking]]), block[lacking:]
        if len(head) % self._window:
            self._waiting = head
            return np.zeros(0, np.float32)
        whole = len(block) - len(block) % self._window
        self._waiting = block[whole:].copy()
        mixed = np.empty(len(head) + whole, np.float32)
        self._mix(head, mixed[: len(head)])
        self._mix(block[:whole], mixed[len(head) :])
        return mixed

    def flush(self) -> Floats:
        count, channels = self._waiting.shape
        return self.push(np.zeros((-count % self._window, channels), np.float32))[:count]

    def _mix(self, block: Floats, mixed: Floats) -> None:
        if not len(block):
            return
        window = self._window
        weights, heard = self._choose_weights(block[np.arange(0, len(block), window)[:, None] + self._points])
        changes = np.flatnonzero((weights[1:] != weights[:-1]).any(axis=1) | (heard[1:] != heard[:-1])) + 1
        for first, last in pairwise([0, *changes, len(weights)]):
            run = slice(first * window, last * window)
            _weighted_sum(block[run], weights[first], mixed[run])
            if self._weights is not None and (self._weights != weights[first]).any():
                fade = slice(run.start, run.start + window)
                before = _weighted_sum(block[fade], self._weights, np.empty(window, np.float32))
                mixed[fade] += (before - mixed[fade]) * np.linspace(1, 0, window, dtype=np.float32)
            self._weights = weights[first] if heard[first] else None

    def _choose_weights(self, points: Floats) -> tuple[Floats, Bools]:
        """From [window, point, channel], give each window's weights and whether there has been any sound by then."""
        centred = points.transpose(0, 2, 1).astype(np.float64, order="C")
        centred -= centred.mean(axis=2, keepdims=True)
        history = np.concatenate([self._recent, centred @ centred.transpose(0, 2, 1)])
        self._recent = history[len(points) :]
        covariance = np.sum([history[age : age + len(points)] for age in range(_MEMORY)], axis=0)
        power = covariance.diagonal(axis1=1, axis2=2)

        # A channel that has once sounded stays in the mean, or the level would pump as channels come and go.
        alive = np.logical_or.accumulate(power > _DEAD_POWER * power.max(axis=1, keepdims=True)) | self._alive
        self._alive = alive[-1]
        heard: Bools = alive.sum(axis=1) > 0
        alive = alive | ~heard[:, None]
        signs = self._choose_signs(covariance / (np.sqrt(power[:, :, None] * power[:, None, :]) + 1e-300))
        return signs * alive / alive.sum(axis=1, keepdims=True, dtype=np.float32), heard

    def _choose_signs(self, correlation: Floats) -> Floats:
        """Turn each channel to agree with the earlier channel that it most resembles."""
        windows = np.arange(len(correlation))
        signs = np.ones((len(windows), len(self._signs)), np.float32)
        for channel in range(1, len(self._signs)):
            earlier = correlation[:, channel, :channel] * signs[:, :channel]
            agreement = earlier[windows, np.abs(earlier).argmax(axis=1)]
            decided = np.maximum.accumulate(np.where((agreement < _OPPOSED) | (agreement > _ALIGNED), windows, -1))
            signs[:, channel] = np.where(decided < 0, self._signs[channel], np.sign(agreement[decided]))
        self._signs = signs[-1]
        return signs


def _weighted_sum(block: Floats, weights: Floats, out: Floats) -> Floats:
    """The weights that are not zero differ only in sign, which saves all multiplications but one."""
    first, *others = np.flatnonzero(weights)
    total = block[:, first]
    for channel in others:
        total = (np.add if weights[channel] == weights[first] else np.subtract)(total, block[:, channel], out=out)
    return np.multiply(total, weights[first], out=out)
