"""Stage 1: the five classifiers on both feature sets, by cross-validation over the folds of ESC-10 and ESC-50."""

from collections.abc import Iterator
from pathlib import Path

from kae.files import write_text
from kae.recipe.classifiers import PUBLISHED_SYSTEMS, accuracy_table
from kae.recipe.run import Run
from kae.recipe.sets import DataSet
from kae.recipe.stage import FEATURES, PREPARE, Stage, run_stage

CLASSIFY = Stage(1, "compare the classifiers", PREPARE, FEATURES.inputs)
TABLES = "classification.txt"


def classify(run: Run, scratch: Path) -> Iterator[Path]:
    folds = [DataSet.read(folder) for folder in sorted(run.data("train").parent.glob("fold*"))]
    easy = {utterance.id for utterance in DataSet.read(run.data("esc10")).data.utterances}
    subsets = {"ESC-10": [fold.only([u for u in fold.data.utterances if u.id in easy]) for fold in folds]}
    subsets["ESC-50"] = folds
    tables = []
    for name, parts in subsets.items():
        table = accuracy_table(parts, range(len(parts)), PUBLISHED_SYSTEMS, run.runner, name)
        tables.append(f"{name}, accuracy over {len(parts)} folds\n\n{table}")
    write_text(run.work / TABLES, "\n".join(tables))
    yield run.work / TABLES


if __name__ == "__main__":
    run_stage(CLASSIFY, classify, lambda run: print((run.work / TABLES).read_text(encoding="utf-8")))
