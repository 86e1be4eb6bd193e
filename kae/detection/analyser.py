"""The ways in which audio reaches whatever finds events in it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from kae.arrays import Floats
from kae.audio import AudioOptions, AudioStream
from kae.audio.blocks import Audio, open_blocks
from kae.events import Event
from kae.jobs import available_cores

E = TypeVar("E", bound=Event)


class Analyser(ABC, Generic[E]):
    rate: int  # at which it takes its samples

    def detect(
        self,
        audio: Audio,
        rate: int | None = None,
        *,
        channel: int | None = None,
        track: int = 0,
        threads: int | None = None,
    ) -> list[E]:
        """The events in a file, or in samples as [frame] or [frame, channel] at `rate`. It uses all cores."""
        with open_blocks(audio, rate, self.rate, AudioOptions(channel, track)) as blocks:
            return list(self._events(blocks, False, threads or available_cores()))

    def events(self, audio: AudioStream, threads: int = 1) -> Iterator[E]:
        """Yield each event of an open stream, which is at the model's rate, once it is certain."""
        return self._events(audio, audio.live, 1 if audio.live else threads)

    @abstractmethod
    def _events(self, blocks: Iterable[Floats], live: bool, threads: int) -> Iterator[E]: ...
