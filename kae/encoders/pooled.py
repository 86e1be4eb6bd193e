"""What a perceptron hears of a frame: its spectrum, and ever coarser summaries of ever longer stretches around it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kae.arrays import Floats, Ints
from kae.encoders.pretrained import Pretrained
from kae.features.classic import BASIC_NAMES, LEAST_WINDOW, NAMES, classic_features
from kae.features.spectrum import Framing, band_powers, mel_filters
from kae.settings import require
from kae.spans.frames import Timing

BANDS = 40
BANDS_PER_GROUP = 4
COLUMNS = BANDS + len(NAMES) - len(BASIC_NAMES)
SILENT_POWER = 1e-11
LEAST_OCTAVES, MOST_OCTAVES = 6, 10


@dataclass(frozen=True)
class PooledFrontEnd:
    framing: Framing
    octaves: int  # it looks 2 ** octaves frames back and ahead
    pretrained: Pretrained | None = None

    def __post_init__(self) -> None:
        require(self.framing.window >= LEAST_WINDOW, f"a frame must hold at least {LEAST_WINDOW} samples")
        require(LEAST_OCTAVES <= self.octaves <= MOST_OCTAVES, f"octaves must be {LEAST_OCTAVES} to {MOST_OCTAVES}")

    @property
    def reach(self) -> int:
        return 1 << self.octaves

    @property
    def timing(self) -> Timing:
        reach = self.reach + self.framing.count(self.framing.window) + 1
        own = Timing(self.framing.rate, self.framing.hop, (reach, reach))
        return own.joined(self.pretrained.timing) if self.pretrained else own

    @property
    def any_frame(self) -> Floats:
        """Features of the right shape."""
        return np.ones((1, COLUMNS + (self.pretrained.encoder.width + 1 if self.pretrained else 0)), np.float32)

    @property
    def _pools(self) -> list[tuple[int, int]]:
        """How many frames away each pool on either side begins, and the octave of its length."""
        return [(1, 0), *((1 + (1 << octave), octave) for octave in range(self.octaves))]

    @cached_property
    def distances(self) -> Ints:
        """For each input, how many frames later (or earlier, if negative) its stretch begins; 0 if that is centred."""
        sides = np.repeat([way * near for near, _ in self._pools for way in (1, -1)], BANDS // BANDS_PER_GROUP)
        return np.pad(sides, (self.expand(self.any_frame).shape[1] - len(sides), 0))

    @cached_property
    def _filters(self) -> Floats:
        # The top stays clear of the roll-off of resamplers and codecs.
        return mel_filters(self.framing, BANDS, 30.0, 0.47 * self.framing.rate)

    def extract(self, samples: Floats) -> Floats:
        """Mel band powers, the sub-band flux and the harmonicity, and then what the pretrained encoder says."""
        tonality = classic_features(samples, self.framing)[:, len(BASIC_NAMES) :]
        learnt = [self.pretrained.extract(samples)] if self.pretrained else []
        return np.hstack([band_powers(samples, self.framing, self._filters), tonality, *learnt])

    def expand(self, features: Floats) -> Floats:
        """Turn one recording's extracted features into the perceptron's input."""
        reach = self.reach
        padded = np.pad(features[:, :COLUMNS], ((reach, reach), (0, 0)), "edge")
        powers = padded[:, :BANDS] + np.float32(SILENT_POWER)
        levels, groups = np.log(powers), _grouped(powers)
        jitter = np.abs(np.diff(np.log(groups), axis=0, prepend=np.log(groups[:1])))
        ripple = _grouped(np.abs(np.diff(levels, axis=1, prepend=levels[:, :1])))

        def around(values: Floats, *octaves: int) -> list[Floats]:
            means = _doubling_means(values, max(octaves))
            return [means[octave][reach - (1 << octave) // 2 :][: len(features)] for octave in octaves]

        parts = [*around(levels, 0, 2, 4), np.log(*around(powers, 5)), *around(jitter, 3, 5, 6), *around(ripple, 1, 4)]
        # Scaled to about the spread of the levels, lest they pass for constant.
        parts += [*around(10 * padded[:, BANDS:], 0, 3, 5), 3 * features[:, COLUMNS:-1]]
        sides = [np.log(means) for means in _doubling_means(groups, self.octaves - 1)]
        for near, octave in self._pools:
            starts = (reach + near, reach - near - (1 << octave) + 1)
            parts += [sides[octave][start:][: len(features)] for start in starts]
        return np.hstack(parts)


def _grouped(bands: Floats) -> Floats:
    return sum((bands[:, first::BANDS_PER_GROUP] for first in range(1, BANDS_PER_GROUP)), bands[:, ::BANDS_PER_GROUP])


def _doubling_means(values: Floats, octaves: int) -> list[Floats]:
    """The means of 1, 2, 4 ... frames from each frame on. Their rounding is the same wherever the audio is cut."""
    means = [values]
    for octave in range(octaves):
        means.append((means[-1][: -(1 << octave)] + means[-1][1 << octave :]) / 2)
    return means
