"""Hears a recording on each track and channel that was asked for, with its clips and its posteriors."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any, Literal

from kae.audio import AudioOptions, AudioStream, Recording, open_audio
from kae.audio.wav import raw_layout
from kae.batch.channels import ChannelListener, hear_apart
from kae.batch.clips import Clips
from kae.detection.analyser import Analyser
from kae.detection.detector import Detector
from kae.errors import KaeError, UsageError
from kae.events import Event, Timeline, in_time_order
from kae.labels.base import CLOCK_COLUMNS
from kae.labels.file_names import FilePerRecording

Choice = int | Sequence[int] | Literal["all"] | None  # of channels or of tracks
Take = tuple[Timeline, list[Event]]


@dataclass(frozen=True)
class Selection:
    """What is to be heard of each recording."""

    channel: Choice = None
    track: Choice = None
    raw: str | None = None
    clock: bool = False

    def __post_init__(self) -> None:
        for choice in filter(_is_several, (self.channel, self.track)):
            numbers = _numbers(choice, 1)
            if not numbers or not all(isinstance(number, Integral) and int(number) >= 0 for number in numbers):
                raise UsageError(f"channels and tracks are numbers from 0, or 'all', and not {choice!r}")
        if self.raw is not None:
            raw_layout(self.raw)

    @property
    def columns(self) -> list[str]:
        """Those that it adds to a table."""
        several = [name for name in ("track", "channel") if _is_several(getattr(self, name))]
        return [*several, *(CLOCK_COLUMNS if self.clock else ())]

    @property
    def options(self) -> AudioOptions:
        """With which a recording is first opened."""
        channel = None if _is_several(self.channel) else _numbers(self.channel, 1)[0]
        return AudioOptions(channel, _numbers(self.track, 1)[0], self.raw, self.clock)


def _is_several(choice: Choice) -> bool:
    return not (choice is None or isinstance(choice, Integral))


def _numbers(choice: Any, count: int) -> list[Any]:
    if not _is_several(choice):
        return [choice]
    if isinstance(choice, str):
        return list(range(count)) if choice == "all" else []
    return list(dict.fromkeys(choice)) if isinstance(choice, Iterable) else []


@dataclass(frozen=True)
class Hearing:
    """For Slurm it must pickle. Only a detector has `posteriors` and `notices`."""

    analyser: Analyser[Any]
    selection: Selection
    clips: Clips | None = None
    posteriors: FilePerRecording | None = None
    notices: bool = False  # on a pipe

    @property
    def takes_type(self) -> Any:
        return list[tuple[Timeline, list[self.analyser.event_type]]]  # type: ignore[name-defined]

    def takes(self, recording: Recording, audio: AudioStream, threads: int) -> list[Take]:
        """`audio` is opened with the selection's `options`."""
        takes = self._of_track(recording, audio, threads)
        for track in self._further_tracks(audio):
            options = replace(self.selection.options, track=track)
            with open_audio(recording.source, self.analyser.rate, options) as other:
                takes += self._of_track(recording, other, threads)
        return takes

    def live(self, recording: Recording, audio: AudioStream, threads: int) -> Iterator[tuple[AudioStream, Event]]:
        """Each event of a pipe as soon as it is known, with the stream of its channel."""
        self._further_tracks(audio)
        return self._found(recording, audio, threads, self.notices)[1]

    def _further_tracks(self, audio: AudioStream) -> list[int]:
        tracks = _numbers(self.selection.track, audio.info.tracks)[1:]
        if tracks and audio.live:
            raise KaeError(f"{audio.name}: a pipe can be heard on one track only; ffmpeg can join tracks as channels")
        return tracks

    def _of_track(self, recording: Recording, audio: AudioStream, threads: int) -> list[Take]:
        streams, found = self._found(recording, audio, threads, notices=False)
        events: dict[AudioStream, list[Event]] = {stream: [] for stream in streams}
        for stream, event in found:
            events[stream].append(event)
        if self.clips and not audio.live and (every := [event for own in events.values() for event in own]):
            self.clips.cut(recording, audio.options, every)
        return [(stream.timeline, in_time_order(own)) for stream, own in events.items()]

    def _found(
        self, recording: Recording, audio: AudioStream, threads: int, notices: bool
    ) -> tuple[list[AudioStream], Iterator[tuple[AudioStream, Event]]]:
        find = partial(self._events, recording.name, notices)
        if _is_several(self.selection.channel):
            channels = _numbers(self.selection.channel, audio.info.channels)
            listeners = [ChannelListener(audio, channel, partial(find, 1)) for channel in channels]
            streams, found = [listener.audio for listener in listeners], hear_apart(audio, listeners, threads)
        else:
            streams, found = [audio], ((audio, event) for event in find(threads, audio))
        return streams, self.clips.cut_live(recording, audio, found) if self.clips and audio.live else found

    def _events(self, name: str, notices: bool, threads: int, audio: AudioStream) -> Iterator[Event]:
        detector = self.analyser
        if not isinstance(detector, Detector):
            yield from detector.events(audio, threads)
            return
        with ExitStack() as files:
            take = None
            if self.posteriors:
                from kae.labels.posteriors import writing_posteriors

                path = self.posteriors.path(name, audio.timeline)
                frames = detector.decoder.labels, detector.model.hop_seconds
                take = files.enter_context(
                    writing_posteriors(path, *frames, lambda: audio.position, self.posteriors.force)
                )
            yield from detector.events(audio, threads, notices=notices, take_posteriors=take)
