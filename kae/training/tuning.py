"""Tunes a model's decoding, and calibrates its confidence, on recordings that it has not heard."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from kae.arrays import Floats
from kae.detection.decoder import Decoder
from kae.events import Event
from kae.labels import Labels
from kae.messages import log
from kae.model import Calibration, Model
from kae.scoring import frame_scores
from kae.search.durations import Duration
from kae.search.lanes import with_rest
from kae.spans.events import covered, within
from kae.training.logistic import logistic_regression

LEAST_EVENTS_TO_CALIBRATE = 30
COSTLY_STATES, GAIN_WORTH_THE_COST = 1000, 0.01  # so many more make the search slower than the scoring
PENALTIES = (0.0, 2.0, 4.0, 6.0, 9.0, 13.0, 18.0, 25.0)


@dataclass(frozen=True)
class TuningSettings:
    rounds: int = 2  # over all the values; 0 tunes nothing
    per_effect: float = 0.5  # the share of each effect's own best bias that is applied; a small split overfits it
    longest_minimum: float = 600.0  # seconds; the most that an effect gets as its minimum duration
    least_gain: float = 0.001  # of F1; smaller ones are chance
    false_alarm_cost: float = 0.0  # F1 given up to lower the share of background time called an effect by 1
    extra_bias: float = 0.0  # given to the effects after tuning: F1 is flat there, and lone clips gain


@dataclass(frozen=True)
class ScoredSet:
    """The frame scores of held-out recordings, and the truth."""

    scores: Mapping[str, Floats]
    reference: Labels
    regions: Labels | None = None

    def detect(self, model: Model, labels: Sequence[str] | None = None) -> Labels:
        decoder = Decoder(model, labels=labels)
        return {name: decoder.decode(scores) for name, scores in self.scores.items()}

    def merit(self, model: Model, false_alarm_cost: float = 0.0, labels: Sequence[str] | None = None) -> float:
        """Frame macro F1, less the cost of false alarms."""
        detected, step = self.detect(model, labels), min(0.01, model.hop_seconds)
        reference = self.reference
        if labels is not None:
            reference = {name: [e for e in events if e.label in labels] for name, events in reference.items()}
        f1 = frame_scores(reference, detected, self.regions, labels=labels, step=step, allow_absent=True).macro.f1
        if not false_alarm_cost:
            return f1
        quiet = wrong = 0.0
        for name, events in detected.items():
            whole = [Event(0.0, len(self.scores[name]) * model.hop_seconds, "")]
            regions = whole if self.regions is None else self.regions.get(name, [])
            quiet += _seconds_beside(regions, self.reference[name])
            wrong += _seconds_beside(within(events, regions), self.reference[name])
        return f1 - false_alarm_cost * wrong / max(quiet, 1)


def _seconds_beside(events: Sequence[Event], others: Sequence[Event]) -> float:
    return sum(event.duration for event in events) - float(covered(events, others).sum())


def with_durations(model: Model, events: Iterable[Event], longest_minimum: float = np.inf) -> Model:
    """Give each effect a duration model and a minimum duration, from its labelled events."""
    lengths = defaultdict(list)
    for event in events:
        lengths[event.label].append(event.duration)
    sounds = tuple(
        replace(
            sound,
            # A chain that must be passed to its end is its own duration model.
            duration=Duration.fit(seen) if sound.topology.exits[0] else None,
            min_duration=min(float(np.quantile(seen, 0.1)) / 2, longest_minimum),
        )
        if not sound.background and (seen := lengths[sound.name])
        else sound
        for sound in model.sounds
    )
    return replace(model, sounds=sounds)


def with_decoding(model: Model, **values: Any) -> Model:
    return replace(model, decoding=replace(model.decoding, **values))


def with_bias(model: Model, names: Iterable[str], shift: float) -> Model:
    chosen = set(names)
    sounds = (replace(sound, bias=sound.bias + shift) if sound.name in chosen else sound for sound in model.sounds)
    return replace(model, sounds=tuple(sounds))


def tune(model: Model, development: ScoredSet, settings: TuningSettings | None = None) -> Model:
    """Climb one value at a time: the acoustic scale, the insertion penalty, the biases, then the durations."""
    settings = settings or TuningSettings()
    if not settings.rounds:
        return model
    columns = len(model.lanes[0].owners)  # padded once, and not for each trial
    development = replace(development, scores={name: with_rest(s, columns) for name, s in development.scores.items()})
    measure = partial(development.merit, false_alarm_cost=settings.false_alarm_cost)
    climber = _Climber(model, measure, settings.least_gain)
    for finer in range(settings.rounds):
        factor, shift = 2 ** (0.5**finer), 0.5**finer
        climber.walk(lambda m, way, factor=factor: with_decoding(m, scale=m.decoding.scale * factor**way))
        climber.choose(with_decoding(climber.model, penalty=penalty) for penalty in PENALTIES)
        climber.walk(lambda m, way, shift=shift: with_bias(m, m.effects, way * shift))
    if settings.per_effect:
        common = best = climber.model
        for names in common.effects_by_lane:  # the other lanes need not be searched again
            own = _Climber(best, partial(measure, labels=names if len(common.lanes) > 1 else None), settings.least_gain)
            for name in names:
                own.walk(lambda m, way, name=name: with_bias(m, [name], way * 0.5 / m.decoding.scale**0.5))
            best = own.model
        climber.move_to(_between(common, best, settings.per_effect))
    if any(sound.duration for sound in model.sounds):
        without, timed = climber.merit, with_decoding(climber.model, durations=True)
        if timed.graph_size["states"] > climber.model.graph_size["states"] + COSTLY_STATES:
            climber.least_gain = max(climber.least_gain, GAIN_WORTH_THE_COST)
        log.info("Development merit with durations: %.3f; without: %.3f", climber.choose([timed]), without)
    decoding = climber.model.decoding
    log.info("Tuned: scale %.3g, penalty %.3g; development merit %.3f", decoding.scale, decoding.penalty, climber.merit)
    return with_bias(climber.model, model.effects, settings.extra_bias)


def _between(start: Model, end: Model, share: float) -> Model:
    pairs = zip(start.sounds, end.sounds, strict=True)
    return replace(start, sounds=tuple(replace(a, bias=a.bias + share * (b.bias - a.bias)) for a, b in pairs))


class _Climber:
    MOST_STEPS = 6

    def __init__(self, model: Model, measure: Callable[[Model], float], least_gain: float) -> None:
        self._measure, self.least_gain = measure, least_gain
        self.move_to(model)

    def move_to(self, model: Model) -> None:
        self.model, self.merit = model, self._measure(model)

    def choose(self, candidates: Iterable[Model]) -> float:
        """Move to the best candidate if it is better, and give its merit."""
        merit, model = max(((self._measure(model), model) for model in candidates), key=lambda pair: pair[0])
        if merit > self.merit + self.least_gain:
            self.model, self.merit = model, merit
        return merit

    def walk(self, step: Callable[..., Model]) -> None:
        """Step down, or else up, for as long as that helps."""
        start = self.model
        for way in (-1, 1):
            for _ in range(self.MOST_STEPS):
                here = self.model
                self.choose([step(here, way)])
                if self.model is here:
                    break
            if self.model is not start:
                return


def calibrate(model: Model, development: ScoredSet) -> Model:
    """An event is right if over half of it is labelled with its sound. Too few events leave the model as it is."""
    raw = replace(model, calibration=Calibration())  # whose confidence is the mean posterior
    events, verdicts = [], []
    for event, right in _judged(development.detect(raw), development):
        events.append((event.confidence, event.duration))
        verdicts.append(right)
    if len(events) < LEAST_EVENTS_TO_CALIBRATE or len(set(verdicts)) < 2:
        return model
    weights = logistic_regression(Calibration.evidence(*np.array(events).T), np.array(verdicts))
    return replace(model, calibration=Calibration(*weights.tolist()))


def _judged(detected: Labels, development: ScoredSet) -> Iterator[tuple[Event, bool]]:
    for name, events in detected.items():
        right = covered(events, development.reference[name], same_label=True)
        labelled = [event.duration for event in events]
        if development.regions is not None:
            labelled = covered(events, development.regions.get(name, [])).tolist()
        for event, seconds, known in zip(events, right, labelled, strict=True):
            if known > event.duration / 2:
                yield event, bool(seconds > event.duration / 2)


def with_tuning_of(model: Model, tuned: Model) -> Model:
    """Carry what was tuned on a held-out model over to the one trained on all the data."""
    by_name = {sound.name: sound for sound in tuned.sounds}
    sounds = tuple(replace(by_name[sound.name], topology=sound.topology) for sound in model.sounds)
    return replace(model, sounds=sounds, decoding=tuned.decoding, calibration=tuned.calibration)
