"""Files of posteriors, one for each recording: the tables of sed_scores_eval, and Kaldi's archives."""

import io
import math
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np

from kae.arrays import Floats
from kae.errors import KaeError
from kae.files import replacing, visible_files
from kae.labels.base import percent_encoded
from kae.labels.columns import is_header
from kae.labels.delimited import Row, Table, cell_at, find_table, plain_title
from kae.labels.file import read_text
from kae.labels.names import FileStem
from kae.labels.spreadsheets import csv_row, guarded, unguarded
from kae.outputs import writing
from kae.spans.posteriors import Posteriors

_TIMES = ["onset", "offset"]
_ROWS_AT_ONCE = 4096
_HEAD_LINES = 20
_SLACK = 1e-4  # seconds between one frame and the next, as rounding causes


@contextmanager
def writing_posteriors(
    path: Path, labels: Sequence[str], hop: float, duration: Callable[[], float], force: bool = False
) -> Iterator[Callable[[Floats], None]]:
    """Yield a function that takes them block by block. `duration` gives the seconds that have been heard."""
    with writing(path, force) as draft, draft.open("wb") as file:
        is_archive, frames = path.suffix == ".ark", 0

        def take(values: Floats) -> None:
            nonlocal frames
            if is_archive:
                file.write(values.astype("<f4").tobytes())
            else:
                _write_rows(file, Posteriors.of_frames(labels, values, hop, duration(), frames))
            frames += len(values)

        file.write(_matrix_head(path, 0, len(labels)) if is_archive else _table_head(labels))
        yield take
        if is_archive:
            file.seek(0)
            file.write(_matrix_head(path, frames, len(labels)))


def write_posteriors(path: Path, posteriors: Posteriors) -> None:
    """As a table in a work folder. It gets no seal, since sed_scores_eval suffers no other files beside it."""
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(_table_head(posteriors.labels))
        _write_rows(file, posteriors)


def _matrix_head(path: Path, rows: int, columns: int) -> bytes:
    key = percent_encoded(path.stem, r"\s").encode(errors="surrogateescape")
    return key + b" \0BFM " + struct.pack("<bibi", 4, rows, 4, columns)


def _table_head(labels: Sequence[str]) -> bytes:
    return csv_row([*_TIMES, *map(guarded, labels)], "\t").encode(errors="surrogateescape")


def _write_rows(file: BinaryIO, posteriors: Posteriors) -> None:
    rows = np.column_stack([posteriors.edges[:-1], posteriors.edges[1:], posteriors.values])
    form = b"%.13g\t%.13g" + b"\t%.9g" * len(posteriors.labels) + b"\n"  # nine digits keep any two float32 apart
    for some in np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE)):
        file.write(form * len(some) % tuple(some.ravel().tolist()))


def is_posteriors(folder: Path) -> bool:
    """Whether its tables have a column for each sound, where label files have one that names them."""
    paths = _tables(folder) if folder.is_dir() else []
    table = _find_table(paths[0]) if paths else None
    if table is None:
        return False
    further = _further_columns(table.first)
    if any(is_header(["onset", table.first[column]]) for column in further):  # such as `label` or `confidence`
        return False
    return bool(further) and further[0] in _sound_columns(table)


def read_posteriors(path: Path | str) -> dict[str, Posteriors]:
    """A table, or each one below a folder, by its path from there without the extension."""
    path = Path(path)
    if not path.is_dir():
        return {FileStem(path.stem): _read_table(path)}
    if not (tables := _tables(path)):
        raise KaeError(f"{path}: has no score tables, which end in .tsv")
    return {FileStem(table.relative_to(path).with_suffix("").as_posix()): _read_table(table) for table in tables}


def _tables(folder: Path) -> list[Path]:
    return sorted(path for path in visible_files(folder, lambda inner: False) if path.suffix.lower() == ".tsv")


def _find_table(path: Path) -> Table | None:
    text = read_text(path)
    head = "\n".join(text.split("\n", _HEAD_LINES)[:_HEAD_LINES])
    table = find_table(head, path, lambda cells: set(_TIMES) <= set(map(plain_title, cells)))
    return table and replace(table, text=text)


def _further_columns(titles: Row) -> list[int]:
    """A column without a title is the index that pandas adds."""
    return [column for column, title in enumerate(titles) if title and plain_title(title) not in _TIMES]


def _sound_columns(table: Table) -> list[int]:
    """One that begins without any number holds remarks."""
    rows = [cells for _, cells in islice(table.body(), _HEAD_LINES)]
    return [
        column
        for column in _further_columns(table.first)
        if not rows or any(_number(cell_at(cells, column)) is not None for cells in rows)
    ]


def _read_table(path: Path) -> Posteriors:
    table = _find_table(path)
    sounds = _sound_columns(table) if table else []
    if table is None or not sounds:
        raise KaeError(f"{path}: a score table begins with the titles onset, offset and the name of each sound")
    labels = [unguarded(table.first[column]) for column in sounds]
    if len(set(labels)) < len(labels):
        raise KaeError(f"{path}:{table.first_line}: {max(labels, key=labels.count)!r} has more than one column")
    titles = list(map(plain_title, table.first))
    numbers = _numbers(table, [*map(titles.index, _TIMES), *sounds])
    onsets, offsets = numbers[:, 0], numbers[:, 1]
    edges = np.r_[onsets, offsets[-1:]] if len(numbers) else np.zeros(1)
    broken = (onsets < 0) | (np.diff(edges) <= 0) | (np.abs(offsets - edges[1:]) > _SLACK)
    if broken.any():
        line, _ = next(islice(table.body(), int(broken.argmax()), None))
        raise KaeError(f"{path}:{line}: each frame must have a length, and end where the next begins, from 0 s on")
    return Posteriors(labels, numbers[:, 2:], edges)


def _numbers(table: Table, columns: list[int]) -> Floats:
    """As [row, column]. Only a table that is not as programs write it is gone through cell by cell."""
    if next(table.body(), None):
        with suppress(ValueError):
            lines = io.StringIO(table.text)
            numbers = np.loadtxt(lines, delimiter=table.delimiter, skiprows=table.first_line, ndmin=2, comments=None)
            if numbers.shape[1] == len(table.first) and np.isfinite(numbers).all():
                return numbers[:, columns]
    return np.array([list(_row(table, *row, columns)) for row in table.body()]).reshape(-1, len(columns))


def _row(table: Table, line: int, cells: Row, columns: list[int]) -> Iterator[float]:
    if len(cells) > len(table.first):
        raise KaeError(f"{table.path}:{line}: has {len(cells)} cells, below {len(table.first)} titles")
    for column in columns:
        number = _number(cell := cell_at(cells, column))
        if number is None or not math.isfinite(number):
            title = table.first[column]
            raise KaeError(f"{table.path}:{line}: expected a finite number below {title!r}, found {cell[:40]!r}")
        yield number


def _number(cell: str) -> float | None:
    with suppress(ValueError):
        return float(cell.replace(",", "."))
    return None
