"""Reads events from delimited text: the tables of data sets and of audio programs, also out of a spreadsheet."""

import io
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from operator import itemgetter
from sys import intern

from kae.events import Event
from kae.labels.cells import NO_VALUE, SECONDS, is_time, seconds_in
from kae.labels.collector import MAX_SECONDS, Collector
from kae.labels.columns import Layout, header_layout, is_header
from kae.labels.decisions import REVIEW_COLUMNS, Decision
from kae.labels.delimited import DELIMITERS, Row, Table, cell_at, find_table, plain_title
from kae.labels.names import without_extension
from kae.labels.positions import BOTH_NAMES, onset_position, positional_layout
from kae.labels.spreadsheets import unguarded
from kae.labels.thousands import NumberRows, may_hold_commas, thousands_mark, without_thousands
from kae.labels.totals import Totals, is_total_word

_SAMPLE_ROWS = 1000
_UNIT = re.compile(r"[(\[]?(s|secs?|seconds)[)\]]?")
_COMMENTS = ("# ", "#file:", '"#file:')  # ELAN lists its media files in the last two ways
_TIMES = ("onset", "offset", "duration", "file_offset", "proposed_onset", "proposed_offset")

Rows = Iterator[tuple[int, Row]]


def read_table(text: str, found: Collector) -> None:
    table = find_table(text, found.path, lambda cells: is_header(cells) or onset_position(cells) is not None)
    if table is None:
        _read_names_only(text, found)
        return
    found.line = table.first_line
    if is_header(table.first):
        _read_with_header(table, found)
    else:
        _read_by_position(table, found)


def _read_names_only(text: str, found: Collector) -> None:
    """An empty file, or a list of recordings that have no events."""
    for found.line, line in enumerate(io.StringIO(text), 1):
        name = line.strip(DELIMITERS + "\n")
        if name and (without_extension(name) == name or re.search("[\t;,]", name)):
            raise found.error("not a label table: found neither a header with onset and offset nor a row with times")
        if name:
            found.recording(name)
    if not found.recordings:
        found.recording(None)


def _read_with_header(table: Table, found: Collector) -> None:
    sample = [cells for _, cells in islice(table.body(quotes=False), _SAMPLE_ROWS)]
    layout = header_layout(table.first, sample, found)
    if "proposed_label" in layout.columns:
        has_comments = any(cells[0].startswith(_COMMENTS) for _, cells in table.body(quotes=False))
        has_other_columns = not set(map(plain_title, table.first)) <= {"", *map(plain_title, REVIEW_COLUMNS)}
        found.decisions, found.has_other_text = {}, has_other_columns or has_comments or table.first_line > 1
    _read_rows(lambda: _without_comments(table.body(quotes=layout.quotes)), table, layout, found)
    is_raven = "selection" in layout.columns
    if is_raven and len(found.recordings) > 1 and "file_offset" not in layout.columns:
        found.line = table.first_line
        raise found.error("the times run on through several recordings; add Raven's column 'File Offset (s)'")
    if not found.recordings and (is_raven or "name" not in layout.columns):
        found.recording(None)


def _read_by_position(table: Table, found: Collector) -> None:
    first_rows = islice(table.rows(table.first_line - 1, quotes=False), _SAMPLE_ROWS)
    sample = [cells for _, cells in first_rows if cells[0] != "\\" and onset_position(cells) is not None]
    sample = [cells for cells in sample if not any(map(is_total_word, cells))] or sample
    layout = positional_layout(table, sample, found)
    _read_rows(partial(_rows_without_header, table, layout, found), table, layout, found)
    if found.labelled and not any(cell_at(cells, layout.columns["label"]) for cells in sample) and not found.first_use:
        found.line = 0
        raise found.error("the rows have times but no labels; add a column of labels")
    if not found.recordings:
        found.recording(None)


def _rows_without_header(table: Table, layout: Layout, found: Collector) -> Rows:
    for line, cells in _without_comments(table.rows(0, quotes=layout.quotes)):
        if cells[0] == "\\":
            continue  # Audacity's frequency range for the label above
        if line < table.first_line and len(cells) == 1 and without_extension(cells[0]) == cells[0]:
            continue  # a title
        is_name_alone = len(cells) == 1 and "name" in layout.columns
        if line < table.first_line and not is_name_alone and not any(map(is_time, cells)):
            found.line = line
            raise found.error("neither a row with times nor a header; name the columns onset, offset and event_label")
        yield line, cells


def _without_comments(rows: Rows) -> Rows:
    return (row for row in rows if not row[1][0].startswith(_COMMENTS) or onset_position(row[1]) is not None)


def _read_rows(rows: Callable[[], Rows], table: Table, layout: Layout, found: Collector) -> None:
    mark = thousands_mark(_numbers(rows(), layout), table, found)
    totals = Totals(found, any_label_is_a_class=layout.by_program)
    is_plain = layout.columns.keys() - {"confidence", "duration"} == {"name", "onset", "offset", "label"}
    has_short_cut = is_plain and layout.time_format == SECONDS and not (mark or layout.tiers or may_hold_commas(table))
    selections = set()
    for line, cells in _unusual_rows(rows(), layout, found) if has_short_cut else rows():
        found.line = line
        row = {role: cell_at(cells, index) for role, index in layout.columns.items()}
        if _UNIT.fullmatch(row["onset"]) or (row["onset"] == "-" and set(cells) <= {"", "-"}):
            continue  # a row of units below the header
        for role in row.keys() & _TIMES if mark else ():
            row[role] = without_thousands(row[role], mark)
        tier_labels = [label for index in layout.tiers if (label := cell_at(cells, index))]
        if tier_labels:
            row["label"] = tier_labels[0]
        if totals.includes(row, cells):
            found.warn("left out a row of totals")
            continue
        if len(cells) > layout.width:
            raise found.error(
                f"{len(cells)} cells where at most {layout.width} belong; "
                "quote values that hold the delimiter, and name every column in a header"
            )
        if "selection" in row:
            selection = tuple(row.values())
            if selection in selections:
                continue  # Raven lists it once for each view
            selections.add(selection)
        _add_row(row, layout, found)
        for label in tier_labels[1:]:
            _add_row(row | {"label": label}, layout, found)


def _numbers(rows: Iterable[tuple[int, Row]], layout: Layout) -> NumberRows:
    columns = layout.columns
    indices = [columns[role] for role in (*_TIMES, "confidence") if role in columns]
    for line, cells in rows:
        if is_time(cell_at(cells, columns["onset"])):
            recording = cell_at(cells, columns["name"]) if "name" in columns else ""
            yield line, recording, [cell_at(cells, index) for index in indices]


def _unusual_rows(rows: Rows, layout: Layout, found: Collector) -> Rows:
    """A short cut for long tables: add each sound row whose recording and label are known, and yield the others."""
    columns, width = layout.columns, layout.width
    pick = itemgetter(columns["name"], columns["onset"], columns["offset"], columns["label"])
    confidence_at = columns.get("confidence", width)
    recordings, labels = found.recordings, found.first_use
    for line, cells in rows:
        try:
            name, start, end, label = pick(cells)
            onset, offset = float(start), float(end)
            confidence = float(cells[confidence_at]) if confidence_at < len(cells) else None
        except IndexError, ValueError:
            yield line, cells
            continue
        is_known = name in recordings and label in labels and "'" not in name and "'" not in label
        if is_known and len(cells) <= width and 0 <= onset < offset <= MAX_SECONDS and 0 <= (confidence or 0) <= 1:
            recordings[name].append(Event(onset, offset, intern(label), confidence))
        else:
            yield line, cells


def _add_row(row: dict[str, str], layout: Layout, found: Collector) -> None:
    name, label = row.get("name"), row.get("label")
    if name == "":
        raise found.error("the row names no recording")
    if name:
        name = posixpath.join(row.get("parent", ""), row.get("folder", ""), unguarded(name))
    is_blank = name and all(cell in NO_VALUE for role, cell in row.items() if role not in ("name", "duration"))
    if is_blank or label == row.get("species_code") == "nocall":  # BirdNET's row for a recording without birds
        found.recording(name)
        return
    onset, offset = _span(row, row.get("time_format", layout.time_format), found)
    if label is None:
        found.add_unlabelled(name, onset, offset)
        return
    if layout.has_scientific_names and (names := BOTH_NAMES.fullmatch(label)):
        label = names["common"]
    is_guarded = name or "selection" in row or layout.quotes  # Audacity's labels are not
    confidence = found.confidence(row.get("confidence", ""))
    event = Event(onset, offset, unguarded(label) if is_guarded else label, confidence)
    if found.decisions is None:
        found.add(name, event)
    else:
        found.decide(name, Decision(event, _proposal(row, event, found)))


def _proposal(row: dict[str, str], event: Event, found: Collector) -> Event | None:
    """Its times are the event's, unless the row gives others."""
    onset, offset = (
        found.seconds(cell, f"proposed {end}") if (cell := row.get(f"proposed_{end}")) else getattr(event, end)
        for end in ("onset", "offset")
    )
    if offset < onset:
        raise found.error(f"the proposal ends at {offset:g} s, before it starts at {onset:g} s")
    label = unguarded(row["proposed_label"])
    return Event(onset, offset, event.label if label.casefold() == event.label.casefold() else label) if label else None


def _span(row: dict[str, str], time_format: str, found: Collector) -> tuple[float, float]:
    def seconds(role: str) -> float:
        return seconds_in(time_format, row[role], role.replace("_", " "), found)

    onset = seconds("onset")
    if row.get("marker", "").startswith("M") and not row.get("offset"):
        return onset, onset  # Reaper's markers have no end, unlike its regions
    offset = seconds("offset") if "offset" in row else round(onset + seconds("duration"), 9)
    if row.get("name") and row.get("file_offset"):
        # Raven's clock runs on through a sequence of files. The offset in the file is rounded, to 0.1 ms.
        earlier_files = onset - seconds("file_offset")
        if earlier_files > 0.001:
            return round(onset - earlier_files, 9), round(offset - earlier_files, 9)
    return onset, offset
