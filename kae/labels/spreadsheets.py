"""Writes the formats that are tables, so that a spreadsheet shows names and labels as text."""

import csv
import io
import locale
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime

from kae.events import Event
from kae.keyed import BYTE_ORDER_MARK
from kae.labels.base import (
    FURTHER_COLUMNS,
    UNLABELLED,
    Renderer,
    Style,
    Timeline,
    confidence_text,
    one_line,
    seconds_text,
)

# A spreadsheet may split a row at any separator, whatever the file's own, and then pays no heed to its quoting.
_CELL_START = r"(?:^|(?<=[\t\r\n,;|]))"
_FORMULA = r"""(?=[ "']*[=+\-@])"""
_WORD_THAT_RUNS = r"""(?=["']*(?:=|[+\-@]\S*[(|!]))"""  # which spares the dash in "Band - Song.wav"
_UNGUARDED = re.compile(f"{_CELL_START}{_FORMULA}|(?<= ){_WORD_THAT_RUNS}")
_GUARD = re.compile(f"{_CELL_START}'{_FORMULA}|(?<= )'{_WORD_THAT_RUNS}")
_DASHED_PATH = re.compile(r"-[\w./ -]*")  # can call nothing, and scripts need the path as it was given
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}+"
# What Excel would turn into a number, a date or a truth value.
_LIKE_A_VALUE = re.compile(rf"true|false|(?=.*\d)(?![-+ ])(?:[-+\d .:/%e]|{_MONTH}|[ap]m){{1,40}}", re.IGNORECASE)


def guarded(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    return _UNGUARDED.sub("'", text)


def unguarded(text: str) -> str:
    if text.startswith('="') and _LIKE_A_VALUE.fullmatch(text[2:-1]):
        return text[2:-1]
    return _GUARD.sub("", text) if "'" in text else text


def csv_row(cells: Iterable[object], delimiter: str = ",", ending: str = "\n") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=ending).writerow(cells)
    return text.getvalue()


class Tsv(Renderer):
    suffix = ".tsv"
    holds_many = True
    needs_times = False
    further_columns = FURTHER_COLUMNS
    delimiter, decimal_mark, line_ending = "\t", ".", "\n"

    def head(self) -> str:
        return csv_row(self.columns, self.delimiter, self.line_ending)

    def body(self, name: str, events: Iterable[Event], timeline: Timeline) -> Iterator[str]:
        filename, has_further = self._path(name), not set(FURTHER_COLUMNS).isdisjoint(self.columns)
        for event in events:
            cells = {
                "filename": filename,
                "onset": seconds_text(event.onset).replace(".", self.decimal_mark),
                "offset": seconds_text(event.offset).replace(".", self.decimal_mark),
                "event_label": self._text(event.label),
                "confidence": confidence_text(event).replace(".", self.decimal_mark),
            }
            if has_further:
                cells |= self.further_values(event, timeline)
            yield csv_row((cells[column] for column in self.columns), self.delimiter, self.line_ending)

    def _path(self, name: str) -> str:
        return name if _DASHED_PATH.fullmatch(name) else guarded(name)

    def _text(self, text: str) -> str:
        return guarded(text)


class Csv(Tsv):
    suffix = ".csv"
    delimiter = ","


class Excel(Csv):
    """Excel reads CSV by the user's regional settings, and takes it for UTF-8 only after a byte order mark."""

    line_ending = "\r\n"

    def __init__(self, style: Style) -> None:
        super().__init__(style)
        if self._has_decimal_comma():
            self.delimiter, self.decimal_mark = ";", ","

    def head(self) -> str:
        return BYTE_ORDER_MARK + super().head()

    def datetime_text(self, date: datetime) -> str:
        """Excel knows no time zones, and of a time with a fraction it shows only the minutes and seconds."""
        return f"{date:%Y-%m-%d %H:%M:%S}"

    def _has_decimal_comma(self) -> bool:
        before = locale.setlocale(locale.LC_NUMERIC)
        try:
            with suppress(locale.Error):
                locale.setlocale(locale.LC_NUMERIC, "")
            return locale.localeconv()["decimal_point"] == ","
        finally:
            locale.setlocale(locale.LC_NUMERIC, before)

    def _path(self, name: str) -> str:
        return name if name == "-" else self._text(name)

    def _text(self, text: str) -> str:
        return f'="{text}"' if _LIKE_A_VALUE.fullmatch(text) else guarded(text)


class ExcelWithSemicolons(Excel):
    def _has_decimal_comma(self) -> bool:
        return True


class Audacity(Renderer):
    suffix = ".txt"

    def body(self, name: str, events: Iterable[Event], timeline: Timeline) -> Iterator[str]:
        for event in events:
            yield f"{event.onset:.6f}\t{event.offset:.6f}\t{one_line(event.label or UNLABELLED)}\n"


class Raven(Renderer):
    suffix = ".Table.1.selections.txt"
    _USUAL_BAND = 8000.0  # Raven requires one, and a plain list of events has none

    def head(self) -> str:
        times = "Begin Time (s)\tEnd Time (s)"
        return f"Selection\tView\tChannel\t{times}\tLow Freq (Hz)\tHigh Freq (Hz)\tAnnotation\tConfidence\n"

    def body(self, name: str, events: Iterable[Event], timeline: Timeline) -> Iterator[str]:
        channel, band = (timeline.channel or 0) + 1, f"0.0\t{timeline.band or self._USUAL_BAND:.1f}"
        for number, event in enumerate(events, 1):
            times = f"{seconds_text(event.onset)}\t{seconds_text(event.offset)}"
            label = guarded(one_line(event.label or UNLABELLED))
            yield f"{number}\tSpectrogram 1\t{channel}\t{times}\t{band}\t{label}\t{confidence_text(event)}\n"
