"""The ways in which audio reaches whatever finds events in it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Generic

from kae.arrays import Floats
from kae.audio import AudioOptions, AudioStream
from kae.audio.blocks import Audio, open_blocks
from kae.events import Detections, E, Timeline
from kae.jobs import available_cores


class Analyser(ABC, Generic[E]):
    rate: int  # at which it takes its samples

    def detect(
        self,
        audio: Audio,
        rate: int | None = None,
        *,
        channel: int | None = None,
        track: int | None = None,
        threads: int | None = None,
    ) -> Detections[E]:
        """The events in a file, or in samples as [frame] or [frame, channel] at `rate`. It uses all cores."""
        with open_blocks(audio, rate, self.rate, AudioOptions(channel, track)) as blocks:
            events = list(self._events(blocks, False, threads or available_cores()))
            if isinstance(blocks, AudioStream):
                return Detections(events, blocks.name, blocks.timeline)
        return Detections(events, None, Timeline(channel=channel, band=min(rate or self.rate, self.rate) / 2))

    def events(self, audio: AudioStream, threads: int = 1) -> Iterator[E]:
        """Yield each event of an open stream, which is at the model's rate, once it is certain."""
        return self._events(audio, audio.live, 1 if audio.live else threads)

    @abstractmethod
    def _events(self, blocks: Iterable[Floats], live: bool, threads: int) -> Iterator[E]: ...
