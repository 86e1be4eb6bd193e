"""Spectra of many variants of each clip, made once, so that a training mixture costs only a few additions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from kae.arrays import Bools, Floats
from kae.augment.clips import active_spans, source_weights
from kae.augment.synthesis import SYNTHESISERS, Studio
from kae.augment.transforms import change_speed, reverberate
from kae.corpus import Clip, DataSet
from kae.corpus.splits import by_label
from kae.encoders.spectra import NetworkFrontEnd
from kae.errors import KaeError, check_known
from kae.spans.frames import frames_of
from kae.training.network.settings import NetSettings

LONGEST_EFFECT = 8.0
LONGEST_BED = 16.0
ROOMS = 500
# Backgrounds take wider changes of speed than effects: slowed music and ambience are the hardest to tell from engines.
BED_SPEED = 1.7
BED_VARIANTS = 2
DISTRACTOR_VARIANTS = 5
UNLABELLED_VARIANTS = 6
UNLABELLED = -1
AMPLE_SOURCES = 60  # an effect that has fewer, and that the groups leave out, gets fewer variants and turns
OVERLOAD_CHANCE = 0.2


@dataclass(frozen=True, eq=False)
class Variant:
    """`powers` has unit level where `active`, and runs on through the room's tail."""

    powers: Floats
    active: Bools
    sound: int  # UNLABELLED if it may hold any
    kind: int  # 0 for a bed, then the effects, then the kinds of distractor
    is_recorded: bool  # or else it was synthesised, and holds nothing but its sound


class Pool:
    """Variants to draw from, dry or in a room."""

    def __init__(self) -> None:
        self.variants: dict[bool, list[Variant]] = {False: [], True: []}

    def __bool__(self) -> bool:
        return any(self.variants.values())

    def of(self, wet: bool) -> list[Variant]:
        return self.variants[wet] or self.variants[not wet]


class Bank:
    def __init__(
        self,
        clips: Sequence[Clip],
        effects: Sequence[str],
        backgrounds: Sequence[str],
        settings: NetSettings,
        unlabelled: Sequence[Clip] = (),
    ) -> None:
        """The sounds are `effects`, then `backgrounds`, and silence counts as the last of those."""
        if not effects or not backgrounds:
            raise KaeError("a network needs at least one effect and one background")
        self.settings = settings
        self.front_end = NetworkFrontEnd(settings.rate)
        self.sounds = [*effects, *backgrounds]
        self._check_names(effects)
        self._studio = studio = Studio(settings.rate, np.random.default_rng(settings.seed))
        self._rooms = [studio.room() for _ in range(min(ROOMS, settings.variants))]
        self.effects = [Pool() for _ in effects]
        self.beds = [Pool() for _ in backgrounds]
        self.distractors, self.unlabelled = Pool(), Pool()
        self.cross_terms = self._cross_terms()

        doubtful = dict.fromkeys(
            clip for clip in clips if settings.doubtful and re.search(settings.doubtful, clip.name)
        )
        clips, unlabelled = [clip for clip in clips if clip not in doubtful], [*unlabelled, *doubtful]
        kinds = {clip: kind for clip in clips if clip.label in backgrounds and (kind := self._kind(clip))}
        self.kinds = ["", *effects, *sorted(set(kinds.values()))]
        groups = by_label(clip for clip in clips if clip not in kinds and len(clip.samples))
        sources = np.array([len({clip.source for clip in groups.get(label, [])}) for label in effects])
        is_main = np.isin(effects, list(chain(*settings.groups)) or effects)
        self.shares = np.where(is_main, 1, np.sqrt(np.clip(sources / AMPLE_SOURCES, 0.1, 1)))
        for sound, (label, pool) in enumerate(zip(self.sounds, self.effects + self.beds, strict=True)):
            count = round(settings.variants * (self.shares[sound] if label in effects else BED_VARIANTS))
            if label in effects:
                for clip in self._spread(groups.get(label, []), count):
                    self._add(pool, self._effect(clip), sound, sound + 1)
            else:
                for clip in self._spread(groups.get(label, []), count, by_length=True):
                    self._add(pool, self._bed(clip), sound, 0)
            for name, share in settings.synthesised.get(label, {}).items():
                for _ in range(round(share * count)):
                    samples = SYNTHESISERS[name](studio)
                    self._add(pool, samples, sound, sound + 1 if label in effects else 0, is_recorded=False)
                    if label in backgrounds and studio.chance(0.4):
                        burst = samples[: round(studio.between(0.5, LONGEST_EFFECT) * settings.rate)]
                        self._add(self.distractors, burst, sound, 0, is_recorded=False)
        for clip in self._spread(list(kinds), settings.variants * DISTRACTOR_VARIANTS):
            self._add(
                self.distractors, self._effect(clip), self.sounds.index(clip.label), self.kinds.index(kinds[clip])
            )
        for clip in self._spread(unlabelled, settings.variants * UNLABELLED_VARIANTS, by_length=True):
            self._add(self.unlabelled, self._bed(clip), UNLABELLED, 0)
        for label, pool in zip(effects, self.effects, strict=True):
            if not pool:
                raise KaeError(f"the effect {label!r} has no clip with any sound in it")

    @classmethod
    def of(cls, data: DataSet, unlabelled: DataSet | None, settings: NetSettings) -> Self:
        backgrounds = [label for label in data.backgrounds if label in data.labels]
        others = list(unlabelled.clips(settings.rate)) if unlabelled else []
        return cls(list(data.clips(settings.rate)), data.effects, backgrounds, settings, others)

    def _cross_terms(self) -> Floats:
        """What the interference of two noises adds to the sum of their powers, relative to their geometric mean."""
        noises = self._studio.white(self._studio.clock(120)).reshape(2, -1)
        one, other, both = map(self.front_end.extract, (*noises, noises.sum(0)))
        return np.clip((both - one - other) / np.sqrt(one * other + 1e-30), -1.99, 2)

    def _check_names(self, effects: Sequence[str]) -> None:
        where, settings = "the network's settings", self.settings
        check_known(
            where,
            "sound",
            [*settings.synthesised, *settings.teacher_classes, *settings.incidental, *settings.emphasis],
            self.sounds,
        )
        check_known(where, "synthesiser", chain(*settings.synthesised.values()), SYNTHESISERS)
        check_known(where, "effect", chain(settings.steady, *settings.groups), effects)

    def _kind(self, clip: Clip) -> str | None:
        match = re.search(self.settings.distractors, clip.name) if self.settings.distractors else None
        return match and f"{clip.label}/{match[match.lastindex or 0]}"

    def _spread(self, clips: Sequence[Clip], count: int, by_length: bool = False) -> Iterator[Clip]:
        """Each clip as often as its weight says, and at least once."""
        if not clips:
            return
        weights = source_weights(clips) * (np.sqrt([len(clip.samples) for clip in clips]) if by_length else 1)
        for clip, weight in zip(clips, weights / weights.sum(), strict=True):
            yield from [clip] * max(1, round(count * weight))

    def _effect(self, clip: Clip) -> Floats:
        samples = self._studio.excerpt(clip.samples, LONGEST_EFFECT)
        return change_speed(samples, self._studio.speed(self.settings.speed))

    def _bed(self, clip: Clip) -> Floats:
        speed = self._studio.speed(BED_SPEED)
        length = round(LONGEST_BED * self.settings.rate * speed)
        start = self._studio.rng.integers(max(0, len(clip.samples) - length) + 1)
        return change_speed(clip.samples[start : start + length], speed)

    def _add(self, pool: Pool, samples: Floats, sound: int, kind: int, is_recorded: bool = True) -> None:
        hop, is_bed = self.front_end.timing.hop, pool in self.beds
        wet = self._studio.chance(self.settings.reverberation)
        played = reverberate(samples, self._studio.pick(self._rooms)) if wet else samples
        if not is_bed and self._studio.chance(OVERLOAD_CHANCE):  # as a small microphone is by a shot
            played = np.tanh(played * (self._studio.between(1.5, 15) / (np.abs(played).max() + 1e-10)))
        if is_bed:
            powers = self.front_end.extract(played[: len(samples)])
            active = np.ones(len(powers), bool)
        else:
            lead = hop + int(self._studio.rng.integers(hop))
            powers = self.front_end.extract(np.pad(played, (lead, hop)))
            active = np.zeros(len(powers), bool)
            for onset, offset in active_spans(samples, self.settings.rate):
                active[frames_of(lead + onset, lead + offset, hop)] = True
        if active.any():
            powers /= self.front_end.row_powers(powers)[active].mean() + 1e-20
            pool.variants[wet].append(Variant(powers, active, sound, kind, is_recorded))
