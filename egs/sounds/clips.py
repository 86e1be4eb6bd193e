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


def key_effects(corpus: Path) -> list[str]:
    return [row["sound"] for row in vocabulary(corpus) if row["family"] == "key"]


def esc50_sounds(corpus: Path) -> list[str]:
    return [row["sound"] for row in vocabulary(corpus) if row["esc50"]]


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


def commercial_clips(corpus: Path) -> list[tuple[Path, str, str]]:
    """The training clips whose licence allows commercial use."""
    rows = read_rows(corpus / "sounds/manifest.tsv")
    allowed = {corpus / "sounds" / row["path"] for row in rows if row["commercial"] == "yes"}
    return [clip for clip in listed_clips(corpus, "train") if clip[0] in allowed]


def audioset_classes(corpus: Path) -> dict[str, list[str]]:
    """Those that mean each sound."""
    named = {row["sound"]: row["audioset"].split("; ") for row in vocabulary(corpus)}
    return named | {"speech": ["Speech"], "music": ["Music"]}
