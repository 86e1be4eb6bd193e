"""The ways in which audio reaches whatever finds events in it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

from kae.audio import AudioOptions
from kae.audio.blocks import Audio, Stream, check_band, open_stream
from kae.audio.downmix import Block
from kae.events import Detections, Event, Vocabulary, in_time_order
from kae.jobs import available_cores


class Analyser[E: Event](ABC):
    rate: int  # at which it takes its samples
    event_type: ClassVar[type[Any]] = Event  # in which a batch restores its results
    has_model = True  # which would miss a part of its band

    @property
    def vocabulary(self) -> Vocabulary:
        return {}

    def detect(
        self,
        audio: Audio,
        rate: int | None = None,
        *,
        channel: int | None = None,
        track: int | None = None,
        raw: str | None = None,
        clock: bool = False,
        threads: int | None = None,
    ) -> Detections[E]:
        """The events at a path, in a binary file object, or in samples as [frame] or [frame, channel] at `rate`.

        `raw` describes a file of bare samples, as in "s16le,16000,1". With `clock`, the result's timeline has its date.
        """
        with open_stream(audio, rate, self.rate, AudioOptions(channel, track, raw, clock)) as stream:
            events = in_time_order(self.events(stream, threads or available_cores()))
            return Detections(events, stream.name, stream.timeline, self.vocabulary)

    def events(self, audio: Stream, threads: int = 1) -> Iterator[E]:
        """Yield each event of an open stream, which is at the model's rate, once it is certain."""
        return self._events(*self._opened(audio, threads))

    def _opened(self, audio: Stream, threads: int) -> tuple[Iterable[Block], bool, int]:
        """The arguments of `_events`."""
        if self.has_model:
            check_band(audio.name, audio.source_rate, audio.rate)
        return audio.parts(threads=threads), audio.live, 1 if audio.live else threads

    @abstractmethod
    def _events(self, blocks: Iterable[Block], live: bool, threads: int) -> Iterator[E]: ...
