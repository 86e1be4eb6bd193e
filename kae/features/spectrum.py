"""Framing, mel filters and cepstra."""

from dataclasses import dataclass

import numpy as np

from kae.arrays import Floats


@dataclass(frozen=True)
class Framing:
    """Frame `t` stands for samples `t * hop` to `(t + 1) * hop`, and its Hann window is centred on them."""

    rate: int
    window: int
    hop: int

    @property
    def fft_size(self) -> int:
        return max(16, 1 << (self.window - 1).bit_length())

    @property
    def frequencies(self) -> Floats:
        return np.fft.rfftfreq(self.fft_size, 1 / self.rate)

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
    """The power in each filter, as [frame, band]. All bins together hold the frame's mean square, less its DC."""
    from scipy.fft import rfft

    count = framing.count(len(samples))
    before = (framing.window - framing.hop) // 2
    padded = np.pad(samples.astype(np.float32), (before, framing.window), mode="symmetric")
    frames = np.lib.stride_tricks.sliding_window_view(padded, framing.window)[:: framing.hop][:count]
    window = np.hanning(framing.window + 1)[:-1]
    window = (window * np.sqrt(2 / (framing.fft_size * (window**2).sum()))).astype(np.float32)
    spectrum = rfft((frames - frames.mean(1, keepdims=True)) * window, framing.fft_size)
    return (spectrum.real**2 + spectrum.imag**2) @ filters.T
