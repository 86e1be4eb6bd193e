"""Labelled recordings that belong together."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, count, groupby
from typing import Self

import numpy as np

from kae.arrays import Floats
from kae.audio import AudioOptions, open_audio, read_audio
from kae.audio.tape import Tape
from kae.corpus.recording import Clip, Example, LabelledRecording
from kae.events import Event
from kae.labels import Labels
from kae.spans.events import covered, gaps, within

BACKGROUND_NAMES: tuple[str, ...] = ("background", "noise", "silence")
LEAST_BACKGROUND = 0.5  # seconds that are worth learning from
LEAST_SOURCES = 4  # with fewer, stretches of each recording stand in for sources
STRETCHES = 8


@dataclass(frozen=True)
class DataSet:
    recordings: Sequence[LabelledRecording]  # whose names differ
    backgrounds: Sequence[str] = ()  # every other label is an effect
    options: AudioOptions = field(default_factory=AudioOptions)
    origin: str = ""  # the folder that it was read from

    @cached_property
    def exclusive_events(self) -> dict[str, list[Event]]:
        return {each.name: each.exclusive_events(self.backgrounds) for each in self.recordings}

    @cached_property
    def examples(self) -> list[Example]:
        by_recording = [(each, self.exclusive_events[each.name]) for each in self.recordings]
        sources = {each.source for each, events in by_recording if any(map(self.is_effect, events))}
        examples = []
        for each, events in by_recording:
            for number, event in enumerate(events):
                by_stretch = len(sources) < LEAST_SOURCES and not each.is_clip
                stretch = f"~{STRETCHES * number // len(events)}" if by_stretch else ""
                examples.append(Example(each, event, each.source + stretch))
        return examples

    @cached_property
    def labels(self) -> list[str]:
        return sorted({example.label for example in self.examples})

    @property
    def effects(self) -> list[str]:
        return [label for label in self.labels if label not in self.backgrounds]

    @property
    def regions(self) -> Labels | None:
        """None if all the recordings are labelled throughout."""
        if all(each.regions is None for each in self.recordings):
            return None
        return {each.name: _labelled_stretches(each) for each in self.recordings}

    def is_effect(self, event: Event) -> bool:
        return event.label not in self.backgrounds

    @cached_property
    def rest(self) -> str:
        """The label of unlabelled time."""
        return next(name for n in count() if (name := BACKGROUND_NAMES[0] + "_" * n) not in self.effects)

    @cached_property
    def filled(self) -> Self:
        """With `rest` as a background between the events. The recordings' durations must be known."""
        recordings = []
        for each in self.recordings:
            free = gaps(self.exclusive_events[each.name], Event(0.0, each.duration, ""), self.rest)
            free = free if each.regions is None else within(free, each.regions)
            recordings.append(replace(each, events=[*each.events, *free]))
        return replace(self, recordings=recordings, backgrounds=sorted({*self.backgrounds, self.rest}))

    @cached_property
    def has_background(self) -> bool:
        spans = (example.event for example in self.filled.examples)
        return sum(span.duration for span in spans if not self.filled.is_effect(span)) >= LEAST_BACKGROUND

    def in_lane(self, effects: Collection[str]) -> Self:
        """As one lane hears it: the other effects are background."""
        others = set(self.effects) - set(effects)
        if not others:
            return self
        rest = self.backgrounds[-1] if self.backgrounds else self.rest
        recordings = [
            replace(
                each, events=[replace(event, label=rest) if event.label in others else event for event in each.events]
            )
            for each in self.recordings
        ]
        return replace(self, recordings=recordings, backgrounds=self.backgrounds or [rest])

    def only(self, examples: Iterable[Example]) -> Self:
        """Some of the examples; all other time counts as unlabelled."""
        regions = defaultdict(list)
        for example in examples:
            regions[example.recording.name].append(example.event)
        chosen = (each for each in self.recordings if each.name in regions)
        return replace(self, recordings=[_limited(each, regions[each.name]) for each in chosen])

    def read(self, example: Example, rate: int, longest: float = math.inf) -> Floats:
        onset, offset = example.event.onset, example.event.offset
        return read_audio(example.recording.audio, rate, onset, min(offset, onset + longest), self.options)

    def clips(self, rate: int) -> Iterator[Clip]:
        """The samples of each example. A recording is read once, and never held whole."""
        for name, own in groupby(self.examples, lambda example: example.recording.name):
            examples = list(own)
            with open_audio(examples[0].recording.audio, rate, self.options) as audio:
                tape = Tape(audio)
                for _, event, source in examples:
                    tape.skip(round(event.onset * rate))
                    samples = np.concatenate([np.zeros(0, np.float32), *tape.play(round(event.offset * rate))])
                    yield Clip(samples, event.label, source, name)


def _labelled_stretches(recording: LabelledRecording) -> Sequence[Event]:
    return [Event(0.0, recording.duration, "")] if recording.regions is None else recording.regions


def _limited(recording: LabelledRecording, regions: Sequence[Event]) -> LabelledRecording:
    if recording.is_clip:
        return recording
    # The events stay whole, since their lengths decide which of two wins where they overlap.
    events = list(compress(recording.events, covered(recording.events, regions)))
    return replace(recording, events=events, regions=regions)
