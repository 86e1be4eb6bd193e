"""Overlapping, covered and lasting sounds, made from clips."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from kae.arrays import Floats
from kae.augment.clips import active_spans
from kae.augment.transforms import decibels
from kae.events import Event

RATE = 16000
SUDDEN, STEADY = ("gun_shot", "explosion", "laughter"), ("siren", "helicopter", "applause")
LASTING = ("applause", "car_racing", "helicopter", "plane", "siren")
MIXTURE_SECONDS, ONSET, LONGEST_SOUND = 12, 4, 5
UNDER_SPEECH_DB = -9.0

Clips = Mapping[str, Sequence[Floats]]


class Case(NamedTuple):
    samples: Floats
    events: Sequence[Event]  # that are to be found


def overlaps(clips: Clips, count: int) -> Iterator[Case]:
    """So many of each sudden sound over each steady one, at the same level."""
    for seed, (sudden, steady) in enumerate(product(SUDDEN, STEADY)):
        for sound, bed in zip(*(_in_turn(clips[label], count, seed) for label in (sudden, steady)), strict=True):
            mixture, span = laid_over(trimmed(bed), sound)
            yield Case(mixture, [replace(span, label=sudden), replace(span, label=steady)])


def under_speech(clips: Clips, labels: Iterable[str], count: int) -> Iterator[Case]:
    for seed, label in enumerate(labels):
        for sound, speech in zip(*(_in_turn(clips[name], count, seed) for name in (label, "speech")), strict=True):
            mixture, span = laid_over(trimmed(speech), sound, UNDER_SPEECH_DB)
            yield Case(mixture, [replace(span, label=label)])


def looped(clip: Floats, label: str, seconds: int) -> Case:
    return Case(np.resize(trimmed(clip), seconds * RATE), [Event(0, seconds, label)])


def _in_turn(clips: Sequence[Floats], count: int, seed: int) -> list[Floats]:
    return [clips[index] for index in np.resize(np.random.default_rng(seed).permutation(len(clips)), count).tolist()]


def at_level(samples: Floats, level_db: float = -26.0) -> Floats:
    """A clip's level is the RMS of its louder half, in steps of 20 ms."""
    step = RATE // 50
    powers = np.sort(np.square(np.pad(samples, (0, -len(samples) % step))).reshape(-1, step).mean(1))
    return samples * decibels(level_db) / float(np.sqrt(powers[len(powers) // 2 :].mean()) + 1e-10)


def trimmed(samples: Floats) -> Floats:
    spans = active_spans(samples, RATE)
    return samples[spans[0][0] : spans[-1][1]]


def laid_over(bed: Floats, sound: Floats, gain_db: float = 0.0) -> tuple[Floats, Event]:
    """The mixture, and the span of the sound."""
    mixture, sound = at_level(np.resize(bed, MIXTURE_SECONDS * RATE)), trimmed(sound)[: LONGEST_SOUND * RATE]
    mixture[ONSET * RATE :][: len(sound)] += at_level(sound) * decibels(gain_db)
    return mixture, Event(ONSET, ONSET + len(sound) / RATE, "")
