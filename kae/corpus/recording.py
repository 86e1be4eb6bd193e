"""A recording with its labels, one of its events, and the samples of one."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from kae.arrays import Floats
from kae.audio import Source
from kae.events import Event
from kae.spans.events import flatten, within

SHORTEST_BED = 0.05  # seconds


@dataclass(frozen=True)
class LabelledRecording:
    name: str
    audio: Source
    events: Sequence[Event]  # as they were labelled: they may overlap, and backgrounds may be among them
    source: str  # recordings that share one are held out together
    is_clip: bool = False  # it is one sound from start to end, perhaps with silence around it
    regions: Sequence[Event] | None = None  # the only stretches that were labelled
    contexts: Sequence[Event] | None = None
    # These are known once the audio has been read through.
    duration: float = math.inf
    rate: int = 0
    digest: str = ""  # of the samples

    @classmethod
    def clip(cls, name: str, audio: Source, label: str, source: str, duration: float = math.inf) -> Self:
        return cls(name, audio, [Event(0.0, duration, label)], source, is_clip=True, duration=duration)

    @classmethod
    def soundtrack(
        cls, name: str, audio: Source, effects: Sequence[Event], beds: Sequence[Event], contexts: Sequence[Event] | None
    ) -> Self:
        """The effects lie over `beds` of background, of which it keeps the stretches that no effect covers."""
        labels = {bed.label for bed in beds}
        spans = flatten([*effects, *beds], labels)
        uncovered = [span for span in spans if span.label in labels and span.duration >= SHORTEST_BED]
        return cls(name, audio, [*effects, *uncovered], name, contexts=contexts)

    def exclusive_events(self, backgrounds: Collection[str]) -> list[Event]:
        """One sound at a time, as the search hears them: in order, and inside the audio and the regions."""
        flat = [e for e in flatten(self.events, backgrounds) if e.onset < self.duration]
        if flat and flat[-1].offset > self.duration:
            flat[-1] = replace(flat[-1], offset=self.duration)
        inside = flat if self.regions is None else within(flat, self.regions)
        return [Event(0.0, self.duration, event.label) for event in inside] if self.is_clip else inside


class Example(NamedTuple):
    """One event, and where it is."""

    recording: LabelledRecording
    event: Event
    source: str

    @property
    def label(self) -> str:
        return self.event.label


@dataclass(frozen=True, eq=False)
class Clip:
    """One sound on its own. Clips cut from the same recording share a `source`."""

    samples: Floats
    label: str
    source: str
    name: str
