"""Files of posteriors, one for each recording: the tables of sed_scores_eval, and Kaldi's archives."""

import csv
import io
import math
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from kae.arrays import Floats
from kae.errors import KaeError
from kae.labels.base import percent_encoded
from kae.labels.file import read_text
from kae.labels.spreadsheets import csv_row, guarded, unguarded
from kae.outputs import writing
from kae.spans.posteriors import Posteriors

_TIMES = ["onset", "offset"]
_ROWS_AT_ONCE = 4096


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


def write_posteriors(path: Path, posteriors: Posteriors, force: bool = False) -> None:
    """As a table."""
    with writing(path, force) as draft, draft.open("wb") as file:
        file.write(_table_head(posteriors.labels))
        _write_rows(file, posteriors)


def _matrix_head(path: Path, rows: int, columns: int) -> bytes:
    key = percent_encoded(path.stem, r"\s").encode(errors="surrogateescape")
    return key + b" \0BFM " + struct.pack("<bibi", 4, rows, 4, columns)


def _table_head(labels: Sequence[str]) -> bytes:
    return csv_row([*_TIMES, *map(guarded, labels)], "\t").encode(errors="surrogateescape")


def _write_rows(file: BinaryIO, posteriors: Posteriors) -> None:
    rows = np.column_stack([posteriors.edges[:-1], posteriors.edges[1:], posteriors.values])
    form = b"%.13g\t%.13g" + b"\t%.7g" * len(posteriors.labels) + b"\n"
    for some in np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE)):
        file.write(form * len(some) % tuple(some.ravel().tolist()))


def is_posteriors(folder: Path) -> bool:
    """Whether its tables have a column for each sound, where label files have one that names them."""
    table = next(_tables(folder), None) if folder.is_dir() else None
    if table is None:
        return False
    with table.open(encoding="utf-8-sig", errors="replace") as file:
        titles, cells = (file.readline(1 << 20).split() for _ in range(2))
    is_numbers = all(cell.strip("+-.0123456789eE") == "" for cell in cells[2:])
    return titles[:2] == _TIMES and len(cells) > 2 and is_numbers and not {"event_label", "label"} & set(titles)


def read_posteriors(folder: Path | str) -> dict[str, Posteriors]:
    """Each table below the folder, by its path from there without `.tsv`."""
    folder = Path(folder)
    tables = {path.relative_to(folder).as_posix()[: -len(".tsv")]: _read_table(path) for path in _tables(folder)}
    if not tables:
        raise KaeError(f"{folder}: is no folder of score tables, which end in .tsv")
    return tables


def _tables(folder: Path) -> Iterator[Path]:
    return (path for path in sorted(folder.rglob("[!.]*")) if path.suffix.lower() == ".tsv")


def _read_table(path: Path) -> Posteriors:
    head, _, body = read_text(path).lstrip().partition("\n")
    delimiter = next((mark for mark in "\t;," if mark in head), "\t")
    titles = [title.strip() for title in next(csv.reader([head], delimiter=delimiter), [])]
    labels = list(map(unguarded, titles[2:]))
    if [title.casefold() for title in titles[:2]] != _TIMES or not labels or len(set(labels)) < len(labels):
        raise KaeError(f"{path}: the first line of a score table is onset, offset and the name of each sound")
    lines = [
        line
        for line in io.StringIO(body if delimiter == "," else body.replace(",", "."))
        if line.strip(delimiter + " \n")
    ]
    try:
        rows = np.loadtxt(lines, delimiter=delimiter, ndmin=2, quotechar='"') if lines else np.zeros((0, len(titles)))
    except ValueError as error:
        raise KaeError(f"{path}: is no table of numbers: {str(error).partition(';')[0]}") from error
    if not len(rows) or rows.shape[1] != len(titles) or not math.isfinite(rows.sum()):
        raise KaeError(f"{path}: needs rows of {len(titles)} finite numbers, one below each title")
    broken = (rows[:, 1] < rows[:, 0]) | (np.abs(rows[:, 0] - np.r_[rows[0, 0], rows[:-1, 1]]) > 1e-4)
    if broken.any():
        raise KaeError(f"{path}: the frame at {rows[broken.argmax(), 0]:g} s does not follow on from the one before")
    return Posteriors(labels, rows[:, 2:], np.r_[rows[:, 0], rows[-1, 1]])
