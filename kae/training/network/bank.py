"""Spectra of many variants of each clip, made once, so that a training mixture costs only a few additions."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import torch

from kae.arrays import Bools, Floats, starts_of
from kae.augment.clips import active_spans, source_weights
from kae.augment.synthesis import SYNTHESISERS, Studio
from kae.augment.transforms import change_speed, reverberate
from kae.corpus import Clip, DataSet
from kae.corpus.splits import by_label
from kae.encoders.spectra import NetworkFrontEnd
from kae.errors import KaeError, check_known
from kae.spans.frames import frames_of
from kae.training.network.hardware import made_in_order
from kae.training.network.settings import NetSettings
from kae.training.network.teacher import Teacher

LONGEST_EFFECT = 8.0
LONGEST_BED = 16.0
ROOMS = 500
# Backgrounds take wider changes of speed than effects: slowed music and ambience are the hardest to tell from engines.
BED_SPEED = 1.7
BED_VARIANTS = 2
DISTRACTOR_VARIANTS = 5
UNLABELLED_VARIANTS = 6
WARPED_VARIANTS, WARP_SPEED, REVERSAL_CHANCE = 12, 2.2, 0.2
UNLABELLED = -1
AMPLE_SOURCES = 60  # an effect that has fewer, and that the groups leave out, gets fewer variants and turns
OVERLOAD_CHANCE = 0.2
BURST_CHANCE = 0.4  # a synthesised background gives a distractor too
VARIANTS_AT_ONCE = 64


@dataclass(frozen=True, eq=False)
class Variant:
    """`powers` has unit level where `active`, and runs on through the room's tail."""

    powers: Floats
    active: Bools
    sound: int  # UNLABELLED if it may hold any
    kind: int  # 0 for a bed, then the effects, then the kinds of distractor
    is_recorded: bool  # or else it was synthesised, and holds nothing but its sound
    opinions: Floats | None = None  # [row, sound]: what the teacher hears in it alone


class Pool:
    """Variants to draw from, dry or in a room."""

    def __init__(self) -> None:
        self.variants: dict[bool, list[Variant]] = {False: [], True: []}

    def __bool__(self) -> bool:
        return any(self.variants.values())

    def of(self, wet: bool) -> list[Variant]:
        return self.variants[wet] or self.variants[not wet]


class _Order(NamedTuple):
    """For one variant."""

    pool: Pool
    play: Callable[[Studio], Floats]
    sound: int
    kind: int = 0
    is_recorded: bool = True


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
        self.teacher = Teacher(settings, self.sounds, self.front_end) if settings.teacher else None
        studio = Studio(settings.rate, np.random.default_rng(settings.seed))
        self._rooms = [studio.room() for _ in range(min(ROOMS, settings.variants))]
        self.effects = [Pool() for _ in effects]
        self.beds = [Pool() for _ in backgrounds]
        self.distractors, self.unlabelled, self.warped = Pool(), Pool(), Pool()
        self.cross_terms = self._cross_terms(studio)

        doubtful = dict.fromkeys(clip for clip in clips if settings.doubts(clip.name))
        clips, unlabelled = [clip for clip in clips if clip not in doubtful], [*unlabelled, *doubtful]
        kinds = {clip: kind for clip in clips if clip.label in backgrounds and (kind := self._kind(clip))}
        self.kinds = ["", *effects, *sorted(set(kinds.values()))]
        groups = by_label(clip for clip in clips if clip not in kinds and len(clip.samples))
        sources = np.array([len({clip.source for clip in groups.get(label, [])}) for label in effects])
        is_main = np.isin(effects, list(chain(*settings.groups)) or effects)
        self.shares = np.where(is_main, 1, np.sqrt(np.clip(sources / AMPLE_SOURCES, 0.1, 1)))
        orders = [order for sound, label in enumerate(self.sounds) for order in self._orders(sound, groups.get(label))]
        for clip in _spread(list(kinds), settings.variants * DISTRACTOR_VARIANTS):
            names = self.sounds.index(clip.label), self.kinds.index(kinds[clip])
            orders.append(_Order(self.distractors, partial(self._effect, clip), *names))
        for clip in _spread(unlabelled, settings.variants * UNLABELLED_VARIANTS, by_length=True):
            orders.append(_Order(self.unlabelled, partial(_bed, clip), UNLABELLED))
        if self.teacher:
            sounding = [clip for clip in (*clips, *unlabelled) if len(clip.samples)]
            for clip in _spread(sounding, settings.variants * WARPED_VARIANTS, by_length=True):
                orders.append(_Order(self.warped, partial(_warped, clip), UNLABELLED))
        self._fill(orders)
        for label, pool in zip(effects, self.effects, strict=True):
            if not pool:
                raise KaeError(f"the effect {label!r} has no clip with any sound in it")

    @classmethod
    def of(cls, data: DataSet, unlabelled: DataSet | None, settings: NetSettings) -> Self:
        backgrounds = [label for label in data.backgrounds if label in data.labels]
        others = list(unlabelled.clips(settings.rate)) if unlabelled else []
        return cls(list(data.clips(settings.rate)), data.effects, backgrounds, settings, others)

    def _cross_terms(self, studio: Studio) -> Floats:
        """What the interference of two noises adds to the sum of their powers, relative to their geometric mean."""
        noises = studio.white(studio.clock(120)).reshape(2, -1)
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
        check_known(where, "effect", chain(settings.steady, settings.sudden, *settings.groups), effects)

    def _kind(self, clip: Clip) -> str | None:
        match = re.search(self.settings.distractors, clip.name) if self.settings.distractors else None
        return match and f"{clip.label}/{match[match.lastindex or 0]}"

    def _orders(self, sound: int, clips: Sequence[Clip] | None) -> Iterator[_Order]:
        is_effect, pool = sound < len(self.effects), (self.effects + self.beds)[sound]
        count = round(self.settings.variants * (self.shares[sound] if is_effect else BED_VARIANTS))
        kind = sound + 1 if is_effect else 0
        for clip in _spread(clips or [], count, by_length=not is_effect):
            yield _Order(pool, partial(self._effect if is_effect else _bed, clip), sound, kind)
        for name, share in self.settings.synthesised.get(self.sounds[sound], {}).items():
            yield from [_Order(pool, SYNTHESISERS[name], sound, kind, False)] * round(share * count)
            if not is_effect:
                burst = _Order(self.distractors, partial(_burst, SYNTHESISERS[name]), sound, 0, False)
                yield from [burst] * round(BURST_CHANCE * share * count)

    def _effect(self, clip: Clip, studio: Studio) -> Floats:
        return change_speed(studio.excerpt(clip.samples, LONGEST_EFFECT), studio.speed(self.settings.speed))

    def _fill(self, orders: Sequence[_Order]) -> None:
        """Each variant has a seed of its own, so the workers' number does not matter."""

        def made(first: int) -> list[tuple[int, bool, Variant]]:
            numbers = range(first, min(first + VARIANTS_AT_ONCE, len(orders)))
            variants = ((number, *self._variant(orders[number], number)) for number in numbers)
            return [(number, wet, variant) for number, wet, variant in variants if variant.active.any()]

        def place(some: list[tuple[int, bool, Variant]]) -> list[tuple[int, bool, Variant]]:
            if not (self.teacher and some) or orders[some[0][0]].pool is self.warped:
                return some
            numbers, wets, variants = zip(*some, strict=True)
            return list(zip(numbers, wets, _judged(variants, self.teacher), strict=True))

        lots = made_in_order(made, range(0, len(orders), VARIANTS_AT_ONCE), self.settings.workers)
        with ThreadPoolExecutor(1 + self.settings.workers // 3) as threads:
            for number, wet, variant in chain.from_iterable(threads.map(place, lots)):
                orders[number].pool.variants[wet].append(variant)

    def _variant(self, order: _Order, number: int) -> tuple[bool, Variant]:
        """Whether it is in a room, and the variant."""
        studio = Studio(self.settings.rate, np.random.default_rng([self.settings.seed, 7, number]))
        samples, hop, is_bed = order.play(studio), self.front_end.timing.hop, order.pool in self.beds
        wet = studio.chance(self.settings.reverberation)
        played = reverberate(samples, studio.pick(self._rooms)) if wet else samples
        if not is_bed and studio.chance(OVERLOAD_CHANCE):  # as a small microphone is by a shot
            played = np.tanh(played * (studio.between(1.5, 15) / (np.abs(played).max() + 1e-10)))
        if is_bed:
            powers = self.front_end.extract(played[: len(samples)])
            active = np.ones(len(powers), bool)
        else:
            lead = hop + int(studio.rng.integers(hop))
            powers = self.front_end.extract(np.pad(played, (lead, hop)))
            active = np.zeros(len(powers), bool)
            for onset, offset in active_spans(samples, self.settings.rate):
                active[frames_of(lead + onset, lead + offset, hop)] = True
        if active.any():
            powers /= self.front_end.row_powers(powers)[active].mean() + 1e-20
        return wet, Variant(powers, active, order.sound, order.kind, order.is_recorded)


def _judged(variants: Sequence[Variant], teacher: Teacher) -> Iterator[Variant]:
    spectra = [teacher.spectra(variant.powers) for variant in variants]
    opinions = teacher.hear(torch.from_numpy(np.concatenate(spectra)))[0].cpu().numpy()
    for variant, first in zip(variants, starts_of(list(map(len, spectra))), strict=False):
        yield replace(variant, opinions=opinions[first + np.arange(len(variant.powers)) // teacher.patch_rows])


def _spread(clips: Sequence[Clip], count: int, by_length: bool = False) -> Iterator[Clip]:
    """Each clip as often as its weight says, and at least once."""
    if not clips:
        return
    weights = source_weights(clips) * (np.sqrt([len(clip.samples) for clip in clips]) if by_length else 1)
    for clip, weight in zip(clips, weights / weights.sum(), strict=True):
        yield from [clip] * max(1, round(count * weight))


def _stretch(clip: Clip, studio: Studio, seconds: float, speed: float) -> Floats:
    length = round(seconds * studio.rate * speed)
    start = studio.rng.integers(max(0, len(clip.samples) - length) + 1)
    return change_speed(clip.samples[start : start + length], speed)


def _bed(clip: Clip, studio: Studio) -> Floats:
    return _stretch(clip, studio, LONGEST_BED, studio.speed(BED_SPEED))


def _warped(clip: Clip, studio: Studio) -> Floats:
    """Changed so far that its label may no longer hold."""
    samples = _stretch(clip, studio, LONGEST_EFFECT, studio.between(1 / WARP_SPEED, WARP_SPEED))
    return samples[::-1].copy() if studio.chance(REVERSAL_CHANCE) else samples


def _burst(synthesise: Callable[[Studio], Floats], studio: Studio) -> Floats:
    return synthesise(studio)[: round(studio.between(0.5, LONGEST_EFFECT) * studio.rate)]
