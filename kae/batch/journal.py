"""The results so far of a batch, kept on disk until its output is whole."""

import hashlib
import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, fields, is_dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

from kae.audio import Recording, file_status
from kae.events import Event
from kae.files import locked, remove
from kae.labels import Timeline

_KEY_BYTES = 32


@dataclass(frozen=True)
class Result:
    """What came of one recording."""

    events: list[Event]
    timeline: Timeline
    warnings: list[str]
    error: str | None = None

    @classmethod
    def failure(cls, error: str) -> "Result":
        return cls([], Timeline(), [], error)


class Journal:
    """A folder with a file for each process that writes, and a line in it for each recording.

    A line's key covers the settings and the state of the recording's file, so a stale line is never found.
    """

    def __init__(self, folder: Path, settings: str) -> None:
        self.folder = folder
        self._settings = settings
        self._part: Path | None = None
        self._file: BinaryIO | None = None
        self._places: dict[str, tuple[Path, int]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Journal, (self.folder, self._settings)  # a cluster job has no use for the index

    @contextmanager
    def held(self) -> Iterator[None]:
        """Have the journal to ourselves. It stays behind only after an error, and only if it holds anything."""
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with locked(self.folder.with_suffix(".busy")):
            self.folder.mkdir(0o700, exist_ok=True)  # the output may be private
            self.scan()
            try:
                yield
            except BaseException:
                with suppress(OSError):
                    self.folder.rmdir()
                raise
            finally:
                if self._file:
                    self._file.close()
            remove(self.folder)

    def key(self, recording: Recording) -> str | None:
        """None for a pipe or a command, which may give other audio next time."""
        status = file_status(recording.source)
        if status is None or not stat.S_ISREG(status.st_mode):
            return None
        facts = (self._settings, recording.name, str(recording.source))
        state = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return digest(ascii(facts + state).encode())

    def scan(self) -> None:
        """Take note of what all processes have written so far."""
        for part in self.folder.glob("*.lines"):
            self._scan_part(part)

    def continue_part(self, name: str) -> None:
        self._part = self.folder / f"{name}.lines"
        if self._part.exists():
            self._scan_part(self._part)

    def has(self, recording: Recording) -> bool:
        return bool(self._places) and self.key(recording) in self._places

    def get(self, recording: Recording) -> Result | None:
        if (place := self._places.get(self.key(recording) or "")) is None:
            return None
        with place[0].open("rb") as file:
            file.seek(place[1] + 2 * _KEY_BYTES)
            return _restore(*json.loads(file.readline()))

    def add(self, key: str, result: Result) -> None:
        if self._file is None:  # opened only now, since forked workers must not share one
            self._file = (self._part or self.folder / f"{os.getpid()}.lines").open("ab")
        timeline = asdict(result.timeline) | {"frame_rate": str(result.timeline.frame_rate or "")}
        events = [(type(event).__name__, event) for event in result.events]
        line = (key + _ENCODER.encode((events, timeline, result.warnings))).encode()
        # The line break leads, to close a line that a kill or a full disk left half written.
        self._file.write(b"\n" + digest(line).encode() + line)
        self._file.flush()

    def _scan_part(self, part: Path) -> None:
        offset = 0
        with part.open("rb") as file:
            for line in file:
                checksum, content = line[:_KEY_BYTES], line[_KEY_BYTES:].removesuffix(b"\n")
                if checksum == digest(content).encode():
                    self._places[content[:_KEY_BYTES].decode()] = part, offset
                offset += len(line)


def _plain(value: Any) -> Any:
    """A record as a table, or a numpy value as a number or list."""
    return {part.name: getattr(value, part.name) for part in fields(value)} if is_dataclass(value) else value.tolist()


_ENCODER = json.JSONEncoder(default=_plain)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_KEY_BYTES]


def _restore(events: list[tuple[str, dict[str, Any]]], timeline: dict[str, Any], warnings: list[str]) -> Result:
    """Records inside an event come back as plain tables, which every format writes the same."""
    kinds = {kind.__name__: kind for kind in Event.__subclasses__()} | {Event.__name__: Event}
    timeline["frame_rate"] = Fraction(timeline["frame_rate"]) if timeline["frame_rate"] else None
    return Result([kinds[kind](**table) for kind, table in events], Timeline(**timeline), warnings)
