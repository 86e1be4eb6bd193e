"""Framing, mel filters and cepstra."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kae import _core
from kae.arrays import Floats, as_float32
from kae.settings import require

MAX_WINDOW = 1 << 16


@dataclass(frozen=True)
class Framing:
    """Frame `t` stands for samples `t * hop` to `(t + 1) * hop`, and its Hann window is centred on them."""

    rate: int
    window: int
    hop: int

    def __post_init__(self) -> None:
        require(self.rate > 0, "the sample rate must be positive")
        require(1 <= self.hop <= self.window, "the hop must be at least one sample and at most one frame")
        require(4 <= self.window <= MAX_WINDOW, f"a frame must hold 4 to {MAX_WINDOW} samples")

    @property
    def fft_size(self) -> int:
        return max(16, 1 << (self.window - 1).bit_length())

    @cached_property
    def frequencies(self) -> Floats:
        return np.fft.rfftfreq(self.fft_size, 1 / self.rate)

    @cached_property
    def taper(self) -> Floats:
        """The window, scaled so that the bins of a power spectrum add up to the frame's mean square."""
        hann = np.hanning(self.window + 1)[:-1]
        return as_float32(hann * np.sqrt(2 / (self.fft_size * (hann**2).sum())))

    def count(self, samples: int) -> int:
        return -(-samples // self.hop)


def mel_edges(count: int, low: float, high: float) -> Floats:
    """`count` frequencies in Hz, evenly spaced on the mel scale."""
    return 700 * np.expm1(np.linspace(np.log1p(low / 700), np.log1p(high / 700), count))


def mel_filters(framing: Framing, bands: int, low: float = 0.0, high: float | None = None) -> Floats:
    """Triangles of height 1, as [band, bin]."""
    edges = mel_edges(bands + 2, low, high or framing.rate / 2)
    return np.array([np.interp(framing.frequencies, edges[b : b + 3], (0, 1, 0)) for b in range(bands)], np.float32)


def dct_matrix(coefficients: int, bands: int) -> Floats:
    """The first rows of the orthonormal DCT-II."""
    matrix = np.sqrt(2 / bands) * np.cos(np.pi / bands * np.outer(np.arange(coefficients), np.arange(bands) + 0.5))
    matrix[0] /= np.sqrt(2)
    return matrix.astype(np.float32)


def band_powers(samples: Floats, framing: Framing, filters: Floats) -> Floats:
    """The power in each filter, as [frame, band]. Each frame's mean is removed first."""
    return _core.band_powers(as_float32(samples), framing.taper, framing.hop, as_float32(filters))
