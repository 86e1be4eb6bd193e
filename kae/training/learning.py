"""Folds the decisions of a review into a model."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kae.arrays import Floats
from kae.audio import AudioOptions, read_audio
from kae.audio.stream import DEFAULT_OPTIONS
from kae.corpus.layouts import Faults, find_labelled
from kae.corpus.reviews import located
from kae.corpus.splits import deal_folds
from kae.detection.detector import Detector
from kae.errors import KaeError
from kae.events import Event
from kae.labels.decisions import Decision
from kae.labels.file import read_file
from kae.labels.names import respellings
from kae.messages import log
from kae.model import Model, load_model
from kae.scorers import GmmScorer
from kae.scoring import table_text
from kae.spans.events import covered
from kae.training.editing import find_sound, teach, with_decoy
from kae.training.heads import Recordings

LEAD_IN, LEAD_OUT = 8.0, 1.5  # seconds around a decision that are heard with it
LONGEST_SECONDS = 10.0  # of one decision
MOST_EXCERPTS = 150  # for and against each sound; more would add time and memory, and teach little
FOLDS, LEAST_TO_CHECK = 4, 8  # one fold is held out, if there are so many decisions


class Verdict(NamedTuple):
    """Whether a sound is in a span of a recording."""

    path: str
    span: Event
    is_there: bool


@dataclass(frozen=True)
class Check:
    """How a sound's held-out decisions fare, before learning and after."""

    accepted: int
    found: tuple[int, int]
    rejected: int
    reported: tuple[int, int]


@dataclass(frozen=True)
class Learnt:
    model: Model
    checks: dict[str, Check]  # empty if there were too few decisions to hold any out

    def text(self) -> str:
        if not self.checks:
            return f"With fewer than {LEAST_TO_CHECK} decisions, none were held out to check the model on."
        rows = [["held-out decisions", "accepted", "found before", "after", "rejected", "reported before", "after"]]
        for label, check in self.checks.items():
            rows.append([label, *map(str, (check.accepted, *check.found, check.rejected, *check.reported))])
        return table_text(rows).rstrip()


def learn(
    labels: Path | str, model: Model | Path | str | None = None, *, options: AudioOptions = DEFAULT_OPTIONS
) -> Learnt:
    """Teach a model, by default the shipped one, a review. In other label files, each event counts as accepted."""
    model = load_model(model)
    if model.name.endswith(suffix := f"+{Path(labels).name}"):
        log.warning("%s: the model has learnt from this before, so the held-out figures flatter it", labels)
    verdicts = _verdicts(_decisions(Path(labels)), model, options)
    if not verdicts:
        raise KaeError(f"{labels}: holds no decision that the model could learn from")
    excerpts = [_Excerpt.of(each, model.scorer.rate, options) for each in verdicts]
    checks = {}
    if len(verdicts) >= LEAST_TO_CHECK:
        sources = [each.path for each in verdicts]
        sources = sources if len(set(sources)) >= FOLDS else [f"{each.path} {each.span.onset}" for each in verdicts]
        kinds = np.unique([f"{each.span.label} {each.is_there}" for each in verdicts], return_inverse=True)[1]
        folds = deal_folds(kinds.tolist(), sources, FOLDS)
        kept, held = (
            [each for each, fold in zip(excerpts, folds, strict=True) if (fold == 0) == side] for side in (0, 1)
        )
        checks = _checks(held, model, _taught(model, kept))
    return Learnt(replace(_taught(model, excerpts), name=model.name + suffix), checks)


def _decisions(path: Path) -> dict[str, list[Decision]]:
    if path.is_file() and (review := read_file(path)).decisions is not None:
        decisions = located(path, review.finish().decisions or {})
        for gone in [name for name in decisions if not Path(name).exists()]:
            log.warning("%s: is missing, so its %d decisions are left out", gone, len(decisions.pop(gone)))
        return decisions
    recordings = find_labelled(path, False, faults := Faults())
    faults.report()
    return {str(each.audio): list(map(Decision, each.events)) for each in recordings}


def _verdicts(decisions: dict[str, list[Decision]], model: Model, options: AudioOptions) -> list[Verdict]:
    """Time that is labelled as background, with no proposal, rejects whatever the model hears there."""
    verdicts, detector = [], Detector(model)
    for path, own in decisions.items():
        for decision in own:
            known = find_sound(model, decision.event.label)
            is_background = decision.is_rejection or bool(known and known.name in model.backgrounds)
            verdicts += [] if is_background else [Verdict(path, decision.event, True)]
            if decision.mistake:
                verdicts.append(Verdict(path, decision.mistake, False))
            elif is_background:
                heard = _Excerpt.of(Verdict(path, decision.event, False), detector.rate, options).heard(detector)
                verdicts += [Verdict(path, replace(decision.event, label=label), False) for label in sorted(heard)]
    usual = respellings(Counter(each.span.label for each in verdicts) + Counter(model.effects * (len(verdicts) + 1)))
    groups = defaultdict(list)
    for each in verdicts:
        label = usual.get(each.span.label, each.span.label)
        groups[label, each.is_there].append(each._replace(span=replace(each.span, label=label)))
    learnable = {*model.effects, *(label for label, is_there in groups if is_there)}
    return [
        each
        for (label, _), own in groups.items()
        if label in learnable
        for each in own[:: -(-len(own) // MOST_EXCERPTS)]
    ]


class _Excerpt(NamedTuple):
    samples: Floats
    span: Event  # in those samples
    is_there: bool

    @classmethod
    def of(cls, verdict: Verdict, rate: int, options: AudioOptions) -> _Excerpt:
        path, span, is_there = verdict
        start, end = max(0.0, span.onset - LEAD_IN), min(span.offset, span.onset + LONGEST_SECONDS)
        samples = read_audio(path, rate, start, end + LEAD_OUT, options)
        own = Event(span.onset - start, min(end - start, len(samples) / rate), span.label)
        if round(own.duration * rate) < 1:
            raise KaeError(f"{path}: has no audio for the label {span.label!r} at {span.onset:g} s")
        return cls(samples, own, is_there)

    def clip(self, rate: int) -> Floats:
        return self.samples[round(self.span.onset * rate) : round(self.span.offset * rate)]

    def heard(self, detector: Detector) -> set[str]:
        events = detector.detect(self.samples, detector.rate, threads=1)
        return {event.label for event, shared in zip(events, covered(events, [self.span]), strict=True) if shared}


def _taught(model: Model, excerpts: Sequence[_Excerpt]) -> Model:
    """The known sounds' decoys come first, so that what a mistake really was can outscore them."""

    def recordings(label: str, is_there: bool) -> Recordings:
        return [(each.samples, [each.span]) for each in _of(excerpts, label, is_there)]

    def with_decoys(model: Model, labels: Sequence[str]) -> Model:
        for label in labels:
            if (mistaken := recordings(label, False)) and (effect := find_sound(model, label)):
                model = with_decoy(model, effect, mistaken, recordings(label, True))
        return model

    labels = sorted({each.span.label for each in excerpts})
    new = [label for label in labels if label not in model.effects]
    model = with_decoys(model, [label for label in labels if label not in new])
    for label in labels:
        if clips := [clip for each in _of(excerpts, label, True) if np.ptp(clip := each.clip(model.scorer.rate))]:
            model = teach(model, label, clips, recordings(label, True), recordings(label, False))
    return with_decoys(model, new) if isinstance(model.scorer, GmmScorer) else model  # a head has learnt its mistakes


def _of(excerpts: Sequence[_Excerpt], label: str, is_there: bool) -> list[_Excerpt]:
    return [each for each in excerpts if (each.span.label, each.is_there) == (label, is_there)]


def _checks(held: Sequence[_Excerpt], *models: Model) -> dict[str, Check]:
    def counts(own: Sequence[_Excerpt]) -> Iterator[int]:
        return (sum(each.span.label in each.heard(detector) for each in own) for detector in detectors)

    detectors, checks = list(map(Detector, models)), {}
    for label in sorted({each.span.label for each in held}):
        accepted, rejected = _of(held, label, True), _of(held, label, False)
        (found_before, found), (reported_before, reported) = counts(accepted), counts(rejected)
        checks[label] = Check(len(accepted), (found_before, found), len(rejected), (reported_before, reported))
    return checks
