"""Splits delimited text into a header and rows, as programs, spreadsheets and people write it."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from kae.errors import KaeError
from kae.labels.names import without_extension

DELIMITERS = "\t;,| "
_LINES_SEARCHED = 1000
_LONGEST_TITLE = 10  # lines
_QUOTED_TAB = re.compile(r'\t"[^"\t\n]+\t[^"\n]+"(?:\t|$)', re.MULTILINE)
_SECONDS = re.compile(r"[ _(\[](s|secs?|seconds)[)\]]?$")

Row = list[str]


@dataclass(frozen=True)
class Table:
    """Delimited text, whose rows can be gone through more than once."""

    path: Path
    text: str
    delimiter: str
    first: Row  # the header, or else the first row of values
    first_line: int
    is_quoted: bool  # plainly so, as by a spreadsheet

    def rows(self, skip: int, *, quotes: bool = True) -> Iterator[tuple[int, Row]]:
        """The line and the cells of each row after the first `skip` lines, less blank ones.

        Some programs that write tabs never quote. With `quotes=False`, a quotation mark in such a file is text.
        """
        quotechar = '"' if quotes or self.is_quoted or self.delimiter != "\t" else None
        lines: Iterator[str] = islice(io.StringIO(self.text), skip, None)
        if '" ' in self.text:  # a strict reader refuses spaces after a closing quote
            lines = (line.rstrip(" \n") + "\n" for line in lines)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, quotechar=quotechar, strict=True)
        line = skip + 1
        try:
            for cells in map(_trimmed, reader):
                if cells and not (len(cells) == 1 and cells[0].startswith("```")):  # a fence of Markdown
                    yield line, cells
                line = skip + reader.line_num + 1
        except csv.Error as error:
            raise KaeError(f"{self.path}:{line}: cannot split this row; check its quotation marks ({error})") from error

    def body(self, *, quotes: bool = True) -> Iterator[tuple[int, Row]]:
        """The rows below the header, which tables that were joined end to end repeat."""
        return (row for row in self.rows(self.first_line, quotes=quotes) if row[1] != self.first)


def find_table(text: str, path: Path, is_first: Callable[[Row], bool]) -> Table | None:
    """The delimiter is the one that splits a line into cells that `is_first` knows, such as titles or times.

    csv.Sniffer counts characters instead, which takes decimal commas for delimiters and fails below a title.
    """
    tables = list(islice(_possible_tables(text, path, is_first), _LONGEST_TITLE))
    # Spaces come last, since a title such as "Plot 3 2024" splits into a name and two times as well.
    return min(tables, key=lambda table: table.delimiter == " ", default=None)


def plain_title(title: str) -> str:
    """In lower case, and without spaces, punctuation or the unit of seconds."""
    return re.sub(r"[\W_]", "", _SECONDS.sub("", unicodedata.normalize("NFKC", title).casefold()))


def cell_at(cells: Row, index: int) -> str:
    return cells[index] if index < len(cells) else ""


def _possible_tables(text: str, path: Path, is_first: Callable[[Row], bool]) -> Iterator[Table]:
    holds_quoted_tab = '"' in text and _QUOTED_TAB.search(text) is not None
    for number, line in enumerate(io.StringIO(text), 1):
        # Any number of recordings without events may come first.
        if number > _LINES_SEARCHED and without_extension(line.strip()) == line.strip():
            return
        for delimiter in filter(line.__contains__, DELIMITERS):
            if delimiter == " " and any(map(line.__contains__, "\t;")):
                continue
            reader = csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True)
            cells = _trimmed(next(reader))
            if is_first(cells):
                yield Table(path, text, delimiter, cells, number, holds_quoted_tab or line.startswith('"'))
                break


def _trimmed(cells: Row) -> Row:
    cells = list(map(str.strip, cells))
    while cells and not cells[-1]:
        cells.pop()
    return cells
