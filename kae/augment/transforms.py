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


def room_response(rate: int, rng: np.random.Generator) -> Floats:
    """A random room: the direct sound, a few early reflections, and a diffuse tail whose treble mostly dies first."""
    from scipy.fft import irfft, rfft

    decay_time = np.exp(rng.uniform(np.log(0.25), np.log(1.4)))
    time = np.arange(round(decay_time * rate)) / rate
    spectrum = rfft(rng.standard_normal(len(time)))
    bass = 1 / (1 + (np.linspace(0, 1, len(spectrum)) / rng.uniform(0.1, 0.6)) ** 2)
    tail = irfft(spectrum * bass, len(time)) * 1e-3 ** (time / decay_time)
    tail += irfft(spectrum * (1 - bass), len(time)) * 1e-3 ** (time / decay_time / rng.uniform(0.5, 1.1))
    tail[: round(rng.uniform(0.001, 0.02) * rate)] = 0
    tail /= np.linalg.norm(tail)
    tail[rng.integers(1, round(0.07 * rate), 6)] += rng.normal(0, rng.uniform(0, 0.25), 6)
    tail[0] = decibels(rng.uniform(-20, 4))
    return (tail / np.linalg.norm(tail)).astype(np.float32)


def reverberate(samples: Floats, response: Floats) -> Floats:
    """The sound in a room, tail included."""
    from scipy.signal import fftconvolve

    return fftconvolve(samples, response).astype(np.float32)
