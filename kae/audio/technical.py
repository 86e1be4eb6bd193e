"""Tells microphones from channels that hold timecode, a tone, a buzz, a click track or mere hiss."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from kae.arrays import Floats
from kae.audio.steps import SILENT_POWER, Step

SPAN = 8  # steps on which a signal is judged: longer than any note of a siren or an alarm
_LEAST_SPAN = 2  # will do if the recording has no more
_PROOF = 4  # steps of other sound after which a channel is taken for a microphone
_RECHECKS = 3  # spans of a technical signal after which it no longer is

_STEADY_POWER = 0.25  # by which share a frame of a steady signal may differ from the usual power
_STEADY_ERROR = 0.012  # the share of its power by which a frame of a steady signal may differ from the usual spectrum
_SQUARE_ERROR = 0.1  # the edges of square waves and pulses jitter by a sample
_STEADY_SHARE = 0.7  # of frames; line-up tones have gaps that name their channel
_HUM_HERTZ = 300.0
_TIMECODE_BIT_RATES = (1800, 5000)  # 80 bits a frame, at 23.976 to 60 frames a second
_CLICK_SECONDS, _CLICK_JITTER = 0.1, 0.002
_CLICK_FLOOR = 0.03  # between clicks, relative to their peak
_HISS_DECIBELS = 1.2


class ChannelWatch:
    """Follows one channel. Only until it has proved to be a microphone does a verdict wait for later steps."""

    def __init__(self, channel: int) -> None:
        self._channel = channel
        self._past: deque[Step] = deque(maxlen=SPAN)
        self._proof = self._doubts = self._steps = 0
        self.technical = False
        self.idle = True  # whether it has held nothing but hiss and silence

    def must_wait(self, step: Step) -> bool:
        """Whether `follow` needs a whole span from this step on."""
        return self._proof < _PROOF and not self._is_blank(step)

    def follow(self, span: Sequence[Step], stands_out: bool) -> None:
        """Judge the first step of `span`. A microphone is judged again only while it `stands_out` from the others."""
        unknown = self.must_wait(span[0])
        self._past.append(span[0])
        self._steps += 1
        if unknown:
            self.idle = False
            enough = len(span) >= (_LEAST_SPAN if self._steps == 1 else SPAN)
            goes_on = self.technical and (len(span) == 1 or is_technical(self._past, self._channel))
            self.technical = goes_on or (enough and is_technical(span, self._channel))
            self._proof = 0 if self.technical else self._proof + 1
        elif self._proof == 1 and is_hiss(span[0], self._channel):  # one odd step in hiss is chance
            self.idle, self._proof = True, 0
        elif self._proof >= _PROOF and stands_out and self._steps % SPAN == 0:
            self._doubts = self._doubts + 1 if is_technical(self._past, self._channel) else 0
            if self._doubts == _RECHECKS:
                self.technical, self._proof, self._doubts = True, 0, 0

    def _is_blank(self, step: Step) -> bool:
        power = step.powers[self._channel]
        if power < SILENT_POWER:
            return True
        if self.idle and self._past and step.samples.shape[1] < step.grid.length:  # too short to show a spectrum
            return power < 2 * self._past[-1].powers[self._channel]
        return self._proof <= 1 and not self.technical and is_hiss(step, self._channel)


def is_hiss(step: Step, channel: int) -> bool:
    """Steady noise whose spectrum is a straight line, from white to pink."""
    grid, starts = step.grid, step.grid.band_starts
    if len(starts) < 3:
        return False
    widths = np.diff(starts, append=len(grid.frequencies))
    decibels = 10 * np.log10(np.add.reduceat(step.bin_powers[channel], starts) / widths + 1e-30)
    pitches = -10 * np.log10(np.add.reduceat(1 / grid.frequencies, starts) / widths)
    decibels, pitches = decibels - decibels.mean(), pitches - pitches.mean()
    slope = np.clip(decibels @ pitches / (pitches @ pitches), -1, 0)
    frames = step.frame_powers[channel].sum(axis=1)
    # A buzz may have such bands too, but it leaves the bins between its harmonics empty.
    evened = step.bin_powers[channel] * grid.frequencies**-slope
    smooth = evened.std() < 0.6 * evened.mean()
    return bool((decibels - slope * pitches).std() < _HISS_DECIBELS and frames.max() < 4 * frames.min() and smooth)


def is_technical(steps: Sequence[Step], channel: int) -> bool:
    samples, rate = np.concatenate([step.samples[channel] for step in steps]), steps[0].grid.rate
    samples -= samples.mean()
    squares = np.square(samples, dtype=np.float64)
    kurtosis = np.square(squares).mean() / (
        squares.mean() ** 2 + 1e-60
    )  # 1 for a square wave, 3 for noise, more for pulses
    return (
        _is_steady(steps, channel, _STEADY_ERROR if 1.4 < kurtosis < 6 else _SQUARE_ERROR)
        or (kurtosis < 2.5 and _is_timecode(samples, rate))
        or _is_click_track(samples, rate)
    )


def _is_steady(steps: Sequence[Step], channel: int, error: float) -> bool:
    """A tone, a square wave or a buzz has the same spectrum in every frame. Noise and all that moves has not."""
    frames = np.concatenate([step.frame_powers[channel] for step in steps])
    powers = frames.sum(axis=1)
    usual = np.sort(powers)[len(powers) * 2 // 3]
    level, silent = np.abs(powers - usual) < _STEADY_POWER * usual, powers < 1e-3 * usual
    if level.mean() < _STEADY_SHARE:
        return False
    amplitudes = np.sqrt(frames)
    same = np.square(amplitudes - amplitudes[level].mean(axis=0)).sum(axis=1) < error * usual
    if same.mean() < _STEADY_SHARE or (same | silent).mean() < 0.9:
        return False
    # A microphone with a loud hum shows its sounds in the band that the hum leaves free.
    treble = frames[same][:, steps[0].grid.frequencies > _HUM_HERTZ].sum(axis=1)
    low, high = np.sort(treble)[[len(treble) // 10, len(treble) * 9 // 10]]
    return bool(high < 4 * low + 1e-6 * usual)


def _is_timecode(samples: Floats, rate: int) -> bool:
    """LTC crosses zero after each bit, and also in the middle of each bit that is set."""
    loud = np.abs(np.diff(samples)) > 0.1 * samples.std()
    before = np.flatnonzero(((samples[:-1] < 0) != (samples[1:] < 0)) & loud)
    gaps = np.diff(before + samples[before] / (samples[before] - samples[before + 1])) / rate
    slowest, fastest = _TIMECODE_BIT_RATES
    if len(gaps) < 0.7 * slowest * len(samples) / rate:
        return False
    bit = np.quantile(gaps, 0.9)
    zeros, ones = np.abs(gaps / bit - 0.95) < 0.2, np.abs(gaps / bit - 0.5) < 0.2
    return bool(0.9 * slowest < 1 / bit < fastest and (zeros | ones).mean() > 0.95 and np.diff(ones).mean() > 0.02)


def _is_click_track(samples: Floats, rate: int) -> bool:
    """Short pulses at an exact pace from end to end, with nothing between them."""
    sizes = np.abs(samples)
    above = sizes > _CLICK_FLOOR * sizes.max()
    if not 0 < above.mean() < 0.25:
        return False
    times = np.flatnonzero(above) / rate
    pauses = np.flatnonzero(np.diff(times) > 0.015)
    if len(pauses) < 2:
        return False
    onsets, offsets = times[np.append(0, pauses + 1)], times[np.append(pauses, -1)]
    # The span may begin inside a click, and codecs blur the first one.
    beats = np.diff(onsets[1:] if len(onsets) > 3 else onsets)
    if np.ptp(beats) > 2 * _CLICK_JITTER:
        return False
    margin = max(onsets[0], len(samples) / rate - onsets[-1])
    return bool(
        (offsets - onsets).max() <= min(_CLICK_SECONDS + _CLICK_JITTER, beats[0] / 4) and margin < beats[0] + 0.5
    )
