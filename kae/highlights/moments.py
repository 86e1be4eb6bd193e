"""Finds the moments of one recording that a reel could show, and rates them."""

import heapq
import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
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

LONGEST_SECONDS = 12.0  # of a moment, so that one long scene does not fill a reel
LULL_SECONDS = 4.0  # without an effect, which parts a scene into moments
REACH_SECONDS = 6.0  # on either side of a moment, in which a cut may lie
# An audience answers something, which the reel should show too.
REACTIONS = frozenset({"applause", "cheer", "laughter", "cheering", "clapping"})
RUN_UP_SECONDS, LEAD_SECONDS = 3.0, 1.0  # before a reaction, and before any other sound
_DOUBLING_DECIBELS, _MOST_DECIBELS = 60, 20
_LEAST_DOUBT = 0.02


@dataclass(frozen=True)
class Moment:
    event: Event
    score: float
    lead: float  # the seconds that are wanted before it
    pauses: Pauses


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
        refined = Refiner[Context](self._refinement).finish(in_time_order(bursts_of(wanted)), audio.position)
        return best_moments(count, refined, meter.levels(), Timecode(audio.timeline))


def bursts_of(events: Iterable[Event]) -> Iterator[Context]:
    """The parts of each scene between its lulls, and each effect as a scene of its own."""
    for found in events:
        effects = in_time_order(found.effects if isinstance(found, Context) and found.effects else [found])
        onsets = [effect.onset for effect in effects]
        for burst in joined((replace(effect, label=found.label) for effect in effects), LULL_SECONDS):
            own = effects[bisect_left(onsets, burst.onset) : bisect_right(onsets, burst.offset)]
            # It is in doubt as far as its scene is, or as all its effects are.
            doubt = max(1 - (found.confidence or 0), math.prod(1 - (effect.confidence or 0) for effect in own))
            yield Context(burst.onset, burst.offset, found.label, round(1 - doubt, 4), effects=own)


def best_moments(count: int, bursts: Iterable[Context], levels: Levels, timecode: Timecode) -> list[Moment]:
    shortened = (replace(burst, offset=min(burst.offset, burst.onset + LONGEST_SECONDS)) for burst in bursts)
    rated = ((_score(burst, levels.loudness(burst.onset, burst.offset)), burst) for burst in shortened)
    return [
        Moment(
            Event(burst.onset, burst.offset, burst.label, burst.confidence),
            score,
            RUN_UP_SECONDS if any(effect.label in REACTIONS for effect in burst.effects) else LEAD_SECONDS,
            _pauses_around(burst, levels, timecode),
        )
        for score, burst in heapq.nlargest(count, rated, key=lambda item: item[0])
    ]


def _score(event: Event, loudness: float) -> float:
    """The odds weigh most, since the best moments are all near certainty. Loudness counts only within bounds."""
    gain = 2 ** (min(max(loudness, -_MOST_DECIBELS), _MOST_DECIBELS) / _DOUBLING_DECIBELS)
    confidence = event.confidence or 0
    return float(confidence / (1 - confidence + _LEAST_DOUBT) * math.log1p(event.duration) * gain)


def _pauses_around(event: Event, levels: Levels, timecode: Timecode) -> Pauses:
    """They lie between the frames of the picture, so that a video and a timeline can have the same cuts."""
    first = timecode.frame_at(max(0, event.onset - REACH_SECONDS))
    last = timecode.frame_at(min(levels.duration, event.offset + REACH_SECONDS))
    return levels.pauses_among(np.array([timecode.seconds_at(frame) for frame in range(first, last + 1)]))
