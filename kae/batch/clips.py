"""Cuts events out of their recordings, as `<folder>/<label>/<recording>_<onset>-<offset>.wav` or `.mp4`."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from kae.audio import STDIN, AudioInfo, AudioOptions, AudioStream, Recording, open_audio
from kae.audio.excerpt import Spool
from kae.audio.ids import make_ids
from kae.errors import KaeError
from kae.events import Event, Notice
from kae.labels import UNLABELLED
from kae.outputs import writing

_CLIP_NAME = re.compile(r"_\d+\.\d{3}-\d+\.\d{3}\.(wav|mp4)$")


def is_clip(path: str, folder: Path) -> bool:
    """Whether `Clips` could have written this file."""
    return bool(_CLIP_NAME.search(path)) and Path(os.path.realpath(path)).parent.parent == folder.resolve()


class Clips:
    def __init__(
        self, folder: Path, recordings: Sequence[Recording], force: bool = False, picture: bool = False
    ) -> None:
        """With `picture`, the clips of a video are videos."""
        names = [recording.name for recording in recordings]
        self._folder = folder
        self._force, self._picture = force, picture
        self._ids = dict(zip(names, make_ids("stdin" if name == STDIN else name for name in names), strict=True))

    def cut(self, recording: Recording, options: AudioOptions, events: Iterable[Event]) -> None:
        """Decode the file once more, and keep only what the events need of it."""
        with open_audio(recording.source, None, replace(options, clock=False)) as audio:
            if self._picture and audio.info.frame_rate:
                self._cut_videos(recording, options, events)
                return
            with self._spool(audio.info) as spool:
                pieces = audio.pieces()
                for event in sorted(events, key=lambda event: event.onset):
                    while spool.end <= event.offset and (piece := next(pieces, None)):
                        spool.add(*piece, wanted_from=event.onset)
                    self._write(recording, event, spool)

    def cut_live(
        self, recording: Recording, audio: AudioStream, found: Iterable[tuple[AudioStream, Event]]
    ) -> Iterator[tuple[AudioStream, Event]]:
        """A pipe cannot be read again, so all its audio is kept. Nothing of `found` may have been taken yet."""
        if self._picture and audio.info.frame_rate:
            raise KaeError(f"{audio.name}: clips with the picture need a file, and not a pipe")
        with self._spool(audio.info) as spool:
            audio.source_listeners.append(spool.add)
            for stream, event in found:
                if not isinstance(event, Notice) or (event.state == "end" and not event.withdrawn):
                    self._write(recording, event, spool)
                yield stream, event

    def _cut_videos(self, recording: Recording, options: AudioOptions, events: Iterable[Event]) -> None:
        from kae.video import Cut, write_video  # which brings FFmpeg

        for event in events:
            with writing(self._path(recording, event, "mp4"), self._force) as draft:
                write_video(draft, [Cut(recording.source, event.onset, event.offset, replace(options, channel=None))])

    @contextmanager
    def _spool(self, info: AudioInfo) -> Iterator[Spool]:
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=self._folder) as file:
            yield Spool(file, info.depth)

    def _write(self, recording: Recording, event: Event, spool: Spool) -> None:
        with writing(self._path(recording, event, "wav"), self._force) as draft:
            spool.write_wav(draft, event.onset, event.offset)

    def _path(self, recording: Recording, event: Event, extension: str) -> Path:
        label = re.sub(r"[^\w+-]+", "_", event.label or UNLABELLED)[:60]
        return (
            self._folder / label / f"{self._ids[recording.name]}_{event.onset:09.3f}-{event.offset:09.3f}.{extension}"
        )
