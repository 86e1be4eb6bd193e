"""ESC-50 as it is downloaded: a set for each fold, one for ESC-10, and all the clips as `train`."""

import csv
from pathlib import Path

from kae.errors import KaeError
from kae.files import remove
from kae.recipe.run import Run
from kae.recipe.sets import DataSet, from_clips

COLUMNS = ("filename", "fold", "category", "esc10", "src_file")


def prepare(run: Run) -> dict[str, DataSet]:
    table, audio = run.in_corpus("meta/esc50.csv"), run.in_corpus("audio")
    clips: dict[str, list[tuple[Path, str, str]]] = {}
    with table.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = csv.DictReader(file)
        for row in rows:
            name, fold, category, esc10, source = ((row.get(column) or "").strip() for column in COLUMNS)
            if not (name and fold.isdecimal() and category and esc10.lower() in ("true", "false") and source):
                raise KaeError(f"{table}:{rows.line_num}: expected the release's columns {','.join(COLUMNS)}")
            for part in ("train", f"fold{int(fold)}", *(["esc10"] if esc10.lower() == "true" else [])):
                clips.setdefault(part, []).append((audio / name, category, source))
    if "esc10" not in clips or sum(part.startswith("fold") for part in clips) < 2:
        raise KaeError(f"{table}: expected two folds or more, with clips of ESC-10")
    for folder in run.data("train").parent.glob("fold*"):
        if folder.name not in clips:
            remove(folder)  # left by a corpus with more folds
    return {part: from_clips(members) for part, members in clips.items()}
