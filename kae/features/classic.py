"""The 29 frame features of Cai et al. (2006)."""

from functools import lru_cache
from typing import Any

import numpy as np

from kae import _core
from kae.arrays import Floats, Ints, as_float32, as_int32
from kae.features.spectrum import Framing, dct_matrix, mel_edges, mel_filters
from kae.settings import require

BASIC_NAMES = (
    "energy",  # dB below full scale
    "zero_crossing_rate",  # per sample
    *(f"energy_share_{band + 1}" for band in range(_core.BANDS)),
    "brightness",  # Hz
    "bandwidth",  # Hz
    *(f"mfcc_{index + 1}" for index in range(_core.CEPSTRA)),
)
NAMES = (*BASIC_NAMES, *(f"flux_{band + 1}" for band in range(_core.BANDS)), "harmonicity")

MEL_BANDS = 24
LEAST_WINDOW = 32
PERIODS_PER_WINDOW = 2.4  # of the lowest pitch
SHORTEST_PERIOD = 8  # samples


def classic_features(samples: Floats, framing: Framing) -> Floats:
    """The features of `NAMES`, as [frame, feature]. They are finite whatever the samples are."""
    return _core.classic_features(as_float32(samples), framing.taper, framing.hop, *_tables(framing))


def band_edges(framing: Framing, count: int, last: int) -> Ints:
    """Mel-spaced bins from 0 to `last`, pushed apart where they would coincide."""
    edges = np.rint(mel_edges(count, 0, framing.rate / 2) * last / (framing.rate / 2))
    return as_int32(np.maximum(edges, np.arange(count)))


@lru_cache(maxsize=16)
def _tables(framing: Framing) -> tuple[Any, ...]:
    require(framing.window >= LEAST_WINDOW, f"a frame must hold at least {LEAST_WINDOW} samples")
    bins = len(framing.frequencies)
    taper_correlation = np.fft.irfft(np.abs(np.fft.rfft(framing.taper, framing.fft_size)) ** 2)
    max_lag = int(framing.window / PERIODS_PER_WINDOW)
    return (
        mel_filters(framing, MEL_BANDS),
        dct_matrix(_core.CEPSTRA + 1, MEL_BANDS)[1:],
        band_edges(framing, _core.BANDS + 1, bins),
        band_edges(framing, _core.BANDS + 2, bins - 1),
        as_float32(taper_correlation[0] / taper_correlation[: max_lag + 2]),
        SHORTEST_PERIOD,
        framing.rate / framing.fft_size,
    )
