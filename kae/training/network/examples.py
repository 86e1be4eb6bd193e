"""Training examples, mixed on the fly by adding power spectra."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kae.arrays import Floats, Ints
from kae.augment.augmenter import Augmenter
from kae.training.network.bank import Bank, Pool, Variant

ROWS = 192
LEAD_IN = 64  # rows that only fill the running means

OPENING_CHANCE = 0.3  # the example is the start of a recording
ALONE_CHANCE = 0.38  # an opening has no background
LATE_START_CHANCE = 0.35  # an opening's background starts, or fades in, after digital silence
ALONE_GAP = 25  # rows of silence, at least, after a clip with no background
NO_EFFECT_CHANCE = 0.1
# Each example draws its share of distractors from these: effects come in scenes, with other sounds between.
DISTRACTOR_SHARES = (0.08, 0.08, 0.08, 0.08, 0.9)
BURST_CHANCE = 0.15  # a distractor is cut from a background
GROUP_CHANCE = 0.6
BLEND_CHANCE = 0.3  # a second clip of the same sound is laid over the first
LONG_CHANCE = 0.03  # an effect goes on for several clips
DISTORT_CHANCE = 0.5
EQUALISER_DB = 5.0


@dataclass(frozen=True, eq=False)
class Batch:
    quick: Floats  # [example, 2, time, band]
    sharp: Floats
    sounds: Ints  # [example, row]
    kinds: Ints


def make_batch(
    bank: Bank, size: int, rng: np.random.Generator, distractor_shares: Sequence[float] | None = None
) -> Batch:
    examples = [
        _SpectralMixer(bank, rng, share).finish() for share in rng.choice(distractor_shares or DISTRACTOR_SHARES, size)
    ]
    return Batch(*(np.stack(part) for part in zip(*examples, strict=True)))


def _power(level_db: float) -> float:
    return float(10 ** (level_db / 10))


class _SpectralMixer(Augmenter):
    """Effects and distractors over a background of unit level."""

    def __init__(self, bank: Bank, rng: np.random.Generator, distractor_share: float) -> None:
        super().__init__(bank.settings.rate, rng)
        self.bank, self.front_end, self.distractor_share = bank, bank.front_end, distractor_share
        self.wet = self.chance(bank.settings.reverberation)
        opening = self.chance(OPENING_CHANCE)
        self.rows = ROWS if opening else ROWS + LEAD_IN
        self.powers = np.zeros((self.rows, self.front_end.columns), np.float32)
        self.sounds = np.full(self.rows, len(bank.sounds) - 1)
        self.kinds = np.zeros(self.rows, np.int64)
        if (opening and self.chance(ALONE_CHANCE)) or not any(bank.beds):
            self._lay_foreground(0 if self.chance(0.7) else int(rng.integers(30)), ALONE_GAP)
            return
        self._lay_background()
        if opening and self.chance(LATE_START_CHANCE):
            start, fade = rng.integers(1, 35), rng.choice((1, 1, 5, 25))
            self.powers *= np.clip((np.arange(self.rows) + 1 - start) / fade, 0, 1)[:, None] ** 2
            self.sounds[:start] = len(bank.sounds) - 1
        if not self.chance(NO_EFFECT_CHANCE * (2 if opening else 1)):
            self._lay_foreground(int(rng.integers(self.rows - ROWS + 40)))
        elif opening:
            end = rng.integers(ROWS // 2, ROWS)
            self.powers[end:], self.sounds[end:] = 0, len(bank.sounds) - 1

    def _draw(self, pool: Pool) -> Variant:
        return self.pick(pool.of(self.wet))

    def _colour(self, variant: Variant) -> Floats:
        """Gains of a random smooth equaliser, at times with a band limit, that keep the variant's level."""
        pitch = np.log(self.front_end.frequencies + 100)
        gains = 10 ** (self.equaliser_db(pitch, 0.3, 4, EQUALISER_DB) / 10) * self._band_limit(0.15, 0.15)
        spectrum = variant.powers[::3].sum(0)
        before, after = (self.front_end.row_powers(each) + 1e-9 for each in (spectrum, spectrum * gains))
        return (gains * before / after).astype(np.float32)

    def _band_limit(self, low_pass_chance: float, high_pass_chance: float) -> Floats:
        hertz = self.front_end.frequencies.astype(float)
        gains = np.ones(self.front_end.columns)
        if self.chance(low_pass_chance):
            cut_off = self.front_end.rate * (0.235 if self.chance(0.5) else self.rng.uniform(0.18, 0.45))
            gains /= 1 + (hertz / cut_off) ** self.rng.uniform(20, 120)
        if self.chance(high_pass_chance):
            gains /= 1 + (30 * 10 ** self.rng.random() / hertz) ** self.rng.uniform(2, 6)
        return gains

    def _lay_background(self) -> None:
        beds = [pool for pool in self.bank.beds if pool]
        pool, level, row = self.pick(beds), 1.0, 0
        while row < self.rows:
            variant = self._distort(self._draw(pool))
            first = self.rng.integers(len(variant.powers)) if row == 0 and self.rows > ROWS else 0
            piece = variant.powers[first : first + self.rows - row]
            self.powers[row : row + len(piece)] = piece * (self._colour(variant) * level)
            self.sounds[row : row + len(piece)] = variant.sound
            row += len(piece)
            if self.chance(0.3):
                pool, level = self.pick(beds), _power(self.rng.normal(0, 4))
        if self.chance(0.25):
            variant = self._draw(self.pick(beds))
            gains = self._colour(variant) * _power(self.rng.uniform(-20, -3))
            self.powers += np.resize(variant.powers, self.powers.shape) * gains

    def _lay_foreground(self, row: int, least_gap: int = 4) -> None:
        pools = self._scene()
        while row < self.rows:
            level = _power(self.rng.uniform(*(self.bank.settings.snr_db if self.chance(0.9) else (15, 45))))
            if self.chance(self.distractor_share) and any(self.bank.beds):
                row = self._lay_clip(self._distractor(), row, level)
            else:
                pool = self.pick(pools)
                for _ in range(4 if self.chance(LONG_CHANCE) else 1):
                    other = self._draw(pool) if self.chance(BLEND_CHANCE) else None
                    row = self._lay_clip(self._draw(pool), row, level, other)
            row += least_gap + int(self.rng.integers(41) if self.chance(0.85) else self.rng.integers(41, 126))

    def _scene(self) -> list[Pool]:
        """The effects to draw from: all, or those of one group."""
        groups = self.bank.settings.groups
        if groups and self.chance(GROUP_CHANCE):
            return [self.bank.effects[self.bank.sounds.index(label)] for label in self.pick(groups)]
        return self.bank.effects

    def _distractor(self) -> Variant:
        """A short sound, or a loud burst of background, lest everything loud and new count as an effect."""
        # Not of the last background, the noise, whose bursts would be too like engines and crowds.
        beds = [pool for pool in self.bank.beds[:-1] if pool]
        if self.bank.distractors and not (beds and self.chance(BURST_CHANCE)):
            return self._draw(self.bank.distractors)
        bed = self._draw(self.pick(beds or self.bank.beds[-1:]))
        first = self.rng.integers(len(bed.powers) // 2 + 1)
        part = slice(first, first + self.rng.integers(15, 130))
        return replace(bed, powers=bed.powers[part], active=bed.active[part])

    def _distort(self, variant: Variant) -> Variant:
        """At times move the pitch alone, let the level drift, or change the contrast of the spectrogram."""
        powers = variant.powers
        if self.chance(DISTORT_CHANCE):
            powers = powers.take(self.front_end.transposition(1.2 ** self.rng.uniform(-1, 1)), 1)
        if self.chance(DISTORT_CHANCE):
            knots = self.rng.normal(0, 0.6, len(powers) // 20 + 2)
            drift = np.interp(np.arange(len(powers)) / 20, np.arange(len(knots)), knots)
            powers = powers * np.exp(drift, dtype=np.float32)[:, None]
        if self.chance(DISTORT_CHANCE):
            powers = (powers + 1e-15) ** self.rng.uniform(0.85, 1.2)
        if powers is variant.powers:
            return variant
        return replace(variant, powers=powers / (self.front_end.row_powers(powers)[variant.active].mean() + 1e-9))

    def _lay_clip(self, variant: Variant, row: int, level: float, other: Variant | None = None) -> int:
        """Add a clip whose sound starts at `row`, and give the row after its end."""
        if row >= self.rows:
            return row
        variant = self._distort(variant)
        powers, active = variant.powers * self._colour(variant), variant.active
        if other:
            shared = min(len(powers), len(other.powers))
            gains = self._colour(other) * _power(self.rng.uniform(-8, 2))
            powers[:shared] += other.powers[:shared] * gains * active[:shared, None]
            level /= float(self.front_end.row_powers(powers)[active].mean())
        sounding = np.flatnonzero(active)
        skip = max(0, sounding[0] - row)
        start = row - sounding[0] + skip
        powers, active = powers[skip : skip + self.rows - start], active[skip : skip + self.rows - start]
        span = slice(start, start + len(powers))
        self.powers[span] += powers * level
        self.sounds[span][active] = variant.sound
        self.kinds[span][active] = variant.kind
        return int(row + sounding[-1] - sounding[0] + 1)

    def finish(self) -> tuple[Floats, Floats, Ints, Ints]:
        """Pass the mixture through a random channel, and give the network's inputs and targets."""
        self.powers *= self._band_limit(0.2, 0.1).astype(np.float32)
        if self.chance(0.25):
            hiss = self.rng.standard_exponential(self.powers.shape, np.float32)
            self.powers += (hiss + 1) * (_power(self.rng.uniform(-55, -20)) / 128)
        quick, sharp = self.front_end.network_inputs(self.powers)
        steps = quick.shape[1] // self.rows
        return quick[:, -ROWS * steps :], sharp[:, -ROWS:], self.sounds[-ROWS:], self.kinds[-ROWS:]
