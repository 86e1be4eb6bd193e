"""The ten key effects: training clips listed in a manifest, and labelled soundtracks."""

import csv

from kae.audio import media_files
from kae.recipe.run import Run
from kae.recipe.sets import DataSet, from_clips, from_soundtracks


def prepare(run: Run) -> dict[str, DataSet]:
    clips, streams = run.in_corpus("clips"), run.in_corpus("streams")
    with (clips / "manifest.tsv").open(encoding="utf-8", newline="") as manifest:
        rows = [
            row for row in csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE) if row["split"] == "train"
        ]
    return {
        "train": from_clips([(clips / row["path"], row["label"], row["source"]) for row in rows]),
        # Mixed from the training clips, so good for counting transitions and not for development.
        "streams": from_soundtracks(streams / "train", media_files(streams / "train")),
        "test": from_soundtracks(streams / "test", media_files(streams / "test")),
    }
