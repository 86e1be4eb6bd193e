"""ESC-50 as it is downloaded: a set for each fold, one for ESC-10, and all the clips as `train`."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from kae.errors import KaeError
from kae.files import remove
from kae.recipe.run import Run
from kae.recipe.sets import DataSet, from_clips

# Each column's pattern, and the same in words.
COLUMNS = {
    "filename": (r".+", "a file's name"),
    "fold": (r"\d{1,3}", "a whole number"),
    "category": (r".+", "a class"),
    "esc10": (r"(?i)true|false", "True or False"),
    "src_file": (r".+", "a source"),
}


def prepare(run: Run) -> dict[str, DataSet]:
    table, audio = run.in_corpus("meta/esc50.csv"), run.in_corpus("audio")
    clips: dict[str, list[tuple[Path, str, str]]] = {}
    for name, fold, category, esc10, source in read_rows(table):
        for part in ("train", f"fold{int(fold)}", *(["esc10"] if esc10.lower() == "true" else [])):
            clips.setdefault(part, []).append((audio / name, category, source))
    if "esc10" not in clips or sum(part.startswith("fold") for part in clips) < 2:
        raise KaeError(f"{table}: expected two folds or more, with clips of ESC-10")
    for folder in run.data("train").parent.glob("fold*"):
        if folder.name not in clips:
            remove(folder)  # left by a corpus with more folds
    return {part: from_clips(members) for part, members in clips.items()}


def read_rows(table: Path) -> Iterator[list[str]]:
    """The cells of `COLUMNS`, also after a spreadsheet has saved the table."""
    lines = table.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    rows = csv.reader(lines, delimiter=max(",;\t", key=lines[0].count), skipinitialspace=True)
    titles = [title.strip().lower() for title in next(rows)]
    if missing := [column for column in COLUMNS if column not in titles]:
        raise KaeError(f"{table}:1: expected the release's header, but this line has no column {', '.join(missing)}")
    for row in filter(lambda row: "".join(row).strip(), rows):
        cells = dict.fromkeys(COLUMNS, "") | dict(zip(titles, map(str.strip, row), strict=False))
        for column, (pattern, meaning) in COLUMNS.items():
            if not re.fullmatch(pattern, cells[column]):
                raise KaeError(f"{table}:{rows.line_num}: expected {meaning} as {column}, found {cells[column][:40]!r}")
        yield [cells[column] for column in COLUMNS]
