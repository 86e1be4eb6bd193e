"""What contexts are learned from: a detector's own output, errors included, labelled from the true contexts."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kae.arrays import Bools, Floats, Ints
from kae.audio import AudioOptions
from kae.audio.blocks import Audio, blocks_for_model, open_stream
from kae.contexts.grouping import Span, group
from kae.contexts.scheme import CONFIDENCE, Evidence, Scheme
from kae.contexts.settings import MAX_NODES, UNKNOWN, ContextSettings
from kae.contexts.stretches import Listener, Stretch
from kae.detection.detector import Detector
from kae.errors import KaeError, unknown_name
from kae.events import NO_CATEGORY, Event
from kae.model import Model

TRUE_CONFIDENCE = (0.7, 1.0)  # the range from which true effects are given one
CAUSED_SHARE = 0.2  # of a category's contexts must hold an effect for an arc to be learned


@dataclass(frozen=True, eq=False)
class Heard:
    """A whole recording as a detector heard it, and what is known to be true of it."""

    stretch: Stretch
    contexts: Sequence[Event] | None  # None if nobody has labelled them; elsewhere than in them there is no category
    events: Sequence[Event] | None = None
    sources: int | None = None  # if recordings were mixed from separate sets of sources, the number of its set


def hear(
    detector: Detector,
    audio: Audio,
    rate: int | None = None,
    contexts: Sequence[Event] | None = None,
    events: Sequence[Event] | None = None,
) -> Heard:
    """The detector should not have been trained on this audio, or what it finds there is too clean."""
    with open_stream(audio, rate, detector.scorer.rate, AudioOptions()) as stream:
        return Heard(Listener(detector, with_frames=True).whole(blocks_for_model(stream)), contexts, events)


@dataclass(frozen=True, eq=False)
class Examples:
    recordings: Ints  # the index of each example's recording
    detected: Bools  # false for an example from the true events
    spans: list[Span]
    evidence: Evidence
    truth: Floats

    @classmethod
    def of(cls, scheme: Scheme, heard: Sequence[Heard]) -> "Examples":
        recordings, detected, spans, sounds, frames, labels = [], [], [], [], [], []
        rng = np.random.default_rng(0)
        for index, recording in enumerate(heard):
            true = None if recording.contexts is None else Stretch.of(recording.contexts)
            for stretch in _versions(recording, scheme):
                effects = [event for event in stretch.events if event.label in scheme.effects]
                for span in group(effects, scheme.settings.grouping):
                    recordings.append(index)
                    detected.append(stretch is recording.stretch)
                    spans.append(span)
                    sounds.append(scheme.describe(stretch.during(span), span))
                    if not detected[-1]:
                        sounds[-1][: len(scheme.effects), CONFIDENCE] *= rng.uniform(
                            *TRUE_CONFIDENCE, len(scheme.effects)
                        )
                    frames += [] if stretch.frames is None else [stretch.frames[stretch.rows(span)]]
                    labels.append(_label(span, true.during(span)) if true else UNKNOWN)
        evidence = Evidence(np.reshape(sounds, (len(spans), len(scheme.sounds), 2)), frames)
        return cls(np.array(recordings, int), np.array(detected, bool), spans, evidence, scheme.truth(labels))

    def take(self, rows: Ints) -> "Examples":
        spans = [self.spans[row] for row in rows]
        return Examples(self.recordings[rows], self.detected[rows], spans, self.evidence.take(rows), self.truth[rows])


def _versions(recording: Heard, scheme: Scheme) -> Iterator[Stretch]:
    """What was detected, then what was true. The truth keeps engines from trusting a few sources' peculiar errors."""
    yield recording.stretch
    if recording.events and recording.contexts:
        effects = [replace(event, confidence=None) for event in recording.events if event.label in scheme.effects]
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
    for label in sorted(labels - set(known)) if known else ():
        raise KaeError(f"the labelled contexts: {unknown_name('category', label, known)}")
    return labels


def _plain(label: str) -> str:
    return NO_CATEGORY if label.casefold() == NO_CATEGORY else label


def scheme_for(model: Model, settings: ContextSettings, heard: Sequence[Heard]) -> Scheme:
    """Complete the settings from the labels: the categories if none are given, and the effects of those without any."""
    labels = check_labels(model, settings, (recording.contexts or () for recording in heard))
    categories = settings.categories or {label: [] for label in sorted(labels)}
    categories = {name: caused or _caused(name, heard, model.effects) for name, caused in categories.items()}
    try:
        return Scheme(replace(settings, categories=categories), model.effects, model.backgrounds)
    except ValueError as error:
        raise KaeError(f"the labelled contexts: {error}") from error


def effects_inside(category: str, heard: Sequence[Heard], effects: Collection[str]) -> list[list[Event]]:
    """The effects in each context of a category: the true ones where they are known."""
    inside = []
    for recording in heard:
        stretch = recording.stretch if recording.events is None else Stretch.of(recording.events)
        spans = [Span(true.onset, true.offset) for true in recording.contexts or () if true.label == category]
        inside += [[event for event in stretch.during(span) if event.label in effects] for span in spans]
    return inside


def _caused(category: str, heard: Sequence[Heard], effects: Sequence[str]) -> list[str]:
    contexts = effects_inside(category, heard, effects)
    counts = Counter(label for events in contexts for label in {event.label for event in events})
    return [name for name in effects if counts[name] > CAUSED_SHARE * len(contexts)]
