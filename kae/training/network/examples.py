"""Training examples, mixed on the fly from power spectra."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter

from kae.arrays import Bools, Floats, Ints
from kae.augment.augmenter import Augmenter
from kae.augment.transforms import decibels
from kae.encoders.pretrained import SPEECH
from kae.training.network.bank import UNLABELLED, Bank, Pool, Variant

ROWS = 192
LEAD_IN = 64  # rows that only fill the running means

OPENING_CHANCE = 0.5  # the example is the start of a recording
ALONE_CHANCE = 0.2  # an opening has no background
LATE_START_CHANCE = 0.25  # an opening's background starts, or fades in, after digital silence
ALONE_GAP = 25  # rows of silence, at most, around a clip with no background
LASTING_CHANCE = 0.35  # one effect goes on, or comes again, all through the example
UNLABELLED_CHANCE = 0.2  # a background or a distractor is audio without labels
NO_EFFECT_CHANCE = 0.15
OVERLAP_CHANCE = 0.2  # a second row of effects lies over the first
COVER_CHANCE = 0.35  # speech or music lies over the effects
COVER_DB = (-6.0, 13.0)
SPEECH_COVER_CHANCE = 0.6  # it is speech, if there is any, and else any of those
OVER_LASTING_CHANCE = 0.65
OVER_LASTING_DB = (-7.0, 7.0)
STEADY_CHANCE = 0.6  # the lasting effect is one of the steady ones
SUDDEN_CHANCE = 0.6  # what lies over it is one of the sudden ones
WARPED_CHANCE = 0.18  # the example is of warped clips, which only the teacher can judge
AUDIBLE_SHARE = 0.04  # of a row's power; the teacher's opinion of a fainter part counts for less
# Each example draws its share of distractors from these: effects come in scenes, with other sounds between.
DISTRACTOR_SHARES = (0.08, 0.08, 0.08, 0.08, 0.7)
BURST_CHANCE = 0.3  # a distractor is cut from a background
GROUP_CHANCE = 0.7
BLEND_CHANCE = 0.3  # a second clip of the same sound is laid over the first
DRIFT_CHANCE, CONTRAST_CHANCE = 0.5, 0.3
COMPRESSION_CHANCE, CODEC_CHANCE = 0.3, 0.2
EQUALISER_DB = 5.0


@dataclass(frozen=True, eq=False)
class Batch:
    powers: Floats  # [example, row, column]
    quick: Floats  # [example, 2, time, band]
    sharp: Floats
    sounds: Bools  # [example, row, sound]
    unlabelled: Bools  # [example, row]: whether any other sound may be there too
    recorded: Bools  # [example, row]: whether a recording is heard, and not synthesis alone
    kinds: Ints  # [example, row]: that of the loudest clip
    opinions: Floats  # [example, row, sound]: the most that the teacher hears in any one part
    warped: Bools  # [example]: its labels say nothing


def make_batch(
    bank: Bank, size: int, rng: np.random.Generator, distractor_shares: Sequence[float] | None = None
) -> Batch:
    examples = [
        _SpectralMixer(bank, rng, share).finish() for share in rng.choice(distractor_shares or DISTRACTOR_SHARES, size)
    ]
    return Batch(*(np.stack(part) for part in zip(*examples, strict=True)))


def _power(level_db: float) -> float:
    return decibels(2 * level_db)


class _SpectralMixer(Augmenter):
    """Effects and distractors over each other, and over a background. Levels are relative to the background's."""

    def __init__(self, bank: Bank, rng: np.random.Generator, distractor_share: float) -> None:
        super().__init__(bank.settings.rate, rng)
        self.bank, self.front_end, self.distractor_share = bank, bank.front_end, distractor_share
        self.beds = [pool for pool in bank.beds if pool]
        self.wet = self.chance(bank.settings.reverberation)
        self.opening = self.chance(OPENING_CHANCE)
        self.rows = ROWS if self.opening else ROWS + LEAD_IN
        self.powers = np.zeros((self.rows, self.front_end.columns), np.float32)
        self.sounds = np.zeros((self.rows, len(bank.sounds) + 1), bool)  # the last column is UNLABELLED
        self.recorded = np.zeros(self.rows, bool)
        self.kinds, self.loudest = np.zeros(self.rows, np.int64), np.zeros(self.rows)
        self.parts: list[tuple[slice, Floats, Floats]] = []  # the rows of each, its power and the teacher's opinions
        self.warped = bool(bank.warped) and self.chance(WARPED_CHANCE)
        if self.warped:
            self._lay_warped()
        elif self.chance(LASTING_CHANCE):
            self._lay_lasting()
        elif (self.opening and self.chance(ALONE_CHANCE)) or not self.beds:
            self._lay_foreground(0 if self.chance(0.7) else int(rng.integers(ALONE_GAP)), (0, 10), ALONE_GAP)
        else:
            self._lay_scene()

    def _lay_warped(self) -> None:
        for _ in range(self.pick((1, 1, 2))):
            variant, is_one_source, row = self._draw(self.bank.warped), self.chance(0.6), 0
            level, gap = _power(self.rng.uniform(-10, 0)), self.pick((0, 0, 6, 30))
            while row < self.rows:
                row = self._lay_clip(variant, row, level * _power(self.rng.normal(0, 3)))
                row += int(self.rng.integers(gap + 1))
                variant = variant if is_one_source else self._draw(self.bank.warped)
        if self.beds and self.chance(0.7):
            self._lay_background(_power(self.rng.uniform(-35, -5)))

    def _lay_scene(self) -> None:
        self._lay_background(1.0)
        if self.opening and self.chance(LATE_START_CHANCE):
            start, fade = self.rng.integers(1, 35), self.pick((1, 1, 5, 25))
            self._fade(np.clip((np.arange(self.rows) + 1 - start) / fade, 0, 1) ** 2)
        if self.chance(NO_EFFECT_CHANCE):
            end = self.rng.integers(ROWS // 2, ROWS) if self.opening else self.rows
            self._fade(np.arange(self.rows) < end)
            return
        low, high = self.bank.settings.snr_db if self.chance(0.8) else self.pick(((15, 25), (25, 40), (-10, 0)))
        for _ in range(1 + self.chance(OVERLAP_CHANCE)):
            self._lay_foreground(int(self.rng.integers(self.rows - ROWS + 40)), (low, high))
        if self.chance(COVER_CHANCE):
            self._lay_cover(_power((low + high) / 2))

    def _fade(self, gains: Floats | Bools) -> None:
        self.powers *= gains[:, None]
        self.sounds[gains == 0] = False
        self.parts = [(rows, levels * gains[rows], opinions) for rows, levels, opinions in self.parts]

    def _lay_lasting(self) -> None:
        """One sound from the start, as real recordings mostly hold it: a steady one unbroken, a short one repeated."""
        steady, sudden = self.bank.settings.steady, self.bank.settings.sudden
        pools = self._pools(steady) if steady and self.chance(STEADY_CHANCE) else self._scene()
        pool, row = self.pick(pools), 0 if self.chance(0.7) else int(self.rng.integers(60))
        variant, is_one_source, gap = self._draw(pool), self.chance(0.6), self.pick((0, 0, 6, 30))
        end = self.rows if self.chance(0.75) else int(self.rng.integers(self.rows // 2, self.rows))
        while row < end:
            row = self._lay_clip(variant, row, _power(self.rng.normal(0, 2))) - 1 + int(self.rng.integers(gap + 1))
            variant = variant if is_one_source else self._draw(pool)
            row += int(variant.active.sum() < 3)
        if self.beds and self.chance(0.75):
            self._lay_background(_power(self.rng.uniform(-35, -5)))
        if self.chance(OVER_LASTING_CHANCE):
            over = self._pools(sudden) if sudden and self.chance(SUDDEN_CHANCE) else None
            self._lay_foreground(int(self.rng.integers(self.rows - 40)), OVER_LASTING_DB, 15, over)
        if self.chance(COVER_CHANCE):
            self._lay_cover(1.0)

    def _draw(self, pool: Pool) -> Variant:
        return self.pick(pool.of(self.wet))

    def _colour(self, variant: Variant) -> Floats:
        """Gains of a random smooth equaliser, at times with a band limit, that keep the variant's level."""
        pitch = np.log(self.front_end.frequencies + 100)
        gains = 10 ** (self.equaliser_db(pitch, 0.3, 4, EQUALISER_DB) / 10) * self._band_limit(0.1, 0.15)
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
            gains /= 1 + (self.between(30, 450) / hertz) ** self.rng.uniform(2, 6)
        return gains

    def _add(self, row: int, powers: Floats, source: Variant, skipped: int = 0) -> None:
        """Plain sums of powers would be smoother than any real mixture, which a network notices."""
        mixed, terms = self.powers[row : row + len(powers)], self.bank.cross_terms
        first = self.rng.integers(len(terms) - len(powers))
        interference = np.sqrt(mixed * powers) * terms[first : first + len(powers)]
        mixed += powers
        mixed += interference
        if source.opinions is not None:
            opinions = source.opinions[skipped : skipped + len(powers)]
            self.parts.append((slice(row, row + len(powers)), self.front_end.row_powers(powers), opinions))

    def _opinions(self) -> Floats:
        heard = np.zeros((self.rows, len(self.bank.sounds)), np.float32)
        audible = AUDIBLE_SHARE * self.front_end.row_powers(self.powers) + 1e-3
        for rows, levels, opinions in self.parts:
            np.maximum(heard[rows], opinions * np.minimum(1, levels / audible[rows])[:, None], out=heard[rows])
        return heard

    def _lay_background(self, level: float) -> None:
        unlabelled = self.bank.unlabelled and self.chance(UNLABELLED_CHANCE)
        self._lay_beds([self.bank.unlabelled] if unlabelled else self.beds, level, 0, self.rows)
        if self.chance(0.25):
            self._lay_beds(self.beds, level * _power(self.rng.uniform(-20, -3)), 0, self.rows)

    def _lay_cover(self, level: float) -> None:
        """Any background but the last, the noise."""
        named = zip(self.bank.sounds[len(self.bank.effects) :], self.bank.beds[:-1], strict=False)
        if covers := {name: pool for name, pool in named if pool}:
            pools = [covers[SPEECH]] if SPEECH in covers and self.chance(SPEECH_COVER_CHANCE) else [*covers.values()]
            first = 0 if self.chance(0.5) else int(self.rng.integers(self.rows - 30))
            end = self.rows if self.chance(0.5) else int(self.rng.integers(first + 20, self.rows))
            self._lay_beds([self.pick(pools)], level * _power(self.rng.uniform(*COVER_DB)), first, end)

    def _lay_beds(self, pools: Sequence[Pool], level: float, row: int, end: int) -> None:
        pool, own_level = self.pick(pools), level
        while row < end:
            variant = self._distort(self._draw(pool))
            first = self.rng.integers(len(variant.powers) // 2 + 1) if row == 0 and not self.opening else 0
            piece = variant.powers[first : first + end - row]
            self._add(row, piece * (self._colour(variant) * own_level), variant, int(first))
            self.sounds[row : row + len(piece), variant.sound] = True
            self.recorded[row : row + len(piece)] |= variant.is_recorded
            row += len(piece)
            if self.chance(0.3):
                pool, own_level = self.pick(pools), level * _power(self.rng.normal(0, 4))

    def _lay_foreground(
        self, row: int, levels_db: tuple[float, float], least_gap: int = 4, pools: Sequence[Pool] | None = None
    ) -> None:
        pools = pools or self._scene()
        while row < self.rows:
            level = _power(self.rng.uniform(*levels_db))
            if self.chance(self.distractor_share) and self.beds:
                row = self._lay_clip(self._distractor(), row, level)
            else:
                pool = self.pick(pools)
                other = self._draw(pool) if self.chance(BLEND_CHANCE) else None
                row = self._lay_clip(self._draw(pool), row, level, other)
            row += least_gap + int(self.rng.integers(41) if self.chance(0.85) else self.rng.integers(41, 126))

    def _scene(self) -> list[Pool]:
        """The effects to draw from: those of one group, or a few of all."""
        effects, groups, shares = self.bank.effects, self.bank.settings.groups, self.bank.shares
        if groups and self.chance(GROUP_CHANCE):
            return self._pools(self.pick(groups))
        return [effects[index] for index in self.rng.choice(len(effects), 6, p=shares / shares.sum())]

    def _pools(self, labels: Sequence[str]) -> list[Pool]:
        return [self.bank.effects[self.bank.sounds.index(label)] for label in labels]

    def _distractor(self) -> Variant:
        """A short sound, or a loud burst of background, lest everything loud and new count as an effect."""
        if self.bank.unlabelled and self.chance(2 * UNLABELLED_CHANCE):
            return self._draw(self.bank.unlabelled)
        # Not of the last background, the noise, whose bursts would be too like engines and crowds.
        beds = [pool for pool in self.bank.beds[:-1] if pool]
        if self.bank.distractors and not (beds and self.chance(BURST_CHANCE)):
            return self._draw(self.bank.distractors)
        bed = self._draw(self.pick(beds or self.bank.beds[-1:]))
        first = self.rng.integers(len(bed.powers) // 2 + 1)
        part = slice(first, first + self.rng.integers(15, 130))
        opinions = None if bed.opinions is None else bed.opinions[part]
        return replace(bed, powers=bed.powers[part], active=bed.active[part], opinions=opinions)

    def _distort(self, variant: Variant) -> Variant:
        """At times let the level drift, or change the contrast of the spectrogram."""
        powers = variant.powers
        if self.chance(DRIFT_CHANCE):
            knots = self.rng.normal(0, 0.6, len(powers) // 20 + 2)
            drift = np.interp(np.arange(len(powers)) / 20, np.arange(len(knots)), knots)
            powers = powers * np.exp(drift, dtype=np.float32)[:, None]
        if self.chance(CONTRAST_CHANCE):
            powers = (powers + 1e-15) ** self.rng.uniform(0.9, 1.15)
        if powers is variant.powers:
            return variant
        return replace(variant, powers=powers / (self.front_end.row_powers(powers)[variant.active].mean() + 1e-9))

    def _lay_clip(self, variant: Variant, row: int, level: float, other: Variant | None = None) -> int:
        """Add a clip whose sound starts at `row`, and give the row after its end."""
        variant = self._distort(variant)
        sounding = np.flatnonzero(variant.active).tolist()
        skip = max(0, sounding[0] - row)
        start = row - sounding[0] + skip
        part = slice(skip, skip + self.rows - start)
        powers, active = variant.powers[part] * (self._colour(variant) * level), variant.active[part]
        self._add(start, powers, variant, skip)
        if other:
            shared = min(len(powers), len(other.powers))
            gains = self._colour(other) * (level * _power(self.rng.uniform(-10, 0)))
            self._add(start, other.powers[:shared] * gains * active[:shared, None], other)
        rows = start + np.flatnonzero(active)
        self.sounds[rows, variant.sound] = True
        self.recorded[rows] |= variant.is_recorded
        loudest = rows[self.loudest[rows] < level]
        self.kinds[loudest], self.loudest[loudest] = variant.kind, level
        return int(row + sounding[-1] - sounding[0] + 1)

    def _compress(self) -> None:
        """A recorder's automatic gain, or a broadcaster's compressor: quick to turn down, and slow to recover."""
        levels, keep = self.front_end.row_powers(self.powers), np.exp(-1 / self.between(2, 30))
        followed = np.maximum(levels, lfilter([1 - keep], [1, -keep], levels))
        threshold = levels.max() * _power(self.rng.uniform(-35, -10)) + 1e-12
        gains = np.maximum(followed / threshold, 1) ** -self.rng.uniform(0.3, 0.9)
        self.powers *= (gains / gains.mean()).astype(np.float32)[:, None]

    def finish(self) -> tuple[Floats, Floats, Floats, Bools, Bools, Bools, Ints, Floats, bool]:
        """Pass the mixture through a random channel, and give the network's inputs and targets."""
        opinions = self._opinions()[-ROWS:]
        self.powers *= self._band_limit(0.15, 0.25).astype(np.float32)
        if self.chance(0.25):
            hiss = self.rng.standard_exponential(self.powers.shape, np.float32)
            self.powers += (hiss + 1) * (_power(self.rng.uniform(-55, -20)) / 128)
        if self.chance(COMPRESSION_CHANCE):
            self._compress()
        if self.chance(CODEC_CHANCE):  # which spends no bits on the weakest bands
            masked = self.front_end.row_powers(self.powers)[:, None] * _power(self.rng.uniform(-60, -38)) + 1e-20
            self.powers *= self.powers / (self.powers + masked)
        quick, sharp = self.front_end.network_inputs(self.powers)
        sounds, steps = self.sounds[-ROWS:], quick.shape[1] // self.rows
        # The last background stands for the lack of the others.
        sounds[:, -2] = ~sounds[:, len(self.bank.effects) : -2].any(1)
        inputs = self.powers[-ROWS:], quick[:, -ROWS * steps :], sharp[:, -ROWS:]
        labels = sounds[:, :UNLABELLED], sounds[:, UNLABELLED], self.recorded[-ROWS:], self.kinds[-ROWS:]
        return *inputs, *labels, opinions, self.warped
