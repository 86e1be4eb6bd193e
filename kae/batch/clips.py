"""Cuts events out of their recordings, as `<folder>/<label>/<recording>_<onset>-<offset>.wav`."""

import os
import re
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from kae.arrays import Floats
from kae.audio import STDIN, AudioOptions, AudioStream, Recording, open_audio, write_audio
from kae.data import make_ids
from kae.events import Event
from kae.labels import UNLABELLED

_CLIP_NAME = re.compile(r"_\d+\.\d{3}-\d+\.\d{3}\.wav$")
_SAMPLE_BYTES = 4


def is_clip(path: str, folder: Path) -> bool:
    """Whether `Clips` could have written this file."""
    return bool(_CLIP_NAME.search(path)) and Path(path).resolve().parent.parent == folder.resolve()


class Clips:
    def __init__(self, folder: Path, recordings: Sequence[Recording]) -> None:
        names = [recording.name for recording in recordings]
        self._folder = folder
        self._ids = dict(zip(names, make_ids("stdin" if name == STDIN else name for name in names), strict=True))

    def cut(self, recording: Recording, options: AudioOptions, events: Iterable[Event]) -> None:
        """Read the file once more, at its own rate, holding no more of it than one event."""
        with open_audio(recording.source, None, options) as audio:
            blocks = iter(audio)
            held: deque[Floats] = deque()
            begin = 0
            for event in sorted(events, key=lambda event: event.onset):
                first, last = _sample_range(event, audio.rate)
                while True:
                    while held and begin + len(held[0]) <= first:
                        begin += len(held.popleft())
                    if audio.samples_read >= last or (block := next(blocks, None)) is None:
                        break
                    held.append(block)
                samples = np.concatenate([np.zeros(0, np.float32), *held])
                self._write(recording, event, samples[max(0, first - begin) : last - begin], audio.rate)

    def cut_live(
        self, recording: Recording, audio: AudioStream, analyse: Callable[[], Iterable[Event]]
    ) -> Iterator[Event]:
        """A pipe cannot be read again, and an event may be of any length, so its audio goes to a nameless file."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=self._folder) as spool:
            audio.listeners.append(lambda block: spool.write(block.data))
            for event in analyse():
                spool.flush()
                first, last = _sample_range(event, audio.rate)
                data = os.pread(spool.fileno(), (last - first) * _SAMPLE_BYTES, first * _SAMPLE_BYTES)
                self._write(recording, event, np.frombuffer(data, np.float32), audio.rate)
                yield event

    def _write(self, recording: Recording, event: Event, samples: Floats, rate: int) -> None:
        label = re.sub(r"[^\w+-]+", "_", event.label or UNLABELLED)[:60]
        name = f"{self._ids[recording.name]}_{event.onset:09.3f}-{event.offset:09.3f}.wav"
        write_audio(self._folder / label / name, samples, rate)


def _sample_range(event: Event, rate: int) -> tuple[int, int]:
    return round(event.onset * rate), round(event.offset * rate)
