"""Kaldi's keyed tables: on each line a unique key, white space, and a value that runs to the end of the line."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from kae.errors import KaeError
from kae.files import write_text

MAX_LINE_CHARACTERS = 1 << 26  # spk2utt gives a speaker's every utterance on one line
BYTE_ORDER_MARK = "\ufeff"  # files that were joined end to end may have one on any line


class Row(NamedTuple):
    value: str
    where: str  # "file:line", for messages


def read_table(path: Path, *, require_sorted: bool = False) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    previous = b""
    with path.open(encoding="utf-8", errors="surrogateescape") as lines:
        for number, line in enumerate(iter(lambda: lines.readline(MAX_LINE_CHARACTERS), ""), 1):
            where = f"{path}:{number}"
            if "\0" in line or len(line) == MAX_LINE_CHARACTERS:
                raise KaeError(f"{where}: not a table of text in UTF-8")
            line = line.lstrip(BYTE_ORDER_MARK).strip()
            if not line:
                continue
            key, *value = line.split(maxsplit=1)
            if not value:
                raise KaeError(f"{where}: expected a key, white space and a value, found only {key[:80]!r}")
            if key in rows:
                raise KaeError(f"{where}: the key {key!r} is already at {rows[key].where}")
            if require_sorted and _as_bytes(key) < previous:
                raise KaeError(f"{where}: the key {key!r} is out of order; sort the file with `LC_ALL=C sort`")
            previous = _as_bytes(key)
            rows[key] = Row(value[0], where)
    return rows


def write_table(path: Path, table: Mapping[str, str]) -> None:
    """Write in byte order, refusing whatever would not read back the same."""
    for key, value in table.items():
        check_key(key, path)
        if value.strip().splitlines() != [value]:
            raise KaeError(f"{path}: cannot hold {value!r}, which is empty, breaks the line or has space at an end")
    write_text(path, "".join(f"{key} {table[key]}\n" for key in sorted(table, key=_as_bytes)))


def check_key(key: str, path: Path) -> None:
    if key.split() != [key]:
        raise KaeError(f"{path}: the key {key!r} is empty or holds white space")


def _as_bytes(key: str) -> bytes:
    return key.encode(errors="surrogateescape")
