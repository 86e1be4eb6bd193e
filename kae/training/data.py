"""Training data in one form, however its owner keeps it."""

import logging
import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple

from kae.arrays import Floats
from kae.audio import AudioOptions, read_audio
from kae.augment import Clip
from kae.errors import KaeError, UsageError, unknown_name
from kae.events import Event
from kae.jobs import Runner
from kae.labels.names import respellings
from kae.training.layouts import Entry, Faults, find_entries
from kae.training.survey import Survey, survey_all
from kae.training.timeline import flatten, gaps, within

log = logging.getLogger(__name__)

BACKGROUND_NAMES = ("background", "noise", "silence")
LEAST_BACKGROUND = 0.5  # seconds that are worth learning from
CLIP_SLACK = 0.02  # seconds; a recording that one event fills but for this much is a clip
MAX_OVERSHOOT = 0.5  # seconds by which a label may pass the end of its audio, as rounding and codecs cause


@dataclass(frozen=True)
class LabelledRecording(Entry):
    """Its events are in order, do not overlap, and lie inside the audio and the regions."""

    survey: Survey = Survey()  # noqa: RUF009 - frozen
    given: Sequence[Event] = ()  # the events as they were labelled, overlaps and all

    @property
    def duration(self) -> float:
        return self.survey.duration

    @property
    def labelled(self) -> Sequence[Event]:
        """The stretches in which all that has no label is background."""
        return [Event(0.0, self.duration, "")] if self.regions is None else self.regions


class Example(NamedTuple):
    """One event, and where it is."""

    recording: LabelledRecording
    event: Event

    @property
    def label(self) -> str:
        return self.event.label

    @property
    def source(self) -> str:
        return self.recording.source


@dataclass(frozen=True)
class TrainingData:
    folder: Path
    recordings: tuple[LabelledRecording, ...]
    backgrounds: tuple[str, ...]  # among the labels
    options: AudioOptions

    @cached_property
    def examples(self) -> list[Example]:
        return [Example(recording, event) for recording in self.recordings for event in recording.events]

    @cached_property
    def effects(self) -> list[str]:
        return sorted({example.label for example in self.examples} - set(self.backgrounds))

    @cached_property
    def rest(self) -> str:
        """The label of unlabelled time."""
        return next(name for n in count() if (name := BACKGROUND_NAMES[0] + "_" * n) not in self.effects)

    @cached_property
    def has_background(self) -> bool:
        spans = (span for recording in self.recordings for span in self.filled(recording))
        return sum(span.duration for span in spans if span.label not in self.effects) >= LEAST_BACKGROUND

    @property
    def pool(self) -> list[str]:
        """The backgrounds of a model of this data."""
        found = {span.label for recording in self.recordings for span in self.filled(recording)} - set(self.effects)
        return sorted(found if self.has_background else found | {self.rest})

    @property
    def needs_mixing(self) -> bool:
        """Whether the data does not show its effects starting and ending over a background."""
        clips = [example.recording.is_clip for example in self.examples if example.label not in self.backgrounds]
        return any(clips) or not self.has_background

    def filled(self, recording: LabelledRecording) -> list[Event]:
        """The recording's events, with a background in between."""
        free = within(gaps(recording.events, Event(0.0, recording.duration, ""), self.rest), recording.labelled)
        return sorted([*recording.events, *free], key=lambda event: event.onset)

    def read(self, example: Example, rate: int, longest: float = math.inf) -> Floats:
        onset, offset = example.event.onset, example.event.offset
        return read_audio(example.recording.audio, rate, onset, min(offset, onset + longest), self.options)

    def clips(self, rate: int) -> Iterator[Clip]:
        """Each labelled event on its own, and the longer stretches of background between them."""
        for recording in self.recordings:
            for span in self.filled(recording):
                if span.label != self.rest or span.duration >= LEAST_BACKGROUND or recording.is_clip:
                    samples = self.read(Example(recording, span), rate)
                    yield Clip(samples, span.label, recording.source, recording.name)


def read_training_data(
    path: Path | str,
    backgrounds: Collection[str] | None = None,
    *,
    options: AudioOptions | None = None,
    allow_pipes: bool = False,
    skip_bad: bool = False,
    runner: Runner | None = None,
    keep_silent: bool = False,
) -> TrainingData:
    """Read and check class folders, recordings with label files, one label file, or a Kaldi data directory."""
    path, faults = Path(path), Faults(skip_bad)
    entries = find_entries(path, allow_pipes, faults)
    folder = path if path.is_dir() else path.parent
    return check_entries(
        folder, entries, backgrounds, options or AudioOptions(), faults, runner or Runner(), keep_silent
    )


def check_entries(
    folder: Path,
    entries: Sequence[Entry],
    backgrounds: Collection[str] | None,
    options: AudioOptions,
    faults: Faults,
    runner: Runner,
    keep_silent: bool = False,
) -> TrainingData:
    """Hear every recording once, and hold its labels against it."""
    entries = _in_one_spelling(entries)
    labels = sorted({event.label for entry in entries for event in entry.events})
    pool = _choose_backgrounds(labels, backgrounds)
    recordings, sources = [], dict[str, str]()
    for entry, survey in zip(entries, survey_all([entry.audio for entry in entries], options, runner), strict=True):
        if isinstance(survey, str):
            faults.add(survey)
        elif survey.silent and not keep_silent and any(event.label not in pool for event in entry.events):
            log.warning("%s: left out, since it is digital silence", entry.audio)
        else:
            # Copies of one file must not end up on both sides of the development split.
            source = sources.setdefault(survey.digest, entry.source)
            recordings.append(_fit_to_audio(replace(entry, source=source), survey, pool, faults))
    faults.report()
    left = {event.label for recording in recordings for event in recording.events}
    for label in sorted(set(labels) - left):
        log.warning("%s: the sound %r is left out, since it has no usable audio", folder, label)
    if not left:
        raise KaeError(f"{folder}: holds no labelled sound to train on")
    return TrainingData(folder, tuple(recordings), tuple(label for label in pool if label in left), options)


def _in_one_spelling(entries: Sequence[Entry]) -> list[Entry]:
    changes = respellings(Counter(event.label for entry in entries for event in entry.events))
    for label, usual in changes.items():
        log.warning("read the sound %r as %r, its usual spelling here", label, usual)
    return [
        replace(entry, events=[replace(e, label=changes.get(e.label, e.label)) for e in entry.events])
        for entry in entries
    ]


def _choose_backgrounds(labels: Sequence[str], named: Collection[str] | None) -> list[str]:
    if named is None:
        return [label for label in labels if label.casefold() in BACKGROUND_NAMES]
    chosen = set()
    for name in named:
        matches = [name] if name in labels else [label for label in labels if label.casefold() == name.casefold()]
        if not matches:
            raise UsageError(f"--background: {unknown_name('sound', name, labels)}")
        chosen.update(matches)
    return sorted(chosen)


def _fit_to_audio(entry: Entry, survey: Survey, backgrounds: Collection[str], faults: Faults) -> LabelledRecording:
    whole = [Event(0.0, survey.duration, "")]
    regions = None if entry.regions is None else within(flatten(entry.regions), whole)
    events = []
    for event in entry.events:
        if entry.is_clip or (event.onset < survey.duration and event.offset <= survey.duration + MAX_OVERSHOOT):
            events.append(replace(event, offset=survey.duration) if math.isinf(event.offset) else event)
        else:
            faults.add(
                f"{entry.audio}: ends at {survey.duration:.3f} s, "
                f"but has the label {event.label!r} from {event.onset:g} to {event.offset:g} s"
            )
    flat = within(flatten(events, backgrounds), whole)
    inside = flat if regions is None else within(flat, regions)
    if len(inside) < len(flat):
        log.warning("%s: left out %d labels that lie outside its regions", entry.audio, len(flat) - len(inside))
    is_clip = len(inside) == 1 and inside[0].duration >= survey.duration - CLIP_SLACK
    inside = [replace(whole[0], label=inside[0].label)] if is_clip else inside
    return LabelledRecording(
        entry.name, entry.audio, inside, entry.source, is_clip, regions, entry.contexts, survey, events
    )
