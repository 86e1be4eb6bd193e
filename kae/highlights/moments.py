"""Finds the moments of one recording that a reel could show, and rates them."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from kae.audio import AudioStream, Recording
from kae.contexts.context import Context
from kae.contexts.finder import ContextFinder
from kae.contexts.model import ContextModel
from kae.detection.detector import Detector
from kae.detection.refining import MinConfidence, Refinement, Refiner
from kae.errors import KaeError, UsageError, unknown_name
from kae.events import Event, in_time_order
from kae.highlights.levels import Levels, Meter, Pauses
from kae.model import Model, load_model
from kae.model.labels import resolve, spelt
from kae.spans.events import joined
from kae.spans.timecode import Timecode

LONGEST_SECONDS = 20.0  # of a moment, so that one long scene does not fill a reel
LULL_SECONDS = 4.0  # without an effect, which parts a scene into moments
REACH_SECONDS = 6.0  # on either side of a moment, in which a cut may lie
# An audience answers something, which the reel should show too.
REACTIONS = frozenset({"applause", "cheer", "laughter", "cheering", "clapping"})
RUN_UP_SECONDS, LEAD_SECONDS = 3.0, 1.0  # before a reaction, and before any other sound
_DOUBLING_DECIBELS, _MOST_DECIBELS = 20, 20


@dataclass(frozen=True)
class Moment:
    event: Event
    score: float
    lead: float  # the seconds that are wanted before it
    pauses: Pauses


def score_of(event: Event, loudness: float) -> float:
    """Doubt weighs most. Length counts less and less, and loudness only within bounds."""
    gain = 2 ** (min(max(loudness, -_MOST_DECIBELS), _MOST_DECIBELS) / _DOUBLING_DECIBELS)
    return float((event.confidence or 0) ** 2 * math.log1p(event.duration) * gain)


class MomentFinder:
    """`labels` are contexts, broader meanings, sounds or families; by default, all contexts and effects."""

    def __init__(
        self,
        model: Model | Path | str | None = None,
        labels: Sequence[str] | None = None,
        *,
        sensitivity: float = 0.5,
        exact: bool = False,
        min_confidence: MinConfidence = 0.0,
        merge_gap: float = 0.0,
        pad: float = 0.0,
    ) -> None:
        self._model = model = load_model(model)
        settings = ContextModel.of(model).scheme.settings if model.contexts else None
        self._scenes = {name: [name] for name in settings.categories} | dict(settings.broader) if settings else {}
        names = [labels] if isinstance(labels, str) else labels or [*self._scenes, *model.effects]
        self._wanted = {label for name in names for label in self._meanings(name)}
        self._refinement = Refinement.of(min_confidence, merge_gap, pad, self._meanings)
        # Contexts rest on all sounds, and some sounds are reported only if they are named.
        sounds = [*model.effects, *model.backgrounds, *sorted(self._wanted - {*self._scenes, *model.names})]
        self.detector = Detector(model, sensitivity=sensitivity, exact=exact, labels=sounds, backgrounds=True)
        self._contexts = ContextFinder(self.detector) if self._wanted & set(self._scenes) else None
        if self._contexts:
            self._contexts.warm_up()

    def _meanings(self, name: str) -> list[str]:
        for scene, categories in self._scenes.items():
            if spelt(scene) == spelt(name):
                return list(categories)
        try:
            return resolve([name], self._model)
        except UsageError as error:
            if get_close_matches(spelt(name), self._scenes):
                raise UsageError(unknown_name("label", name, self._scenes)) from error
            raise

    def best(self, count: int, recording: Recording, audio: AudioStream, threads: int) -> list[Moment]:
        if audio.live:
            raise KaeError(f"{audio.name}: a reel reads its recordings twice, so it needs a file and not a pipe")
        meter = Meter(audio.rate)
        audio.listeners.append(meter.add)
        events = in_time_order(self.detector.events(audio, threads))
        contexts = self._contexts.of_recording(events, recording.source, audio.options) if self._contexts else []
        wanted = [event for event in (*contexts, *events) if event.label in self._wanted]
        levels, timecode = meter.levels(), Timecode(audio.timeline)
        rated = (
            (score_of(event, levels.loudness(event.onset, event.offset)), event, lead)
            for found in Refiner[Event](self._refinement).finish(wanted, audio.position)
            for event, lead in _parts(found)
        )
        return [
            Moment(event, score, lead, _pauses_around(event, levels, timecode, audio.position))
            for score, event, lead in heapq.nlargest(count, rated, key=lambda item: item[0])
        ]


def _parts(found: Event) -> Iterator[tuple[Event, float]]:
    """A scene's bursts of effects, or an effect itself, each with its lead."""
    effects = found.effects if isinstance(found, Context) and found.effects else [found]
    for burst in joined((replace(effect, label=found.label) for effect in effects), LULL_SECONDS):
        # A part of a scene is in doubt as far as the scene is, or as all its own effects are.
        own = [effect for effect in effects if burst.onset <= effect.onset < burst.offset]
        doubt = math.prod(1 - (effect.confidence or 0) for effect in own)
        confidence = round(min(found.confidence or 0, 1 - doubt), 4)
        event = Event(burst.onset, min(burst.offset, burst.onset + LONGEST_SECONDS), found.label, confidence)
        yield event, RUN_UP_SECONDS if any(effect.label in REACTIONS for effect in own) else LEAD_SECONDS


def _pauses_around(event: Event, levels: Levels, timecode: Timecode, duration: float) -> Pauses:
    """They lie between the frames of the picture, so that a video and a timeline can have the same cuts."""
    first, last = map(
        timecode.frame_at, (max(0, event.onset - REACH_SECONDS), min(duration, event.offset + REACH_SECONDS))
    )
    return levels.pauses_among(np.array([timecode.seconds_at(frame) for frame in range(first, last + 1)]))
