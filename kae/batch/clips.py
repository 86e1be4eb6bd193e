"""Cuts events out of their recordings, as `<folder>/<label>/<recording>_<onset>-<offset>.wav`."""

import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from kae.audio import STDIN, AudioInfo, AudioOptions, AudioStream, Recording
from kae.audio.decoders import open_decoder
from kae.audio.excerpt import Spool
from kae.audio.ids import make_ids
from kae.audio.sources import open_bytes
from kae.events import Event
from kae.labels import UNLABELLED
from kae.outputs import writing

_CLIP_NAME = re.compile(r"_\d+\.\d{3}-\d+\.\d{3}\.wav$")


def is_clip(path: str, folder: Path) -> bool:
    """Whether `Clips` could have written this file."""
    return bool(_CLIP_NAME.search(path)) and Path(os.path.realpath(path)).parent.parent == folder.resolve()


class Clips:
    def __init__(self, folder: Path, recordings: Sequence[Recording], force: bool = False) -> None:
        names = [recording.name for recording in recordings]
        self._folder = folder
        self._force = force
        self._ids = dict(zip(names, make_ids("stdin" if name == STDIN else name for name in names), strict=True))

    def cut(self, recording: Recording, options: AudioOptions, events: Iterable[Event]) -> None:
        """Decode the file once more, and keep only what the events need of it."""
        with open_bytes(recording.source) as stream, ExitStack() as cleanup:
            decoder = open_decoder(stream, options.track, cleanup)
            spool, pieces = cleanup.enter_context(self._spool(decoder.info)), decoder.pieces(0)
            for event in sorted(events, key=lambda event: event.onset):
                while spool.end <= event.offset and (piece := next(pieces, None)):
                    spool.add(*piece, wanted_from=event.onset)
                self._write(recording, event, spool)

    def cut_live(
        self, recording: Recording, audio: AudioStream, analyse: Callable[[], Iterable[Event]]
    ) -> Iterator[Event]:
        """A pipe cannot be read again, so all its audio is kept."""
        with self._spool(audio.info) as spool:
            audio.source_listeners.append(spool.add)
            for event in analyse():
                self._write(recording, event, spool)
                yield event

    @contextmanager
    def _spool(self, info: AudioInfo) -> Iterator[Spool]:
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=self._folder) as file:
            yield Spool(file, info.depth)

    def _write(self, recording: Recording, event: Event, spool: Spool) -> None:
        label = re.sub(r"[^\w+-]+", "_", event.label or UNLABELLED)[:60]
        name = f"{self._ids[recording.name]}_{event.onset:09.3f}-{event.offset:09.3f}.wav"
        with writing(self._folder / label / name, self._force) as draft:
            spool.write_wav(draft, event.onset, event.offset)
