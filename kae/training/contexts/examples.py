"""What contexts are learned from: a detector's own output, errors included, labelled from the true contexts."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from kae.arrays import Bools, Floats, Ints
from kae.contexts.grouping import Span, group
from kae.contexts.scheme import CONFIDENCE, Evidence, Scheme
from kae.contexts.settings import MAX_NODES, UNKNOWN, ContextSettings
from kae.contexts.stretches import FrameScorer, Stretch
from kae.corpus import LabelledRecording
from kae.detection.detector import Detector
from kae.errors import KaeError, check_known
from kae.events import NO_CATEGORY, Event
from kae.jobs import Runner
from kae.model import Model

TRUE_CONFIDENCE = (0.7, 1.0)  # the range from which true effects are given one
CAUSED_SHARE = 0.2  # of a category's contexts must hold an effect for an arc to be learned


@dataclass(frozen=True, eq=False)
class Decoded:
    """A labelled recording, and what a detector found in the whole of it."""

    truth: LabelledRecording  # where it has contexts, there is no category outside them
    stretch: Stretch
    fold: int | None = None  # if recordings were mixed from separate sets of sources, the number of its set

    @property
    def true_events(self) -> Sequence[Event] | None:
        """None if only its contexts were labelled."""
        return None if self.truth.regions is not None and not self.truth.regions else self.truth.events


def decode_all(detector: Detector, recordings: Sequence[LabelledRecording], runner: Runner) -> list[Decoded]:
    """The detector should not have been trained on this audio, or what it finds there is too clean."""
    return runner.map(partial(_decode, detector), recordings, "listening")


def _decode(detector: Detector, recording: LabelledRecording) -> Decoded:
    scorer = FrameScorer(detector, with_frames=True)
    return Decoded(recording, scorer.whole(*scorer.score(str(recording.audio))))


@dataclass(frozen=True, eq=False)
class ContextExamples:
    recordings: Ints  # the index of each example's recording
    detected: Bools  # false for an example from the true events
    spans: list[Span]
    evidence: Evidence
    truth: Floats

    @classmethod
    def of(cls, scheme: Scheme, decoded: Sequence[Decoded]) -> ContextExamples:
        recordings, detected, spans, sounds, frames, labels = [], [], [], [], [], []
        rng = np.random.default_rng(0)
        for index, recording in enumerate(decoded):
            true = None if recording.truth.contexts is None else Stretch.of(recording.truth.contexts)
            for stretch in _versions(recording, scheme):
                effects = [event for event in stretch.events if event.label in scheme.effects]
                for span in group(effects, scheme.settings.grouping):
                    recordings.append(index)
                    detected.append(stretch is recording.stretch)
                    spans.append(span)
                    sounds.append(scheme.describe(stretch.during(span), span))
                    if not detected[-1]:
                        confidences = rng.uniform(*TRUE_CONFIDENCE, len(scheme.effects))
                        sounds[-1][: len(scheme.effects), CONFIDENCE] *= confidences
                    frames += [] if stretch.frames is None else [stretch.frames[stretch.rows(span)]]
                    labels.append(_label(span, true.during(span)) if true else UNKNOWN)
        evidence = Evidence(np.reshape(sounds, (len(spans), len(scheme.sounds), 2)), frames)
        return cls(np.array(recordings, int), np.array(detected, bool), spans, evidence, scheme.targets(labels))

    def take(self, rows: Ints) -> ContextExamples:
        spans = [self.spans[row] for row in rows]
        return ContextExamples(
            self.recordings[rows], self.detected[rows], spans, self.evidence.take(rows), self.truth[rows]
        )


def _versions(recording: Decoded, scheme: Scheme) -> Iterator[Stretch]:
    """What was detected, then what was true. The truth keeps engines from trusting a few sources' peculiar errors."""
    yield recording.stretch
    if recording.true_events and recording.truth.contexts:
        effects = [replace(event, confidence=None) for event in recording.true_events if event.label in scheme.effects]
        backgrounds = [event for event in recording.stretch.events if event.label in scheme.backgrounds]
        yield replace(recording.stretch, events=Stretch.of(effects + backgrounds).events)


def _label(span: Span, overlapping: Sequence[Event]) -> str:
    """That of the true context that shares the most time with the span."""
    shared = [(min(span.offset, true.offset) - max(span.onset, true.onset), true.label) for true in overlapping]
    return _plain(max(shared)[1]) if shared else NO_CATEGORY


def check_labels(model: Model, settings: ContextSettings, contexts: Iterable[Sequence[Event]]) -> set[str]:
    """Refuse settings and labels that do not fit the model or each other, and give the labels that name something."""
    try:
        settings.check_sounds([*model.effects, *model.backgrounds])
    except ValueError as error:
        raise KaeError(f"the settings of the contexts: {error}") from error
    labels = {_plain(context.label) for spans in contexts for context in spans} - {NO_CATEGORY, UNKNOWN}
    known = [*settings.categories, *settings.broader]
    if not 0 < len(labels) <= MAX_NODES:
        raise KaeError(f"the labelled contexts name {len(labels)} categories, and learning takes 1 to {MAX_NODES}")
    check_known("the labelled contexts", "category", sorted(labels), known or labels)
    return labels


def _plain(label: str) -> str:
    return NO_CATEGORY if label.casefold() == NO_CATEGORY else label


def scheme_for(model: Model, settings: ContextSettings, decoded: Sequence[Decoded]) -> Scheme:
    """Complete the settings from the labels: the categories if none are given, and the effects of those without any."""
    labels = check_labels(model, settings, (recording.truth.contexts or () for recording in decoded))
    categories = settings.categories or {label: [] for label in sorted(labels)}
    categories = {name: caused or _caused(name, decoded, model.reported) for name, caused in categories.items()}
    effects = model.effects
    if len(model.lanes) > 1:  # a bird that sings all day must not join the day's scenes into one
        named = {*chain(*categories.values()), *(effect for rule in settings.rules for effect in rule.effects)}
        effects = [name for name in effects if name in named]
    try:
        return Scheme(replace(settings, categories=categories), effects, model.backgrounds)
    except ValueError as error:
        raise KaeError(f"the labelled contexts: {error}") from error


def effects_inside(category: str, decoded: Sequence[Decoded], effects: Collection[str]) -> list[list[Event]]:
    """The effects in each context of a category: the true ones where they are known."""
    inside = []
    for recording in decoded:
        stretch = recording.stretch if recording.true_events is None else Stretch.of(recording.true_events)
        spans = [Span(true.onset, true.offset) for true in recording.truth.contexts or () if true.label == category]
        inside += [[event for event in stretch.during(span) if event.label in effects] for span in spans]
    return inside


def _caused(category: str, decoded: Sequence[Decoded], effects: Sequence[str]) -> list[str]:
    contexts = effects_inside(category, decoded, effects)
    counts = Counter(label for events in contexts for label in {event.label for event in events})
    return [name for name in effects if counts[name] > CAUSED_SHARE * len(contexts)]
