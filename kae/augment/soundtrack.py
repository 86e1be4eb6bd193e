"""Mixes clips into a soundtrack whose events, backgrounds and contexts are known by construction."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from kae.arrays import Floats
from kae.augment.augmenter import Augmenter
from kae.augment.clips import active_spans, source_weights
from kae.augment.transforms import change_speed, decibels, rms
from kae.corpus import Clip
from kae.corpus.splits import by_label
from kae.events import NO_CATEGORY, Event
from kae.settings import require

Scenes = Mapping[str, Sequence[str] | Mapping[str, float]]


@dataclass(frozen=True)
class MixSettings:
    """Pairs are ranges to draw from, in seconds or dB."""

    snr_db: tuple[float, float] = (3.0, 15.0)  # an effect above its background
    background_db: tuple[float, float] = (-42.0, -32.0)
    speed: tuple[float, float] = (0.9, 1.1)
    longest_clip: float = 8.0
    background_seconds: tuple[float, float] = (20.0, 55.0)
    clips_per_scene: tuple[int, int] = (2, 5)
    clip_gap: tuple[float, float] = (0.3, 3.0)
    scene_gap: tuple[float, float] = (17.0, 24.0)
    distractors: str = ""  # pattern for the names of background clips that are short sounds, not ambience
    distractor_chance: float = 0.7  # of one between two scenes

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            require(not isinstance(value, tuple) or value[0] <= value[1], f"{name} must run from low to high")
        require(self.speed[0] >= 0.25 and self.speed[1] <= 4, "speed must lie between 0.25 and 4")
        require(min(self.longest_clip, self.background_seconds[0]) >= 0.1, "clips and backgrounds need 0.1 s or more")
        require(self.clips_per_scene[0] >= 1, "clips_per_scene must be at least 1")
        require(min(self.clip_gap[0], self.scene_gap[0]) >= 0, "gaps cannot be negative")
        require_pattern("distractors", self.distractors)


def require_pattern(setting: str, pattern: str) -> None:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{setting} is not a regular expression: {error}") from error


@dataclass(frozen=True, eq=False)
class Soundtrack:
    samples: Floats
    events: list[Event]
    backgrounds: list[Event]
    contexts: list[Event]


def mix_soundtrack(
    clips: Sequence[Clip],
    backgrounds: Collection[str],
    rate: int,
    seconds: float,
    rng: np.random.Generator,
    settings: MixSettings | None = None,
    scenes: Scenes | None = None,
) -> Soundtrack:
    """Lay scenes of effects over changing backgrounds. Every label not in `backgrounds` is an effect.

    `scenes` maps each category to its effects, as a list or with weights; the first is in every such scene, and so
    are those of its weight.
    The category `none` gives lone effects, and those that no scene names come between the scenes.
    Without `scenes`, effects are drawn evenly and there are no contexts.
    """
    mixer = _Mixer(clips, backgrounds, rate, seconds, rng, settings or MixSettings())
    beds = list(mixer.lay_backgrounds())
    events: list[Event] = []
    contexts = []
    time = rng.uniform(*mixer.settings.scene_gap) / 2
    others = mixer.effects.keys() - set(chain(*scenes.values())) if scenes else set()
    turns = mixer.in_turn(others)
    for category, labels in mixer.plan_scenes(scenes):
        if time >= seconds:
            break
        scene = []
        for label in labels:
            spans = mixer.place(mixer.effects[label], time)
            scene += [Event(onset, offset, label) for onset, offset in spans]
            time = (spans[-1][1] if spans else time + 1) + rng.uniform(*mixer.settings.clip_gap)
        events += scene
        if scene and category:
            contexts.append(Event(scene[0].onset, scene[-1].offset, category))
        gap = rng.uniform(*mixer.settings.scene_gap)
        if others:
            for place in (0.1, 0.38, 0.66):
                spans = mixer.place(mixer.effects[label := next(turns)], time + gap * place, longest=gap / 4)
                events += [Event(onset, offset, label) for onset, offset in spans]
        elif mixer.distractors and mixer.chance(mixer.settings.distractor_chance):
            mixer.place(mixer.distractors, time + gap * rng.uniform(0.1, 0.5), longest=gap / 2)
        time += gap
    if (peak := float(max(mixer.samples.max(initial=0), -mixer.samples.min(initial=0)))) > 1:
        mixer.samples /= peak
    return Soundtrack(mixer.samples, events, beds, contexts)


class _Mixer(Augmenter):
    def __init__(
        self,
        clips: Sequence[Clip],
        backgrounds: Collection[str],
        rate: int,
        seconds: float,
        rng: np.random.Generator,
        settings: MixSettings,
    ) -> None:
        super().__init__(rate, rng)
        self.settings = settings
        clips = [clip for clip in clips if len(clip.samples)]
        self.effects = by_label(clip for clip in clips if clip.label not in backgrounds)
        others = [clip for clip in clips if clip.label in backgrounds]
        self.distractors = [
            clip for clip in others if settings.distractors and re.search(settings.distractors, clip.name)
        ]
        short = set(self.distractors)
        self.beds = by_label(clip for clip in others if clip not in short)
        self.samples = np.zeros(round(seconds * rate), np.float32)
        self.levels = [(0, decibels(settings.background_db[1]))]  # from which sample on, and the amplitude

    def _draw(self, clips: Sequence[Clip]) -> Floats:
        return clips[self.rng.choice(len(clips), p=source_weights(clips))].samples

    def _vary_speed(self, samples: Floats) -> Floats:
        return change_speed(samples, self.rng.uniform(*self.settings.speed))

    def in_turn(self, names: Collection[str]) -> Iterator[str]:
        """Endless shuffled rounds, so that even a short soundtrack has every name about equally often."""
        ordered = sorted(names)
        while ordered:
            yield from (ordered[index] for index in self.rng.permutation(len(ordered)))

    def lay_backgrounds(self) -> Iterator[Event]:
        start = 0
        for label in self.in_turn(self.beds):
            if start >= len(self.samples):
                return
            end = min(len(self.samples), start + round(self.rng.uniform(*self.settings.background_seconds) * self.rate))
            level = self.gain(*self.settings.background_db)
            self.levels.append((start, level))
            yield Event(start / self.rate, end / self.rate, label)
            while start < end:
                clip = self._draw(self.beds[label])
                first = self.rng.integers(max(0, len(clip) - (end - start)) + 1)
                piece = self._vary_speed(clip[first : first + end - start])[: end - start]
                self.samples[start : start + len(piece)] = piece * (level / rms(piece))
                start += len(piece)

    def plan_scenes(self, scenes: Scenes | None) -> Iterator[tuple[str, list[str]]]:
        fewest, most = self.settings.clips_per_scene
        if scenes is None:
            turns = self.in_turn(self.effects)
            while self.effects:
                yield "", [next(turns) for _ in range(self.rng.integers(fewest, most + 1))]
            return
        choices = {}
        for category, causes in scenes.items():
            weights = causes if isinstance(causes, Mapping) else dict.fromkeys(causes, 1.0)
            if present := {label: weight for label, weight in weights.items() if label in self.effects and weight > 0}:
                choices[category] = list(present), np.array(list(present.values())) / sum(present.values())
        for category in self.in_turn(choices):
            labels, chances = choices[category]
            count = 1 if category == NO_CATEGORY else self.rng.integers(fewest, most + 1)
            drawn = self.rng.choice(len(labels), count, p=chances)
            leading = np.flatnonzero(chances == chances[0] if isinstance(scenes[category], Mapping) else [True])[:count]
            if category != NO_CATEGORY and not np.isin(leading, drawn).all():
                drawn[self.rng.choice(count, len(leading), replace=False)] = leading
            yield category, [labels[index] for index in drawn]

    def place(self, clips: Sequence[Clip], time: float, longest: float = np.inf) -> list[tuple[float, float]]:
        """Add one of the clips at `time`, and give the spans in which it sounds."""
        start = round(time * self.rate)
        longest = min(longest, self.settings.longest_clip)
        sound = self.excerpt(self._vary_speed(self._draw(clips)), longest)
        sound = sound[: max(0, len(self.samples) - start)]
        spans = active_spans(sound, self.rate)
        if spans:
            background = next(level for first, level in reversed(self.levels) if first <= start)
            loudness = rms(np.concatenate([sound[onset:offset] for onset, offset in spans]))
            gain = background * self.gain(*self.settings.snr_db) / loudness
            self.samples[start : start + len(sound)] += gain * sound
        return [((start + onset) / self.rate, (start + offset) / self.rate) for onset, offset in spans]
