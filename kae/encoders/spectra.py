"""What the network hears: two spectra per row, made independent of the recording's level."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kae import _core
from kae.arrays import Floats, Ints, as_float32
from kae.features.spectrum import Framing, band_powers, mel_edges, mel_filters
from kae.settings import require
from kae.spans.frames import Timing

LOWEST_RATE, HIGHEST_RATE = 4000, 96000


@dataclass(frozen=True)
class MelSpectrum:
    window: float  # seconds
    bands: int
    low: float  # Hz
    high: float

    def __post_init__(self) -> None:
        require(1 <= self.bands <= 1024 and 0 <= self.low < self.high, "its spectrum's bands are out of range")


@dataclass(frozen=True)
class NetworkFrontEnd:
    """A model stores every field, so a change to a default here reaches new networks alone."""

    rate: int
    step: float = 0.01  # seconds between quick spectra
    steps: int = 6  # in a row
    # A row holds several quick spectra, for claps and rotors, and a sharp one of the bass, for engines' harmonics.
    quick: MelSpectrum = MelSpectrum(0.032, 64, 125.0, HIGHEST_RATE / 2)
    sharp: MelSpectrum = MelSpectrum(0.128, 128, 20.0, 2400.0)
    top_share: float = 0.46875  # of the rate; the bands stay clear of the roll-off of resamplers and codecs
    memory: int = 128  # rows in the running means
    silent_power: float = 1e-14
    floor: float = 1e-6  # of a band, relative to the running level
    log_scale: float = 0.25
    log_offset: float = 2.0

    def __post_init__(self) -> None:
        require(LOWEST_RATE <= self.rate <= HIGHEST_RATE, f"its rate must lie between {LOWEST_RATE} and {HIGHEST_RATE}")
        require(self.memory in [1 << power for power in range(13)], "its memory must be a power of two up to 4096")
        require(1 <= self.steps <= 64 and 0.001 <= self.step <= 1, "its steps are out of range")
        require(min(self.silent_power, self.floor, self.top_share) > 0, "its floors and its top must be positive")

    @cached_property
    def timing(self) -> Timing:
        hop = self.steps * round(self.step * self.rate)
        overhang = (max(self.quick.window, self.sharp.window) * self.rate - hop) / 2  # of a window, beyond its row
        margin = max(1, math.ceil(overhang / hop))
        return Timing(self.rate, hop, (margin, margin))

    @property
    def quick_columns(self) -> int:
        return self.steps * self.quick.bands

    @property
    def columns(self) -> int:
        return self.quick_columns + self.sharp.bands

    def band_range(self, spectrum: MelSpectrum) -> tuple[float, float]:
        return spectrum.low, min(spectrum.high, self.top_share * self.rate)

    @cached_property
    def _analyses(self) -> list[tuple[Framing, Floats]]:
        analyses = []
        for spectrum, hop in ((self.quick, self.timing.hop // self.steps), (self.sharp, self.timing.hop)):
            framing = Framing(self.rate, round(spectrum.window * self.rate), hop)
            analyses.append((framing, mel_filters(framing, spectrum.bands, *self.band_range(spectrum))))
        return analyses

    @cached_property
    def frequencies(self) -> Floats:
        """The centre of each column, in Hz."""
        quick, sharp = (mel_edges(each.bands + 2, *self.band_range(each))[1:-1] for each in (self.quick, self.sharp))
        return np.concatenate([*[quick] * self.steps, sharp]).astype(np.float32)

    def transposition(self, ratio: float) -> list[Ints]:
        """For each quick and each sharp band, the one to take in its place to multiply frequencies by about `ratio`."""
        return [
            np.rint(np.interp(hertz / ratio, hertz, np.arange(len(hertz)))).astype(int)
            for hertz in (self.frequencies[: self.quick.bands], self.frequencies[self.quick_columns :])
        ]

    def extract(self, samples: Floats) -> Floats:
        """Band powers as [row, column]. Those of a mixture are nearly the sum of those of its parts."""
        if len(samples) == 0:
            return np.zeros((0, self.columns), np.float32)
        if missing := -len(samples) % self.timing.hop:
            samples = np.pad(samples, (0, missing), mode="symmetric")
        rows = len(samples) // self.timing.hop
        return np.hstack([band_powers(samples, *analysis).reshape(rows, -1) for analysis in self._analyses])

    def row_powers(self, powers: Floats) -> Floats:
        """The mean square of the audio in each row."""
        return powers[..., : self.quick_columns].sum(-1) / self.steps

    def network_inputs(self, powers: Floats) -> tuple[Floats, Floats]:
        """The quick and the sharp spectrum as [2, time, band].

        The first plane is the spectrum over the running level, which keeps the timbre. The second is the spectrum over
        its own running mean, which shows what is new. Digital silence counts in neither mean.
        """
        levelling = self.memory, self.silent_power, self.floor, self.log_scale, self.log_offset
        return _core.network_planes(as_float32(powers), self.steps, self.quick.bands, *levelling)
