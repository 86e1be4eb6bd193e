"""Finds from the shape of its rows which column of a table without a header holds what."""

import math
import re
import sys
from collections.abc import Sequence
from itertools import product
from statistics import median

from kae.labels.cells import MILLISECONDS, are_measurements, is_number, is_time, is_timecode, is_words
from kae.labels.collector import Collector, parse_seconds
from kae.labels.columns import Layout
from kae.labels.delimited import Row, Table, cell_at
from kae.labels.names import without_extension

# BirdNET's label in Audacity's form: "Strix aluco, Tawny Owl".
BOTH_NAMES = re.compile(r"[A-Z][a-z]+(?: [a-z-]+){0,2}(?:, |_)(?P<common>.+)")

_AUDACITY_TIME = re.compile(r"\d+[.,]\d{6}")
_ADD_A_HEADER = "add a header that names the columns, such as onset, offset, event_label"
_MOST_ELAN_FORMATS = 4
_SHORTEST_IN_MILLISECONDS = 50  # the usual length of an annotation, below which whole numbers are seconds


def onset_position(cells: Row) -> int | None:
    """Where a row's pair of times starts: first, after the recording, or after the recording and its scene."""
    times = list(map(is_time, cells[:4]))
    if times == [True, True, True, False] and cells[3] and cells[0].isdigit():
        return 1  # a recording named by a number
    return next((index for index in range(len(times) - 1) if times[index] and times[index + 1]), None)


def positional_layout(table: Table, sample: Sequence[Row], found: Collector) -> Layout:
    """`sample` holds the first rows that have times."""
    layout = _layout_with_further_times(sample, table.delimiter, found) or _plain_layout(table, sample, found)
    if found.labelled:
        _check_labels(layout, sample, found)
    return layout


def _plain_layout(table: Table, sample: Sequence[Row], found: Collector) -> Layout:
    onset = onset_position(table.first) or 0
    columns = {"onset": onset, "offset": onset + 1, "label": onset + 2}
    if onset == 2:  # The form with a scene has further columns, which say where the recording came from.
        return Layout(columns | {"name": 0}, sys.maxsize)
    if onset == 1:
        return Layout(columns | {"name": 0, "confidence": 4}, 5)
    by_audacity = all(_AUDACITY_TIME.fullmatch(cells[0]) for cells in sample)
    layout = Layout(columns, 3, quotes=False, by_program=by_audacity)
    if all(len(cells) == 4 and not is_number(cells[2]) and is_number(cells[3]) for cells in sample):
        layout.columns["confidence"], layout.width = 3, 4
        # AudioSet's "Air horn, truck horn" has the same shape, but for the second capital.
        names = [BOTH_NAMES.fullmatch(cells[2]) for cells in sample]
        by_birdnet = "birdnet" in found.path.name.casefold()
        layout.has_scientific_names = all(name and (by_birdnet or not name["common"][0].islower()) for name in names)
    return layout


def _layout_with_further_times(sample: Sequence[Row], delimiter: str, found: Collector) -> Layout | None:
    """ELAN's rows are `[tier] [participant] begin end [duration] annotation [file]`, each time in several formats."""
    for formats, times, onset in product(range(_MOST_ELAN_FORMATS, 0, -1), (3, 2), range(3)):
        label = onset + formats * times
        if not sample or not all(_times_agree(cells[onset:label], formats, times) for cells in sample):
            continue
        no_participant = onset == 2 and not any(cells[1] for cells in sample)
        has_duration = times == 3 and (onset == 2 or any(is_words(cell_at(cells, label)) for cells in sample))
        if (times == 3 and formats == 1 and not has_duration) or not (formats > 1 or has_duration or no_participant):
            continue
        width = max(map(len, sample)) if delimiter == "\t" else label + 1
        columns = {"onset": onset, "offset": onset + formats, "label": label}
        layout = Layout(columns, max(width, label + 1), quotes=False, by_program=onset > 0)
        names_files = onset > 0 and all(without_extension(cells[0]) != cells[0] for cells in sample)
        if names_files and formats == 1 and not (no_participant and has_duration):
            columns["name"], layout.by_program = 0, False
        else:
            _adapt_to_elan(layout, sample, formats, found)
        return layout
    return None


def _times_agree(cells: Row, formats: int, times: int) -> bool:
    """Whether these are a begin, an end and perhaps their difference, each in so many formats."""
    if len(cells) < formats * times or not all(map(is_time, cells)):
        return False
    groups = [cells[start : start + formats] for start in range(0, len(cells), formats)]
    if any(is_timecode(group[0]) for group in groups):
        return formats == 1 and times == 2
    values = [parse_seconds(group[0]) or 0.0 for group in groups]
    for value, (_, *others) in zip(values, groups, strict=True):
        for other in map(parse_seconds, others):
            if other is not None and not _is_close(other, value) and not _is_close(other / 1000, value):
                return False
    return times == 2 or _is_close(values[1] - values[0], values[2])


def _is_close(seconds: float, other: float) -> bool:
    return math.isclose(seconds, other, abs_tol=0.011)  # times may be rounded to hundredths


def _adapt_to_elan(layout: Layout, sample: Sequence[Row], formats: int, found: Collector) -> None:
    columns = layout.columns
    files = [index for index, cell in enumerate(sample[0]) if index > columns["label"] and cell.endswith(".eaf")]
    if files:
        columns["name"], layout.width = files[-1], max(layout.width, files[-1] + 1)
    elif columns["onset"] == formats == 1 and len({cells[0] for cells in sample}) > 1:
        found.warn("took the first column for ELAN's tiers; if it names the recordings, add a header")
    spans = [(cells[columns["onset"]], cells[columns["offset"]]) for cells in sample]
    if not all(begin.isdecimal() and end.isdecimal() for begin, end in spans):
        return
    # ELAN gives seconds a decimal point, though a spreadsheet may have dropped it since.
    is_long = median(int(end) - int(begin) for begin, end in spans) >= _SHORTEST_IN_MILLISECONDS
    if is_long and not (formats > 1 and sample[0][columns["offset"] + 1] == spans[0][1] + "000"):
        if columns["onset"] == 0:
            raise found.error(f"these whole numbers may be seconds or milliseconds; for seconds, {_ADD_A_HEADER}")
        layout.time_format = MILLISECONDS
        found.warn("read ELAN's whole numbers as milliseconds")


def _check_labels(layout: Layout, sample: Sequence[Row], found: Collector) -> None:
    """Numbers may stand for classes, but not where they are durations or other measurements."""
    onset, offset, label = (layout.columns[role] for role in ("onset", "offset", "label"))
    rows = [cells for cells in sample if cell_at(cells, label)]
    labels = [cells[label] for cells in rows]
    if not rows or not all(map(is_number, labels)):
        return
    # A single whole number may be a class that happens to equal the length of its events.
    may_be_durations = len(set(labels)) > 1 or not labels[0].isdigit()
    if may_be_durations and all(_times_agree([cells[onset], cells[offset], cells[label]], 1, 3) for cells in rows):
        raise found.error(f"{labels[0]!r} is a duration, and the rows have no labels; add a column of labels")
    words_follow = any(is_words(cell) and not cell.endswith(".eaf") for cells in rows for cell in cells[label + 1 :])
    by_audacity = layout.by_program and onset == 0
    if words_follow or (are_measurements(labels) and not by_audacity):
        raise found.error(f"{labels[0]!r} looks like a measurement, not a label; {_ADD_A_HEADER}")
