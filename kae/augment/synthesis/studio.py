"""The parts that synthetic sounds are built from."""

import numpy as np

from kae.arrays import Floats
from kae.augment.augmenter import Augmenter
from kae.augment.transforms import reverberate, rms

TABLE = 1 << 12


class Studio(Augmenter):
    """Random signals at one sample rate. Unless they are envelopes, they come at unit level."""

    def clock(self, seconds: float) -> Floats:
        """The time of each sample."""
        return np.arange(max(2, round(seconds * self.rate)), dtype=np.float32) / self.rate

    def wander(self, time: Floats, hertz: float) -> Floats:
        """A random line through `hertz` standard normal points a second."""
        points = self.rng.standard_normal(int(time[-1] * hertz) + 3)
        return np.interp(time * hertz + self.rng.random(), np.arange(len(points)), points).astype(np.float32)

    def swell(self, time: Floats, attack: float, release: float) -> Floats:
        return np.minimum(1, time / attack) * np.minimum(1, (time[-1] - time) / release)

    def cycles(self, pitch: Floats) -> Floats:
        """The phase, in turns, of a pitch given for each sample."""
        return np.cumsum(pitch.astype(float)) / self.rate + self.rng.random()

    def tone(self, pitch: Floats, harmonics: Floats, aligned: bool = False) -> Floats:
        """A periodic wave with these harmonic amplitudes. In `aligned` phases they make a train of pulses."""
        from scipy.fft import irfft  # slow to import, and most stages of a recipe synthesise nothing

        harmonics = harmonics[: max(1, min(TABLE // 8, int(self.rate / 2 / pitch.max())))]
        phases = self.rng.normal(0, 0.4 if aligned else 10, len(harmonics))
        table = unit(irfft(np.r_[0, harmonics * np.exp(1j * phases)], TABLE)).astype(np.float32)
        return table.take((self.cycles(pitch) * TABLE).astype(np.int64) & (TABLE - 1))

    def harmonics(self, count: int, slope: float, scatter_db: float) -> Floats:
        return np.arange(1.0, count + 1) ** -slope * 10 ** (self.rng.normal(0, scatter_db, count) / 20)

    def shape(self, samples: Floats, low: float, high: float, slope: float = 1.0, ripple_db: float = 3.0) -> Floats:
        """Keep the band from `low` to `high` Hz, falling by 6 dB x `slope` an octave above, with random resonances."""
        from scipy.fft import irfft, next_fast_len, rfft

        size = next_fast_len(len(samples), real=True)
        hertz = np.fft.rfftfreq(size, 1 / self.rate).astype(np.float32) + 1
        knots = np.geomspace(30, self.rate / 2, self.rng.integers(8, 40))
        gains = np.interp(hertz, knots, 10 ** (self.rng.normal(0, ripple_db, len(knots)) / 20)).astype(np.float32)
        gains /= (1 + (low / hertz) ** 2) * (1 + (hertz / high) ** 2) ** (slope / 2)
        return unit(irfft(rfft(samples, size) * gains, size)[: len(samples)])

    def white(self, time: Floats) -> Floats:
        return self.rng.standard_normal(len(time), np.float32)

    def noise(self, time: Floats, low: float, high: float, slope: float = 1.0, ripple_db: float = 3.0) -> Floats:
        return self.shape(self.white(time), low, high, slope, ripple_db)

    def clicks(self, time: Floats, per_second: Floats | float) -> Floats:
        """Impulses of uneven size at random moments."""
        happens = self.rng.random(len(time)) < per_second / self.rate
        return (happens * self.white(time) ** 3).astype(np.float32)

    def ring(self, seconds: float, low: float, high: float, modes: int) -> Floats:
        """A struck object: modes between `low` and `high` Hz that die away within `seconds`."""
        time = self.clock(seconds)
        hertz = np.array([[self.between(low, high) % (self.rate / 2)] for _ in range(modes)], np.float32)
        damping = self.rng.uniform(5, 20, (modes, 1)).astype(np.float32) / seconds
        return unit(self.rng.random(modes, np.float32) @ (np.sin(2 * np.pi * hertz * time) * np.exp(-damping * time)))

    def in_room(self, samples: Floats) -> Floats:
        return unit(reverberate(samples, self.room())[: len(samples)])

    def add(self, track: Floats, samples: Floats, onset: float) -> None:
        part = track[max(0, round(onset * self.rate)) :][: len(samples)]
        part += samples[: len(part)]


def unit(samples: Floats) -> Floats:
    return samples / rms(samples)
