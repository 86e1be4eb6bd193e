"""Writes the formats that are tables, so that a spreadsheet shows names and labels as text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from kae.events import Event
from kae.labels.base import UNLABELLED, Renderer, Timeline, confidence_text, one_line, seconds_text

# A spreadsheet may split a row at any separator, whatever the file's own, and then pays no heed to its quoting.
_CELL_START = r"(?:^|(?<=[\t\r\n,;|]))"
_FORMULA = r"""(?=[ "']*[=+\-@])"""
_WORD_THAT_RUNS = r"""(?=["']*(?:=|[+\-@]\S*[(|!]))"""  # which spares the dash in "Band - Song.wav"
_UNGUARDED = re.compile(f"{_CELL_START}{_FORMULA}|(?<= ){_WORD_THAT_RUNS}")
_GUARD = re.compile(f"{_CELL_START}'{_FORMULA}|(?<= )'{_WORD_THAT_RUNS}")
_DASHED_PATH = re.compile(r"-[\w./ -]*")  # can call nothing, and scripts need the path as it was given


def guarded(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    return _UNGUARDED.sub("'", text)


def unguarded(text: str) -> str:
    return _GUARD.sub("", text) if "'" in text else text


class Tsv(Renderer):
    suffix = ".tsv"
    holds_many = True
    needs_times = False
    delimiter = "\t"

    def head(self) -> str:
        return self.row(self.columns)

    def body(self, name: str, events: Iterable[Event], timeline: Timeline) -> Iterator[str]:
        filename = name if _DASHED_PATH.fullmatch(name) else guarded(name)
        for event in events:
            cells = {
                "filename": filename,
                "onset": seconds_text(event.onset),
                "offset": seconds_text(event.offset),
                "event_label": guarded(event.label),
                "confidence": confidence_text(event),
            }
            yield self.row(cells[column] for column in self.columns)

    def row(self, cells: Iterable[str]) -> str:
        text = io.StringIO()
        csv.writer(text, delimiter=self.delimiter, lineterminator="\n").writerow(cells)
        return text.getvalue()


class Csv(Tsv):
    suffix = ".csv"
    delimiter = ","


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
