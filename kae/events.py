"""The record that every stage passes on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from fractions import Fraction
from typing import Literal, NamedTuple, Self

NO_CATEGORY = "none"  # the label of a context that fits no category


@dataclass(frozen=True, slots=True)
class Event:
    """A labelled span of a recording, in seconds."""

    onset: float
    offset: float
    label: str
    confidence: float | None = None  # a probability; None in a reference
    log_prob: float | None = None  # mean frame score along the best path

    @property
    def duration(self) -> float:
        return self.offset - self.onset

    def joined(self, other: Self) -> Self:
        """One event that spans both, with the figures of the surer."""
        surer = max(self, other, key=lambda event: event.confidence or 0)
        return replace(surer, onset=min(self.onset, other.onset), offset=max(self.offset, other.offset))


@dataclass(frozen=True, slots=True)
class Notice(Event):
    """Says that a sound has begun or, under the same `id`, that it has ended. A start gives what was heard so far."""

    id: int = 0
    state: Literal["start", "end"] = "end"
    withdrawn: bool = False  # whether its start has proved wrong


class Term(NamedTuple):
    """What a model says of a label, for outputs that people read."""

    family: str = ""
    caption: str = ""


Vocabulary = Mapping[str, Term]


@dataclass(slots=True)
class Timeline:
    """What outputs need to know about a recording, and about how it was heard."""

    duration: float | None = None  # read after the last event, so a pipe may set it that late
    frame_rate: Fraction | None = None
    timecode: str | None = None  # of the first frame; "01:00:00;00" is drop-frame
    time_reference: float | None = None  # seconds from midnight to the first sample
    channel: int | None = None  # counted from 0; None if all were heard
    band: float | None = None  # the highest frequency that was heard, in Hz
    track: int | None = None  # counted from 0; None for the file's own
    start: datetime | None = None  # of the first sample, if that was asked for and is known
    expansion: float = 1.0  # how many times slower than life it plays

    def datetime_at(self, seconds: float) -> datetime | None:
        return self.start and self.start + timedelta(seconds=seconds / self.expansion)


class Detections[E: Event](list[E]):
    """A plain list of events that also knows its recording, so that it can be scored and written as it is."""

    def __init__(
        self,
        events: Iterable[E] = (),
        recording: str | None = None,
        timeline: Timeline | None = None,
        vocabulary: Vocabulary | None = None,
    ) -> None:
        super().__init__(events)
        self.recording = recording  # None for an array
        self.timeline = timeline or Timeline()
        self.vocabulary = vocabulary or {}


def in_time_order[E: Event](events: Iterable[E]) -> list[E]:
    """A stream gives overlapping events as they end, and a list holds them as they begin."""
    return sorted(events, key=lambda event: (event.onset, event.offset, event.label))
