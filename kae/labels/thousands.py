"""Decides from all the times in a table whether `1,200` and `1.200` are decimals or thousands."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from kae.labels.collector import Collector, parse_seconds, ungrouped
from kae.labels.delimited import Table

_DOUBTFUL = re.compile(r"([1-9]\d{0,2}([.,])\d{3})\s*(?:s|secs?)?")
_MAYBE_DOUBTFUL = re.compile(r"[.,]\d{3}(?!\d)")

NumberRows = Iterable[tuple[int, str, list[str]]]  # the line, the recording and the numbers of each row


@dataclass
class _MarkUse:
    """How a table uses one of the two marks."""

    as_decimal: bool = False
    as_thousands: bool = False
    first_doubt: tuple[int, str] | None = None  # its line and text
    follows_hundreds: bool = False  # read as a decimal, the first doubt would jump back in time
    ends_in_zero: bool = False


@dataclass
class _Survey:
    marks: dict[str, _MarkUse] = field(default_factory=lambda: defaultdict(_MarkUse))
    has_plain_thousands: bool = False  # such as 1200
    latest: dict[str, float] = field(default_factory=dict)  # by recording

    def note(self, line: int, recording: str, text: str) -> None:
        if doubtful := _DOUBTFUL.fullmatch(text):
            evidence = self.marks[doubtful[2]]
            evidence.ends_in_zero |= doubtful[1].endswith("0")
            if not evidence.first_doubt:
                evidence.first_doubt = line, text
                whole_part = int(text.partition(doubtful[2])[0])
                evidence.follows_hundreds = self.latest.get(recording, 0) >= max(100, whole_part + 1)
        elif (value := parse_seconds(text)) is not None:
            self.latest[recording] = max(value, self.latest.get(recording, 0))
            plain = ungrouped(text)
            self.has_plain_thousands |= value >= 1000 and plain == text
            for mark in filter(text.__contains__, ".,"):
                self.marks[mark].as_decimal |= mark in plain
                self.marks[mark].as_thousands |= mark not in plain


def may_hold_commas(table: Table) -> bool:
    """Whether any number may have a comma inside it."""
    return '"' in table.text if table.delimiter == "," else re.search(r",\d", table.text) is not None


def thousands_mark(numbers: NumberRows, table: Table, found: Collector) -> str:
    """The mark that stands between thousands, if any. A table that leaves it open is refused."""
    if not _MAYBE_DOUBTFUL.search(table.text):
        return ""
    survey, has_commas = _Survey(), may_hold_commas(table)
    for line, recording, texts in numbers:
        for text in texts:
            survey.note(line, recording, text)
        if survey.marks["."].as_decimal and not has_commas:
            return ""
    return "".join(mark for mark in ",." if _marks_thousands(mark, survey, table.delimiter, found))


def without_thousands(text: str, mark: str) -> str:
    doubtful = _DOUBTFUL.fullmatch(text)
    return text.replace(doubtful[2], "") if doubtful and doubtful[2] in mark else text


def _marks_thousands(mark: str, survey: _Survey, delimiter: str, found: Collector) -> bool:
    own, other = survey.marks[mark], survey.marks["." if mark == "," else ","]
    if not own.first_doubt:
        return False
    if own.as_decimal:
        if not own.as_thousands and not other.as_decimal:
            return False
    elif own.as_thousands:
        return True
    elif other.as_decimal:
        # A comma inside commas was quoted by a spreadsheet, so it is no slip of the hand.
        if not survey.has_plain_thousands and (own.follows_hundreds or mark == delimiter):
            return True
    elif own.follows_hundreds:
        # What writes 990 without decimals does not write 1.2 as 1,200. Semicolons, though, go with decimal commas.
        if mark == "," and delimiter != ";" and own.ends_in_zero and not survey.has_plain_thousands:
            return True
    elif mark == "." or (delimiter == ";" and not other.first_doubt):
        return False
    found.line, text = own.first_doubt
    choices = f"{text.replace(mark, '')} or {text.replace(mark, '.').rstrip('s ec')}0"
    raise found.error(f"{text!r} may be thousands or decimals; write {choices}, and the other times likewise")
