"""Changes to a waveform that leave its label true."""

import numpy as np
import soxr

from kae.arrays import Floats


def decibels(level: float) -> float:
    """The amplitude ratio of a level in dB."""
    return float(10 ** (level / 20))


def rms(samples: Floats) -> float:
    """Never zero, so that it is safe to divide by."""
    return float(np.sqrt(np.square(samples).sum() / max(1, len(samples)))) + 1e-10


def change_speed(samples: Floats, factor: float) -> Floats:
    """Play `factor` times as fast, which also raises the pitch."""
    if factor == 1:
        return samples
    changed = soxr.resample(samples, factor, 1, quality="MQ")
    return changed if len(changed) else samples


def reverberate(samples: Floats, response: Floats) -> Floats:
    """The sound in a room, tail included."""
    from scipy.fft import irfft, next_fast_len, rfft  # scipy.signal takes over a second to import

    length = len(samples) + len(response) - 1
    size = next_fast_len(length, real=True)
    return irfft(rfft(samples, size) * rfft(response, size), size)[:length].astype(np.float32)
