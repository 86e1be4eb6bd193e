"""Finds the channels that hear the same sounds, and whether their mean keeps those sounds."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kae import _core
from kae.arrays import Floats
from kae.audio.steps import Step

# Two channels are compared by the difference of their levels, band by band. These bound its range, in dB.
_COPY = 6.0  # the same sounds in the same balance
_ALIKE = 12.0  # whatever their waveforms, as in reverberation or between distant microphones
_PANNED = 18.0  # if their waveforms agree: the sources of a stereo mix
_SLACK = 4.0  # by which a channel may fall short of another, and still hold all that the other does

_NARROW = 0.9  # a correlation above which the mean loses nothing
_NARROW_BALANCE = 1e-4  # the least power of a channel then, relative to the strongest
_COHERENT = 0.3  # unrelated channels reach 1/8, since a step has 8 frames
_APART_STEPS, _COHERENT_STEPS, _CANCELLING_STEPS = 4, 12, 60  # for which a finding holds


def count_narrow(samples: Floats, start: int, size: int, count: int) -> int:
    """For how many pieces in a row of [channel, sample] all channels are zero or have nearly one waveform.

    This settles most stereo without the cost of spectra, and without waiting for a whole step.
    """
    return _core.count_narrow(samples, start, size, count, _NARROW, _NARROW_BALANCE)


@dataclass
class Pair:
    """What is known of a first and a second channel."""

    apart: int = 0  # steps for which they count as hearing different things
    cancelling: int = 0  # steps for which their mean counts as comb-filtered
    coherent: int = 0  # steps for which their waveforms count as related
    doubted: bool = True  # whether they differed in the last step, or have not met before
    surplus: float = 0.0  # dB that the second has beyond all that the first holds; negative the other way round
    sign: float = 1.0  # -1 if the second is mostly the first turned round

    def compare(self, step: Step, first: int, second: int) -> None:
        self.cancelling = max(0, self.cancelling - 1)
        if self.apart > 1:
            self.apart -= 1
            return
        self._compare_phases(step, first, second)
        self._compare_levels(step, first, second)

    def _compare_levels(self, step: Step, first: int, second: int) -> None:
        differences = step.levels[second] - step.levels[first]
        least, most = float(differences.min()), float(differences.max())
        spread = most - least
        self.surplus = 0.0
        if spread > _COPY and min(most, -least) < _SLACK:
            self.surplus = most if most > -least else least
        if self.coherent and self.surplus:
            # The louder channel has it all, unless it is so loud that it drowns what the other hears plainly.
            excess = float(np.abs(differences).min()) - _SLACK
        elif self.apart and not self.coherent:  # unrelated channels are now and then alike by chance
            excess = spread - _COPY
        else:
            excess = spread - (_PANNED if self.coherent == _COHERENT_STEPS and not self.cancelling else _ALIKE)
        # A single step may differ a little by chance, as when an onset reaches one microphone just in time for it.
        self.apart = _APART_STEPS if excess > (0 if self.doubted else _ALIKE) else 0
        self.doubted = excess > 0

    def _compare_phases(self, step: Step, first: int, second: int) -> None:
        cross = (step.spectra[first] * step.spectra[second].conj()).sum(axis=0)
        common = np.sqrt(step.bin_powers[first]) * np.sqrt(step.bin_powers[second]) + 1e-30
        # Between counting all bins alike, which noise would decide, and by their power, which the bass would.
        weights = np.sqrt(common)
        weights /= weights.sum()
        coherence = np.square(np.abs(cross) / common)
        self.coherent = _COHERENT_STEPS if coherence @ weights > _COHERENT else max(0, self.coherent - 1)
        if weights[(cross.real < -0.3 * common) & (coherence > 0.5)].sum() > 0.06:
            self.cancelling = _CANCELLING_STEPS
        norms = np.sqrt(step.bin_powers[[first, second]].sum(axis=1))
        if abs(agreement := cross.real.sum()) > 0.5 * norms.prod():
            self.sign = math.copysign(1, agreement)


@dataclass(frozen=True)
class Group:
    """Channels that hear the same sounds."""

    channels: list[int]
    best: int  # the one to take where their mean will not do
    cancels: bool  # whether their mean is comb-filtered
    blurs: bool  # whether their mean holds a sound less plainly than the best channel does
    sign: float  # towards the first group


class Grouper:
    def __init__(self) -> None:
        self._pairs: defaultdict[tuple[int, int], Pair] = defaultdict(Pair)
        self._best: set[int] = set()

    def note_narrow(self) -> None:
        """Count a step in which all channels had one waveform."""
        for pair in self._pairs.values():
            pair.doubted, pair.coherent = False, _COHERENT_STEPS

    def groups(self, step: Step, channels: Sequence[int]) -> list[Group]:
        """Each channel joins the first group whose first channel it resembles."""
        members: dict[int, list[int]] = {}
        for channel in channels:
            for first in members:
                pair = self._pairs[first, channel]
                pair.compare(step, first, channel)
                if not pair.apart:
                    members[first].append(channel)
                    break
            else:
                members[channel] = [channel]
        groups = [self._group(step, group, channels[0]) for group in members.values()]
        self._best = {group.best for group in groups if len(group.channels) > 1}
        return groups

    def _group(self, step: Step, channels: list[int], leader: int) -> Group:
        first, *others = channels
        pairs = [self._pairs[first, other] for other in others]
        surpluses = [0.0, *(pair.surplus for pair in pairs)]
        if any(surpluses):
            best = channels[surpluses.index(max(surpluses))]
        else:  # the loudest, but no changing back and forth between equals
            best = max(channels, key=lambda channel: step.powers[channel] * (4 if channel in self._best else 1))
        cancels = any(pair.cancelling for pair in pairs)
        blurs = cancels or any(surpluses) or not all(pair.coherent == _COHERENT_STEPS for pair in pairs)
        return Group(channels, best, cancels, blurs, self._pairs[leader, first].sign)
