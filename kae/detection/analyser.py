"""The ways in which audio reaches whatever finds events in it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Generic

from kae.audio import AudioOptions
from kae.audio.blocks import Audio, Stream, check_band, open_stream
from kae.audio.downmix import Block
from kae.events import Detections, E, Event, in_time_order
from kae.jobs import available_cores


class Analyser(ABC, Generic[E]):
    rate: int  # at which it takes its samples
    events_type: ClassVar[type[Any]] = list[Event]  # in which a batch restores its results
    has_model = True  # which would miss a part of its band

    def detect(
        self,
        audio: Audio,
        rate: int | None = None,
        *,
        channel: int | None = None,
        track: int | None = None,
        threads: int | None = None,
    ) -> Detections[E]:
        """The events at a path, in a binary file object, or in samples as [frame] or [frame, channel] at `rate`."""
        with open_stream(audio, rate, self.rate, AudioOptions(channel, track)) as stream:
            events = in_time_order(self.events(stream, threads or available_cores()))
            return Detections(events, stream.name, stream.timeline)

    def events(self, audio: Stream, threads: int = 1) -> Iterator[E]:
        """Yield each event of an open stream, which is at the model's rate, once it is certain."""
        if self.has_model:
            check_band(audio.name, audio.source_rate, audio.rate)
        return self._events(audio.parts(), audio.live, 1 if audio.live else threads)

    @abstractmethod
    def _events(self, blocks: Iterable[Block], live: bool, threads: int) -> Iterator[E]: ...
