"""The half-seconds of audio on which channels are judged."""

from functools import cached_property

import numpy as np

from kae.arrays import Floats, Numbers

STEPS_PER_SECOND = 2
FRAMES = 8  # spectra of each step
SILENT_POWER = 1e-12
_LOWEST_FREQUENCY = 45.0
_BANDS = 20  # at most
_LEAST_BINS = 6  # of a band, so that the level of noise in it is steady
_LEVEL_RANGE = 35.0  # dB below a channel's strongest band; what is fainter does not count


class StepGrid:
    """`band` is the highest frequency that the source holds, which after resampling may be less than half the rate."""

    def __init__(self, rate: int, band: float) -> None:
        self.rate = rate
        self.length = rate // STEPS_PER_SECOND
        self.taper = np.hanning(self.length // FRAMES).astype(np.float32)
        self.fft_size = 1 << (len(self.taper) - 1).bit_length()
        bin_width = rate / self.fft_size
        # The top stays clear of the roll-off of resamplers and codecs.
        self.bins = slice(round(_LOWEST_FREQUENCY / bin_width), round(0.9 * band / bin_width))
        self.frequencies = np.arange(self.bins.start, self.bins.stop) * bin_width
        widths = np.diff(np.geomspace(self.bins.start, self.bins.stop, _BANDS + 1)).astype(int).clip(_LEAST_BINS)
        starts = np.cumsum(widths) - widths
        self.band_starts = starts[starts <= len(self.frequencies) - _LEAST_BINS]


class Step:
    def __init__(self, samples: Floats, grid: StepGrid) -> None:
        """`samples` is [channel, sample]. Only a recording's last step is shorter than the grid's."""
        self.samples, self.grid = samples, grid

    @cached_property
    def powers(self) -> list[float]:
        centred = self.samples - self.samples.mean(axis=1, keepdims=True)
        return list(map(float, np.vecdot(centred, centred) / centred.shape[1]))

    @cached_property
    def spectra(self) -> Numbers:
        """Complex, as [channel, frame, bin]."""
        grid, samples = self.grid, self.samples
        if missing := grid.length - samples.shape[1]:
            samples = np.pad(samples, ((0, 0), (0, missing)), mode="symmetric")
        frames = samples[:, : FRAMES * len(grid.taper)].reshape(len(samples), FRAMES, -1)
        frames = (frames - frames.mean(axis=2, keepdims=True)) * grid.taper
        return np.fft.rfft(frames, grid.fft_size, norm="forward")[..., grid.bins]

    @cached_property
    def frame_powers(self) -> Floats:
        """As [channel, frame, bin]."""
        return np.square(np.abs(self.spectra))

    @cached_property
    def bin_powers(self) -> Floats:
        """As [channel, bin]."""
        return self.frame_powers.sum(axis=1)

    @cached_property
    def levels(self) -> Floats:
        """The bands of both halves of the step in dB, as [channel, half, band]."""
        halves = self.frame_powers.reshape(len(self.samples), 2, FRAMES // 2, -1).sum(axis=2)
        levels = 10 * np.log10(np.add.reduceat(halves, self.grid.band_starts, axis=2) + 1e-30)
        return np.maximum(levels, levels.max(axis=(1, 2), keepdims=True) - _LEVEL_RANGE)
