"""The random changes from which every trainer makes its variants of a sound."""

from collections.abc import Sequence

import numpy as np

from kae.arrays import Floats
from kae.augment.clips import active_spans
from kae.augment.transforms import decibels

RIPPLES = 4  # cosines that add up to an equaliser's curve


class Augmenter:
    def __init__(self, rate: int, rng: np.random.Generator) -> None:
        self.rate, self.rng = rate, rng

    def between(self, low: float, high: float) -> float:
        """Drawn evenly on a logarithmic scale."""
        return float(low * (high / low) ** self.rng.random())

    def gain(self, low_db: float, high_db: float) -> float:
        return decibels(self.rng.uniform(low_db, high_db))

    def chance(self, chance: float) -> bool:
        return bool(self.rng.random() < chance)

    def pick[T](self, options: Sequence[T]) -> T:
        return options[int(self.rng.integers(len(options)))]

    def speed(self, limit: float) -> float:
        """A factor between `1 / limit` and `limit`, most often near 1."""
        return float(limit ** self.rng.triangular(-1, 0, 1))

    def equaliser_db(self, positions: Floats, slowest: float, fastest: float, depth_db: float) -> Floats:
        """A smooth curve over bands at `positions`. Its ripples turn by `slowest` to `fastest` radians a unit."""
        turns = np.outer(positions, self.rng.uniform(slowest, fastest, RIPPLES))
        ripples = np.cos(turns + self.rng.uniform(0, 2 * np.pi, RIPPLES))
        return ripples @ self.rng.normal(0, depth_db * np.sqrt(2 / RIPPLES), RIPPLES)

    def excerpt(self, samples: Floats, longest: float) -> Floats:
        """At most `longest` seconds of a clip, from where it starts to sound, without silence at either end."""
        spans = active_spans(samples, self.rate)
        if not spans:
            return samples[: round(longest * self.rate)]
        start, end = spans[0][0], spans[-1][1]
        limit = round(longest * self.rate)
        if end - start > limit and self.chance(0.5):
            onset, offset = spans[self.rng.integers(len(spans))]
            start = int(self.rng.integers(onset, max(onset, offset - limit) + 1))
        return samples[start : min(end, start + limit)]

    def room(self) -> Floats:
        """A random response: the direct sound, early reflections, and a diffuse tail whose treble mostly dies first."""
        from scipy.fft import irfft, rfft

        rate, rng = self.rate, self.rng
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
