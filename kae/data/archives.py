"""Kaldi's ark and scp files: matrices and vectors, and nothing else.

This is the one module that uses kaldiio. Its general readers unpickle entries and run `command |` entries,
so only its routines for a single binary matrix are called.
"""

import os
import re
import struct
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np
from kaldiio.matio import read_matrix_or_vector, write_array

from kae.arrays import Ints, Numbers
from kae.errors import KaeError
from kae.files import replacing
from kae.keyed import Row, check_key, read_table, write_table

MAX_KEY_BYTES = 4096

# A path, the offset of an entry in it, and a range of that entry's rows and columns.
_PLACE = re.compile(r"(?P<path>.+?)(?::(?P<offset>\d{1,20}))?(?:\[(?P<range>[-\d:, ]*)\])?", re.ASCII)
_AXIS_RANGE = re.compile(r"(\d{1,20}):(\d{1,20})")
_SPARE_ROWS = 3  # Kaldi lets a range pass the last row by so many, since times are rounded to frames

_BINARY = b"\0B"
_INT_MARK = b"\4"
# Kaldi puts its size before every integer. kaldiio takes them one at a time, too slowly for hours of alignments.
_SIZED_INT = np.dtype([("size", "u1"), ("value", "<i4")])
# For each kind of entry: the layout of its header up to the last dimension, and the bytes per value.
_KINDS = {
    b"FM": ("<xixi", 4),
    b"DM": ("<xixi", 8),
    b"FV": ("<xi", 4),
    b"DV": ("<xi", 8),
    b"CM": ("<8xii", 1),
    b"CM2": ("<8xii", 2),
    b"CM3": ("<8xii", 1),
}


def write_archive(ark: Path, scp: Path | None, items: Iterable[tuple[str, Numbers]]) -> None:
    """Write float matrices and vectors, or integer vectors, in binary. The scp is sorted and has absolute paths."""
    places = {}
    location = ark.absolute()
    with replacing(ark) as draft, draft.open("wb") as file:
        for key, array in items:
            check_key(key, ark)
            if key in places:
                raise KaeError(f"{ark}: the key {key!r} comes twice")
            file.write(key.encode(errors="surrogateescape") + b" ")
            places[key] = f"{location}:{file.tell()}"
            if array.dtype.kind in "iu":
                _write_ints(file, array)
            else:
                write_array(file, array if array.size or array.ndim == 1 else array.reshape(0, 0))
        if scp:
            scp.unlink(missing_ok=True)  # an old index must never point into the new archive
    if scp:
        write_table(scp, places)


def read_archive(ark: Path) -> Iterator[tuple[str, Numbers]]:
    """Read binary, compressed or text entries in order."""
    with ark.open("rb") as file:
        while key := _read_key(file, ark):
            yield key, _read_entry(file, f"{ark}: entry {key!r}")


def read_scp(scp: Path) -> Mapping[str, Numbers]:
    """A mapping that reads an entry when it is asked for. A place is `file`, `file:123` or `file:123[0:99,0:12]`."""
    return _Index(read_table(scp))


class _Index(Mapping[str, Numbers]):
    def __init__(self, rows: dict[str, Row]) -> None:
        for row in rows.values():
            if row.value.endswith("|") or row.value.startswith("|"):
                raise KaeError(f"{row.where}: is a command, and kae runs none for archives")
        self._rows = rows
        self._latest: tuple[tuple[str, int], Numbers] | None = None  # many ranges may cut up one long matrix

    def __getitem__(self, key: str) -> Numbers:
        row = self._rows[key]
        place = _PLACE.fullmatch(row.value)
        assert place  # any text is at least a path
        entry = place["path"], int(place["offset"] or 0)
        if place["range"] is None:
            return _read_at(*entry, row)
        if not self._latest or self._latest[0] != entry:
            self._latest = entry, _read_at(*entry, row)
        return _cut(self._latest[1], place["range"], row)

    def __contains__(self, key: object) -> bool:
        return key in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


def _read_at(path: str, offset: int, row: Row) -> Numbers:
    try:
        with Path(path).open("rb") as file:
            file.seek(min(offset, _size(file)))
            return _read_entry(file, f"{row.where}: {row.value}")
    except OSError as error:
        raise KaeError(f"{row.where}: {path}: {error.strerror}") from error


def _cut(array: Numbers, ranges: str, row: Row) -> Numbers:
    """Kaldi's ranges include both ends. An axis that is left empty, or given as `:`, is taken whole."""
    complaint = KaeError(
        f"{row.where}: [{ranges}] is no range within the entry's size, {' by '.join(map(str, array.shape))}; "
        "write [first:last] or [first:last,first:last], counting from 0"
    )
    axes = ranges.replace(" ", "").split(",")
    if len(axes) > array.ndim or not any(axes):
        raise complaint
    slices = []
    for axis, length, spare in zip(axes, array.shape, (_SPARE_ROWS, 0), strict=False):
        if axis in ("", ":"):
            slices.append(slice(None))
            continue
        ends = _AXIS_RANGE.fullmatch(axis)
        if not ends:
            raise complaint
        first, last = map(int, ends.groups())
        if first > last or first >= length or last >= length + spare:
            raise complaint
        slices.append(slice(first, last + 1))
    return array[tuple(slices)].copy()


def _write_ints(file: BinaryIO, values: Ints) -> None:
    sized = np.empty(len(values) + 1, _SIZED_INT)
    sized["size"] = 4
    sized["value"] = np.concatenate([[len(values)], values])
    file.write(_BINARY + sized.tobytes())


def _read_key(file: BinaryIO, ark: Path) -> str:
    key = b""
    while (byte := file.read(1)) and not (key and byte.isspace()):
        key += byte.strip()
        if len(key) > MAX_KEY_BYTES or byte == b"\0":
            raise KaeError(f"{ark}: not a Kaldi archive: no key at byte {file.tell()}")
    return key.decode(errors="surrogateescape")


def _read_entry(file: BinaryIO, where: str) -> Numbers:
    start = file.tell()
    head = file.read(32)
    file.seek(start)
    try:
        if not head:
            raise EOFError
        if head.startswith(_BINARY + _INT_MARK):
            return _read_ints(file)
        return _read_floats(file, head) if head.startswith(_BINARY) else _read_text(file)
    except EOFError, struct.error:
        raise KaeError(f"{where}: is truncated") from None
    except ValueError, OverflowError, AssertionError:  # kaldiio checks with assert
        raise KaeError(f"{where}: is not a matrix or a vector, and kae reads nothing else") from None


def _read_ints(file: BinaryIO) -> Ints:
    (count,) = struct.unpack("<3xi", file.read(7))
    _check_room(file, [count], _SIZED_INT.itemsize)
    sized = np.frombuffer(file.read(count * _SIZED_INT.itemsize), _SIZED_INT)
    if (sized["size"] != 4).any():
        raise ValueError
    return sized["value"].astype(np.int32)


def _read_floats(file: BinaryIO, head: bytes) -> Numbers:
    kind, _, rest = head.removeprefix(_BINARY).partition(b" ")
    if kind not in _KINDS:
        raise ValueError
    layout, width = _KINDS[kind]
    header_bytes = len(head) - len(rest) + struct.calcsize(layout)
    _check_room(file, struct.unpack_from(layout, rest), width, header_bytes)
    with np.errstate(all="ignore"):
        return np.array(read_matrix_or_vector(file), np.float64 if width == 8 else np.float32, order="C")


def _read_text(file: BinaryIO) -> Numbers:
    """kaldiio takes a text matrix whose first value is whole, such as 0, for integers, and fails on the rest."""
    line = file.readline().strip()
    if not line.startswith(b"["):
        return np.array([int(word) for word in line.split()], np.int32)
    lines = [line[1:]]
    while not lines[-1].endswith(b"]"):
        if not (line := file.readline()):
            raise EOFError
        lines.append(line.strip())
    rows = [line.removesuffix(b"]").split() for line in lines]
    with np.errstate(over="ignore"):
        return np.array(rows[0] if len(rows) == 1 else [row for row in rows if row], np.float32)


def _check_room(file: BinaryIO, shape: Iterable[int], width: int, header_bytes: int = 0) -> None:
    """Refuse a size that the file cannot hold before any memory is taken for it."""
    needed = width
    for length in shape:
        if length < 0:
            raise ValueError
        needed *= length
    if header_bytes + needed > _size(file) - file.tell():
        raise EOFError


def _size(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size
