"""The clips of the corpus's `effects`, `sounds` and `esc50`, under the names of its vocabulary."""

import csv
from pathlib import Path

ESC50_FOLDS = {"train": "123", "test": "4"}
UNLABELLED = ("ambience", "unlabelled")  # folders whose clips may hold any sound


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as table:
        return list(csv.DictReader(table, delimiter="," if path.suffix == ".csv" else "\t", quoting=csv.QUOTE_NONE))


def vocabulary(corpus: Path) -> list[dict[str, str]]:
    return read_rows(corpus / "sounds/vocabulary.tsv")


def listed_clips(corpus: Path, split: str) -> list[tuple[Path, str, str]]:
    """The path, label and source of each."""
    clips = [
        (corpus / folder / row["path"], row["label"], row["source"])
        for folder in ("effects/clips", "sounds")
        for row in read_rows(corpus / folder / "manifest.tsv")
        if row["split"] == split and "/esc50-" not in row["path"]
    ]
    names = {category: row["sound"] for row in vocabulary(corpus) for category in row["esc50"].split()}
    return clips + [
        (corpus / "esc50/audio" / row["filename"], names.get(row["category"], "noise"), f"freesound:{row['src_file']}")
        for row in read_rows(corpus / "esc50/meta/esc50.csv")
        if row["fold"] in ESC50_FOLDS[split]
    ]
