"""ESC-50 as it is downloaded: a set for each fold, one for ESC-10, and all the clips as `train`."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from kae.errors import KaeError
from kae.files import remove
from kae.labels.delimited import cell_at, find_table, plain_title
from kae.labels.file import read_text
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
    for line, cells in read_records(read_text(table), table, COLUMNS):
        for column, (pattern, meaning) in COLUMNS.items():
            if not re.fullmatch(pattern, cells[column]):
                raise KaeError(f"{table}:{line}: expected {meaning} as {column}, found {cells[column][:40]!r}")
        yield [cells[column] for column in COLUMNS]


def read_records(text: str, path: Path, titles: Collection[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """The line of each row, and its cells in the columns that have these titles."""
    wanted = {plain_title(title): title for title in titles}
    table = find_table(text, path, lambda cells: len(wanted.keys() & map(plain_title, cells)) >= min(2, len(wanted)))
    present = [plain_title(cell) for cell in table.first] if table else []
    missing = [title for plain, title in wanted.items() if plain not in present]
    if table is None or missing:
        raise KaeError(f"{path}:{table.first_line if table else 1}: the header has no column {', '.join(missing)}")
    for line, cells in table.body():
        yield line, {title: cell_at(cells, present.index(plain)) for plain, title in wanted.items()}
