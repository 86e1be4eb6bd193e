"""An index's catalogue in SQLite, and its file of vectors.

Vectors are only ever appended, and count once the catalogue says so. So a kill leaves at most a tail that nobody reads.
"""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

from kae.audio import AudioOptions
from kae.errors import KaeError
from kae.events import Event, Timeline
from kae.index.listening import Heard

FILE = "catalogue.sqlite"
FORMAT_VERSION = 1
PATIENCE = 600  # seconds to wait for another process's transaction
_SCHEMA = f"""
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE vectors (generation INTEGER NOT NULL, steps INTEGER NOT NULL);
INSERT INTO vectors VALUES (0, 0);
CREATE TABLE recordings (
    id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB UNIQUE NOT NULL, size INTEGER, modified INTEGER, fingerprint TEXT,
    channel INTEGER, track INTEGER, first_step INTEGER, steps INTEGER, timeline TEXT
);
CREATE TABLE events (
    recording INTEGER REFERENCES recordings ON DELETE CASCADE, is_context INTEGER, label TEXT,
    onset REAL, offset REAL, confidence REAL, PRIMARY KEY (recording, is_context, label, onset)
) WITHOUT ROWID;
CREATE TABLE former_paths (path BLOB PRIMARY KEY, recording INTEGER REFERENCES recordings ON DELETE CASCADE);
CREATE INDEX by_label ON events (label, confidence);
"""
Order = Literal["confidence", "doubt", "time", "label"]
_ORDERS = {
    "confidence": "confidence DESC",
    "doubt": "abs(confidence - 0.5)",
    "time": "path",
    "label": "label, path",
}
_KEPT_OF_TIMELINE = ("duration", "frame_rate", "timecode", "time_reference", "channel", "band")


class FileState(NamedTuple):
    size: int
    modified: int  # nanoseconds
    fingerprint: str


@dataclass(frozen=True)
class Entry:
    """A recording of the index."""

    id: int
    path: str  # absolute
    state: FileState
    options: AudioOptions
    first_step: int
    steps: int
    _timeline: str

    @cached_property
    def timeline(self) -> Timeline:
        timeline = Timeline(**json.loads(self._timeline))
        return replace(timeline, frame_rate=timeline.frame_rate and Fraction(timeline.frame_rate))


class Catalogue:
    """What it reads is of one moment. What it writes counts from `commit` on; only one process may write at a time."""

    def __init__(self, folder: Path, connection: sqlite3.Connection, width: int) -> None:
        self._folder, self._sql, self._width = folder, connection, width
        self._unwritten: list[bytes] = []  # the vectors that were added since the last commit

    @staticmethod
    def create(folder: Path) -> None:
        with closing(sqlite3.connect(folder / FILE)) as connection:
            connection.executescript(_SCHEMA)
        (folder / _vectors_name(0)).touch()

    @classmethod
    @contextmanager
    def open(cls, folder: Path, width: int) -> Iterator[Catalogue]:
        try:
            address = f"{(folder / FILE).absolute().as_uri()}?mode=rw"  # which falls back to reading
            with closing(sqlite3.connect(address, timeout=PATIENCE, isolation_level=None, uri=True)) as connection:
                connection.executescript("PRAGMA trusted_schema = OFF; PRAGMA foreign_keys = ON; BEGIN")
                if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
                    raise KaeError(f"{folder}: made by a newer kae (index format {version}); upgrade kae")
                yield cls(folder, connection, width)
        except sqlite3.Error as error:
            raise KaeError(f"{folder}: cannot use its catalogue: {error}") from error

    def entries(self, ids: Iterable[int] | None = None) -> list[Entry]:
        """All of them come in the order of their vectors."""
        select = "SELECT * FROM recordings"
        if ids is None:
            rows = self._sql.execute(f"{select} ORDER BY first_step").fetchall()
        else:
            rows = [row for id in ids for row in self._sql.execute(f"{select} WHERE id = ?", [id])]
        return [Entry(r[0], os.fsdecode(r[1]), FileState(*r[2:5]), AudioOptions(*r[5:7]), *r[7:]) for r in rows]

    def id_of(self, path: str) -> int | None:
        found = self._sql.execute("SELECT id FROM recordings WHERE path = ?", [os.fsencode(path)]).fetchone()
        return found[0] if found else None

    def extents(self) -> list[tuple[int, int, int]]:
        """The id, first step and steps of each recording, which are much quicker to get than its entry."""
        return self._sql.execute("SELECT id, first_step, steps FROM recordings ORDER BY first_step").fetchall()

    def events(
        self, order: Order, labels: Sequence[str] | None = None, recording: int | None = None
    ) -> Iterator[tuple[int, Event]]:
        """Each with the id of its recording. Contexts come only if `labels` names them."""
        wanted = "NOT is_context" if labels is None else f"label IN ({', '.join('?' * len(labels))})"
        rows = self._sql.execute(
            "SELECT recording, onset, offset, label, confidence FROM events JOIN recordings ON id = recording "
            f"WHERE {wanted} {'' if recording is None else f'AND id = {int(recording)}'} "
            f"ORDER BY {_ORDERS[order]}, recording, onset",
            labels or (),
        )
        return ((id, Event(*event)) for id, *event in rows)

    def open_vectors(self) -> tuple[BinaryIO, int]:
        """The file, and its number of steps. It stays as it is, whatever is done to the index later.

        What has been added must have been committed.
        """
        path, steps = self._vectors()
        if not path.is_file() or path.stat().st_size < steps * self._width:
            raise KaeError(f"{self._folder}: damaged index: {path.name} is missing or cut short")
        return path.open("rb"), steps

    def add(self, path: str, state: FileState, options: AudioOptions, heard: Heard, timeline: Timeline) -> None:
        """It replaces an entry of the same path."""
        steps = len(heard.vectors) // self._width
        first = self._sql.execute("SELECT steps FROM vectors").fetchone()[0]
        self._sql.execute("UPDATE vectors SET steps = ?", [first + steps])
        self._unwritten.append(heard.vectors)
        self.remove(path)
        described = json.dumps({name: getattr(timeline, name) for name in _KEPT_OF_TIMELINE}, default=str)
        row = os.fsencode(path), *state, options.channel, options.track, first, steps, described
        id = self._sql.execute("INSERT INTO recordings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
        self._sql.executemany(
            "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)",
            (
                (id, is_context, event.label, event.onset, event.offset, event.confidence)
                for is_context, events in enumerate((heard.events, heard.contexts))
                for event in events
            ),
        )

    def move(self, entry: Entry, path: str, state: FileState) -> None:
        self.remove(path)
        change = "UPDATE recordings SET path = ?, modified = ? WHERE id = ?"
        self._sql.execute(change, (os.fsencode(path), state.modified, entry.id))
        self._sql.execute("INSERT OR REPLACE INTO former_paths VALUES (?, ?)", (os.fsencode(entry.path), entry.id))

    def moved_to(self, path: str) -> str | None:
        select = (
            "SELECT recordings.path FROM former_paths JOIN recordings ON id = recording WHERE former_paths.path = ?"
        )
        found = self._sql.execute(select, [os.fsencode(path)]).fetchone()
        return os.fsdecode(found[0]) if found else None

    def remove(self, path: str) -> None:
        self._sql.execute("DELETE FROM recordings WHERE path = ?", [os.fsencode(path)])

    def commit(self) -> None:
        path, steps = self._vectors()
        with path.open("r+b" if self._unwritten else "rb") as file:
            if self._unwritten:
                file.seek(steps * self._width - sum(map(len, self._unwritten)))
                file.writelines(self._unwritten)
                file.flush()
                self._unwritten.clear()
            os.fsync(file.fileno())
        self._sql.execute("COMMIT")
        self._sql.execute("BEGIN")

    def compact(self) -> None:
        """Write the vectors anew if most are of recordings that have gone."""
        extents, (old, steps) = self.extents(), self.open_vectors()
        with old:
            if 2 * sum(count for *_, count in extents) < steps:
                self._sql.execute("UPDATE vectors SET generation = generation + 1")
                with self._vectors()[0].open("wb") as new:
                    for id, first, count in extents:
                        moved = new.tell() // self._width, id
                        self._sql.execute("UPDATE recordings SET first_step = ? WHERE id = ?", moved)
                        new.write(os.pread(old.fileno(), count * self._width, first * self._width))
                    self._sql.execute("UPDATE vectors SET steps = ?", [new.tell() // self._width])
        self.commit()
        for stale in set(self._folder.glob(_vectors_name("*"))) - {self._vectors()[0]}:
            stale.unlink()

    def _vectors(self) -> tuple[Path, int]:
        generation, steps = self._sql.execute("SELECT * FROM vectors").fetchone()
        return self._folder / _vectors_name(int(generation)), steps


def _vectors_name(generation: int | str) -> str:
    return f"vectors-{generation}.bin"
