"""What the network hears: two spectra per 60 ms row, made independent of the recording's level."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kae.arrays import Floats, Ints
from kae.features.spectrum import Framing, band_powers, mel_edges, mel_filters

# A row holds six quick spectra, for claps and rotors, and one sharp one of the bass, for the harmonics of engines.
STEPS = 6
QUICK_BANDS = 64
SHARP_BANDS = 128
QUICK_COLUMNS = STEPS * QUICK_BANDS
COLUMNS = QUICK_COLUMNS + SHARP_BANDS

LOWEST_RATE, HIGHEST_RATE = 4000, 96000
MEMORY = 128  # rows in the running means; a power of two
SILENT_POWER = 1e-14
FLOOR = 1e-6  # of a band, relative to the running level
LOG_SCALE = 0.25


@dataclass(frozen=True)
class FrontEnd:
    rate: int

    @property
    def hop(self) -> int:
        return STEPS * round(self.rate / 100)

    @property
    def _ranges(self) -> tuple[tuple[float, float], tuple[float, float]]:
        # The top stays clear of the roll-off of resamplers and codecs.
        return (30.0, 0.47 * self.rate), (20.0, min(2400.0, 0.47 * self.rate))

    @cached_property
    def _analyses(self) -> list[tuple[Framing, Floats]]:
        quick = Framing(self.rate, round(0.032 * self.rate), self.hop // STEPS)
        sharp = Framing(self.rate, round(0.128 * self.rate), self.hop)
        return [
            (quick, mel_filters(quick, QUICK_BANDS, *self._ranges[0])),
            (sharp, mel_filters(sharp, SHARP_BANDS, *self._ranges[1])),
        ]

    @cached_property
    def frequencies(self) -> Floats:
        """The centre of each column, in Hz."""
        quick = mel_edges(QUICK_BANDS + 2, *self._ranges[0])[1:-1]
        sharp = mel_edges(SHARP_BANDS + 2, *self._ranges[1])[1:-1]
        return np.concatenate([*[quick] * STEPS, sharp]).astype(np.float32)

    def transposition(self, ratio: float) -> Ints:
        """For each column, the one to take in its place in order to multiply all frequencies by about `ratio`."""
        quick, sharp = (
            np.rint(np.interp(hertz / ratio, hertz, np.arange(len(hertz)))).astype(int)
            for hertz in (self.frequencies[:QUICK_BANDS], self.frequencies[QUICK_COLUMNS:])
        )
        return np.concatenate([*(quick + step * QUICK_BANDS for step in range(STEPS)), sharp + QUICK_COLUMNS])

    def powers(self, samples: Floats) -> Floats:
        """Band powers as [row, column]. Those of a mixture are nearly the sum of those of its parts."""
        if len(samples) == 0:
            return np.zeros((0, COLUMNS), np.float32)
        if missing := -len(samples) % self.hop:
            samples = np.pad(samples, (0, missing), mode="symmetric")
        rows = len(samples) // self.hop
        return np.hstack([band_powers(samples, *analysis).reshape(rows, -1) for analysis in self._analyses])


def row_powers(powers: Floats) -> Floats:
    """The mean square of the audio in each row."""
    return powers[..., :QUICK_COLUMNS].sum(-1) / STEPS


def network_inputs(powers: Floats) -> tuple[Floats, Floats]:
    """The quick and the sharp spectrum as [2, time, band].

    The first plane is the spectrum over the running level, which keeps the timbre. The second is the spectrum over
    its own running mean, which shows what is new. Digital silence counts in neither mean.
    """
    rows = len(powers)
    quick = powers[:, :QUICK_COLUMNS].reshape(rows, STEPS, QUICK_BANDS)
    sharp = powers[:, None, QUICK_COLUMNS:]
    spectrum = np.einsum("rsb->rb", quick) / STEPS
    total = spectrum.sum(1, keepdims=True)
    # Means of fourth roots: one bang does not deafen them, and one pause does not drag them down as logarithms would.
    sums = _running_sums(np.hstack([total > SILENT_POWER, np.sqrt(np.sqrt(np.hstack([total, spectrum, sharp[:, 0]])))]))
    means = np.square(np.square(sums[:, 1:] / np.maximum(sums[:, :1], 1)))
    gain = 1 / (FLOOR * means[:, :1] + SILENT_POWER / 100)
    usual = np.log(means[:, 1:] * gain + 1) * LOG_SCALE
    return _planes(quick, gain, usual[:, :QUICK_BANDS]), _planes(sharp, gain, usual[:, QUICK_BANDS:])


def _planes(powers: Floats, gain: Floats, usual: Floats) -> Floats:
    planes = np.empty((2, *powers.shape), np.float32)
    timbre = np.multiply(powers, gain[:, None], out=planes[0])
    timbre += 1
    np.log(timbre, out=timbre)
    timbre *= LOG_SCALE
    np.subtract(timbre, usual[:, None], out=planes[1])
    timbre -= 2
    return planes.reshape(2, -1, powers.shape[-1])


def _running_sums(values: Floats) -> Floats:
    """Sums over the last MEMORY rows. Unlike a cumulative sum's, their rounding is the same wherever audio is cut."""
    span = 1
    while span < MEMORY:
        values[span:] = values[span:] + values[:-span]
        span *= 2
    return values
