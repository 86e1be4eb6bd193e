"""Reads delimited text: the DCASE, AudioSet, Audacity and Raven tables, and what spreadsheets make of them."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from sys import intern
from typing import Any

from kae.events import Event
from kae.labels.base import UNLABELLED
from kae.labels.collector import MAX_SECONDS, Collector
from kae.labels.columns import Columns, header_columns, is_header, onset_position, positional_columns
from kae.labels.names import without_extension
from kae.labels.spreadsheets import unguarded

_DELIMITERS = "\t;,| "
_LINES_SEARCHED = 1000
_LONGEST_TITLE = 10  # lines
_UNIT = re.compile(r"[(\[]?(s|secs?|seconds)[)\]]?")
_NO_VALUE = {"", "NA", "NaN", "nan"}


@dataclass(frozen=True)
class _Start:
    """The header, or else the first row with times."""

    line: int
    delimiter: str
    cells: list[str]
    quoted: bool


def read_table(text: str, found: Collector) -> None:
    start = _find_start(text)
    if start is None:
        _read_names_only(text, found)
    elif is_header(start.cells):
        _read_with_header(text, start, found)
    else:
        _read_by_position(text, start, found)


def _find_start(text: str) -> _Start | None:
    """The delimiter is the one that splits a line into known titles, or into times.

    csv.Sniffer counts characters instead, which takes decimal commas for delimiters and fails below a title.
    """
    starts = list(islice(_possible_starts(text), _LONGEST_TITLE))
    # Spaces come last, since a title such as "Plot 3 2024" splits into a name and two times as well.
    return min(starts, key=lambda start: start.delimiter == " ", default=None)


def _possible_starts(text: str) -> Iterator[_Start]:
    for number, line in enumerate(io.StringIO(text), 1):
        if number > _LINES_SEARCHED and without_extension(line.strip()) == line.strip():
            return
        for delimiter in filter(line.__contains__, _DELIMITERS):
            cells = _trimmed(next(csv.reader([line[: csv.field_size_limit()]], **_dialect(delimiter))))
            if delimiter == " " and any(map(line.__contains__, "\t;")):
                continue
            if is_header(cells) or onset_position(cells) is not None:
                yield _Start(number, delimiter, cells, line.startswith('"'))
                break


def _dialect(delimiter: str) -> dict[str, Any]:
    return {"delimiter": delimiter, "skipinitialspace": True}


def _trimmed(cells: list[str]) -> list[str]:
    cells = list(map(str.strip, cells))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _rows(text: str, start: _Start, skip: int, found: Collector, *, quotes: bool) -> Iterator[list[str]]:
    """The rows after the first `skip` lines, less blank ones and comments."""
    # Audacity and Raven never quote, so a quotation mark in their files belongs to the label.
    quotes = quotes or start.quoted or start.delimiter != "\t"
    lines: Iterator[str] = islice(io.StringIO(text), skip, None)
    if '" ' in text:  # a strict reader refuses spaces after a closing quote
        lines = (line.rstrip(" \n") + "\n" for line in lines)
    reader = csv.reader(lines, quotechar='"' if quotes else None, strict=True, **_dialect(start.delimiter))
    found.line = skip + 1
    try:
        for cells in map(_trimmed, reader):
            if cells and not (cells[0].startswith(("# ", "```")) and onset_position(cells) is None):
                yield cells
            found.line = skip + reader.line_num + 1
    except csv.Error as error:
        raise found.error(f"cannot split this row; check its quotation marks ({error})") from error


def _read_names_only(text: str, found: Collector) -> None:
    """An empty file, or a list of recordings that have no events."""
    for found.line, line in enumerate(io.StringIO(text), 1):
        name = line.strip(_DELIMITERS + "\n")
        if name and (without_extension(name) == name or re.search("[\t;,]", name)):
            raise found.error("not a label table: found neither a header with onset and offset nor a row with times")
        if name:
            found.recording(name)
    if not found.recordings:
        found.recording(None)


def _read_with_header(text: str, start: _Start, found: Collector) -> None:
    found.line = start.line
    columns = header_columns(start.cells, found)
    is_raven = "selection" in columns
    selections = set()
    rows = _rows(text, start, start.line, found, quotes=not is_raven)
    may_have_decimal_commas = ('"' if start.delimiter == "," else ",") in text
    if not is_raven and not may_have_decimal_commas and columns.keys() >= {"name", "offset", "label"}:
        rows = _unusual_rows(rows, columns, len(start.cells), found)
    for cells in rows:
        if cells == start.cells:
            continue  # tables joined end to end
        row = _by_role(cells, columns, len(start.cells), found)
        if _UNIT.fullmatch(row["onset"]):
            continue  # a row of units below the header
        for role in row.keys() & {"name", "label"}:
            row[role] = unguarded(row[role])
        if is_raven:
            selection = tuple(row.values())
            if selection in selections:
                continue  # listed once for each view
            selections.add(selection)
        _add_row(row, found)
    if is_raven and len(found.recordings) > 1 and "file_offset" not in columns:
        found.line = start.line
        raise found.error("the times run on through several recordings; add Raven's column 'File Offset (s)'")
    if not found.recordings and (is_raven or "name" not in columns):
        found.recording(None)


def _unusual_rows(rows: Iterator[list[str]], columns: Columns, width: int, found: Collector) -> Iterator[list[str]]:
    """A short cut for long tables: add each sound row whose recording and label are known, and yield the others."""
    pick = itemgetter(columns["name"], columns["onset"], columns["offset"], columns["label"])
    confidence_at = columns.get("confidence", width)
    recordings, labels = found.recordings, found.first_use
    for cells in rows:
        try:
            name, start, end, label = pick(cells)
            onset, offset = float(start), float(end)
            confidence = float(cells[confidence_at]) if confidence_at < len(cells) else None
        except (IndexError, ValueError):
            yield cells
            continue
        is_known = name in recordings and label in labels and "'" not in (name[0], label[0])
        if is_known and len(cells) <= width and 0 <= onset < offset <= MAX_SECONDS and 0 <= (confidence or 0) <= 1:
            recordings[name].append(Event(onset, offset, intern(label), confidence))
        else:
            yield cells


def _read_by_position(text: str, start: _Start, found: Collector) -> None:
    onset = onset_position(start.cells) or 0
    columns = positional_columns(onset)
    if onset == 1:
        columns["confidence"] = 4
    labelled = False
    for cells in _rows(text, start, 0, found, quotes=onset > 0):
        if cells[0] == "\\":
            continue  # Audacity's frequency range for the label above
        if found.line < start.line and len(cells) == 1 and without_extension(cells[0]) == cells[0]:
            continue  # a title
        if found.line < start.line and (len(cells) > 1 or onset == 0):
            raise found.error("neither a row with times nor a header; name the columns onset, offset and event_label")
        # The form with a scene has further columns, which say where the recording came from.
        row = _by_role(cells, columns, len(cells) if onset == 2 else len(columns), found)
        labelled = labelled or bool(row["label"])
        _add_row(row, found)
    if found.labelled and not labelled:
        found.line = 0
        raise found.error("the rows have times but no labels; for spans alone, add the header onset, offset")


def _by_role(cells: list[str], columns: Columns, width: int, found: Collector) -> dict[str, str]:
    if len(cells) > width:
        raise found.error(
            f"{len(cells)} cells where at most {width} belong; "
            "quote values that hold the delimiter, and name every column in a header"
        )
    return {role: cells[index] if index < len(cells) else "" for role, index in columns.items()}


def _add_row(row: dict[str, str], found: Collector) -> None:
    name = row.get("name")
    if name == "":
        raise found.error("the row names no recording")
    if name and all(cell in _NO_VALUE for role, cell in row.items() if role not in ("name", "duration")):
        found.recording(name)
        return
    onset = found.seconds(row["onset"], "onset")
    offset = found.seconds(row["offset"], "offset") if "offset" in row else found.end(onset, row["duration"])
    if name and row.get("file_offset"):
        # Raven's clock runs on through a sequence of files. The offset in the file is rounded, to 0.1 ms.
        earlier_files = onset - found.seconds(row["file_offset"], "file offset")
        if earlier_files > 0.001:
            onset, offset = round(onset - earlier_files, 9), round(offset - earlier_files, 9)
    found.add(name, Event(onset, offset, row.get("label", UNLABELLED), found.confidence(row.get("confidence", ""))))
