"""Mixes channels to mono, and keeps apart those that hear different things.

All is chosen for steps on a fixed grid, so nothing depends on how the input is cut.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from kae.arrays import Floats
from kae.audio.likeness import Group, Grouper, count_narrow
from kae.audio.steps import SILENT_POWER, Step, StepGrid
from kae.audio.technical import SPAN, ChannelWatch

_DEAD_POWER = 1e-5  # relative to the strongest channel
_FAINT_POWER = 1e-7  # a channel above this is heard, however strong the others are
_PIECES = 4  # of a step; narrow stereo is given piece by piece
_FADE_SECONDS = 0.05
_SURROUND_CHANNELS, _LFE = 6, 3
_LFE_HERTZ, _LFE_TREBLE = 1000.0, 3e-3  # a low-frequency channel has at most this share of its power above this


class Mix(NamedTuple):
    """A step, or part of one, of audio that has several channels.

    A part is a group of channels that hear the same sounds, and has the number of the first of them. A part that is
    not in use holds that channel as it is, which is the context for when it comes into use.
    """

    mono: Floats
    parts: Floats  # [sample, part]
    powers: Floats  # of each part; 0 for one that is not in use, and at least one is


Block = Floats | Mix


def mono(block: Block) -> Floats:
    return block.mono if isinstance(block, Mix) else block


class Downmix:
    def __init__(self, rate: int, band: float, channels: int) -> None:
        self._grid = StepGrid(rate, band)
        self._filling, self._filled = np.empty((channels, self._grid.length), np.float32), 0
        self._steps: deque[Step] = deque()
        self._watches = [ChannelWatch(channel) for channel in range(channels)]
        self._grouper = Grouper()
        self._apart = False
        self._plain = True  # whether the last step was the mean of all channels, and nothing else
        self._given = 0  # samples of the oldest step that were given ahead of it
        self._alive: set[int] = set()
        self._hissing_alike: list[int] | None = None
        self._maybe_lfe = {_LFE, channels - 1} if channels >= _SURROUND_CHANNELS else set()
        self._first_alone = np.eye(1, channels, dtype=np.float32)[0]  # the powers of a plain mean
        self._fade = np.linspace(1, 0, round(rate * _FADE_SECONDS), dtype=np.float32)
        self._recipes: list[dict[int, float]] = []  # of the last step, if there has been any sound

    def push(self, block: Floats, last: bool = False) -> list[Mix]:
        """Take float32 samples as [frame, channel], and give the steps that can be judged by now."""
        mixes: list[Mix] = []
        while len(block):
            taken = min(len(block), self._grid.length - self._filled)
            self._filling[:, self._filled : self._filled + taken] = block[:taken].T
            self._filled, block = self._filled + taken, block[taken:]
            mixes += self._give_ahead()
            if self._filled == self._grid.length:
                if self._given == self._filled:
                    self._given = 0
                    self._grouper.note_narrow()
                else:
                    self._steps.append(Step(self._filling, self._grid))
                self._filling, self._filled = np.empty_like(self._filling), 0
                mixes += self._release(last=False)
        if last and self._filled > (0 if self._steps else self._given):
            self._steps.append(Step(self._filling[:, : self._filled], self._grid))
        return mixes + self._release(last=True) if last else mixes

    def _give_ahead(self) -> list[Mix]:
        """The new pieces of the step that is filling, for as long as they and all before them need only the mean."""
        channels, length = self._filling.shape
        size = length // _PIECES
        count = (self._filled - self._given) // size
        if self._steps or not self._plain or not count:
            return []
        end = self._given + size * count_narrow(self._filling, self._given, size, count)
        if end == size * _PIECES:  # the few samples that are left over go with the last piece, once they are here
            end = length if self._filled == length else end - size
        if end == self._given:
            return []
        samples, self._given = self._filling[:, self._given : end], end
        mean = _mean_of(list(range(channels)))
        parts = samples.copy()
        parts[0] = _weighted_sum(samples, mean)
        if samples[0, 0] or samples.any():  # so all channels are microphones, and later steps fade from this mean
            self._alive = set(range(channels))
            for watch in self._watches:
                watch.idle = False
            self._recipes = [mean, *({channel: 1.0} for channel in range(1, channels)), mean]
        return [Mix(parts[0], parts.T, self._first_alone)]

    def _release(self, last: bool) -> list[Mix]:
        mixes = []
        while self._steps and (last or len(self._steps) >= SPAN or not self._must_wait()):
            span = [self._steps[index] for index in range(min(SPAN, len(self._steps)))]
            for watch in self._watches:
                watch.follow(span, self._apart)
            mixes.append(self._mix(self._steps.popleft()))
        return mixes

    def _must_wait(self) -> bool:
        return any(watch.must_wait(self._steps[0]) for watch in self._watches)

    def _mix(self, step: Step) -> Mix:
        channels = range(len(self._watches))
        microphones = [channel for channel in channels if not self._watches[channel].technical] or list(channels)
        groups = self._grouper.groups(step, self._sounding(step, microphones))
        self._apart = len(groups) > 1
        recipes = [{channel: 1.0} for channel in channels]
        powers = np.zeros(len(channels), np.float32)
        for group in self._without_lfe(step, groups):
            recipes[group.channels[0]] = {group.best: 1.0} if group.blurs else _mean_of(group.channels)
            powers[group.channels[0]] = step.powers[group.best]
        if not groups:
            powers[microphones[0]] = SILENT_POWER
        recipes.append(self._mono_recipe(groups, microphones))
        self._plain = recipes[0] == recipes[-1] == _mean_of(list(channels))

        samples, self._given = step.samples[:, self._given :], 0
        signals = np.empty((len(recipes), samples.shape[1]), np.float32)
        for signal, recipe, earlier in zip(signals, recipes, self._recipes or recipes, strict=True):
            signal[:] = _weighted_sum(samples, recipe)
            if recipe != earlier:
                head = signal[: len(self._fade)]
                head += (_weighted_sum(samples[:, : len(head)], earlier) - head) * self._fade[: len(head)]
        if groups or self._recipes:
            self._recipes = recipes
        return Mix(signals[-1].copy(), signals[:-1].T, powers)

    def _sounding(self, step: Step, microphones: list[int]) -> list[int]:
        """Hiss counts only until another channel holds more, unless that one has the same hiss beneath it."""
        powers = step.powers
        lively = [channel for channel in microphones if not self._watches[channel].idle]
        if lively and self._hissing_alike is None:
            floors = np.median(step.bin_powers, axis=1)
            self._hissing_alike = [c for c in microphones if floors[c] / 2 < floors[lively[0]] < floors[c] * 2]
        lively = [c for c in microphones if c in lively or c in (self._hissing_alike or ())] or microphones
        least = max(SILENT_POWER, min(_FAINT_POWER, _DEAD_POWER * max(powers[channel] for channel in lively)))
        sounding = [channel for channel in lively if powers[channel] >= least]
        # A channel that has once sounded stays in the mean, or the level would pump as channels come and go.
        self._alive = self._alive.union(sounding).intersection(lively)
        return sounding

    def _without_lfe(self, step: Step, groups: list[Group]) -> list[Group]:
        """Alone, the rumble of a low-frequency channel would pass for engines and explosions."""
        for channel in list(self._maybe_lfe):
            treble = step.bin_powers[channel, self._grid.frequencies > _LFE_HERTZ].sum()
            if treble > _FAINT_POWER and treble > _LFE_TREBLE * step.bin_powers[channel].sum():
                self._maybe_lfe.remove(channel)
        return [group for group in groups if not self._maybe_lfe.issuperset(group.channels)] or groups

    def _mono_recipe(self, groups: list[Group], microphones: list[int]) -> dict[int, float]:
        """The mean, in which a group that would cancel is replaced by its best channel."""
        # Until a microphone has sounded, a steady tone may be all that the recording is about.
        recipe = _mean_of(
            sorted(self._alive) or [c for c, watch in enumerate(self._watches) if watch.technical] or microphones
        )
        for group in groups:
            shares = {channel: group.sign * recipe.pop(channel) for channel in group.channels}
            recipe |= {group.best: sum(shares.values())} if group.cancels else shares
        return recipe


def _mean_of(channels: list[int]) -> dict[int, float]:
    return dict.fromkeys(channels, 1 / len(channels))


def _weighted_sum(samples: Floats, weights: dict[int, float]) -> Floats:
    first, *others = (samples[c] if weight == 1 else samples[c] * weight for c, weight in weights.items())
    return sum(others, first)
