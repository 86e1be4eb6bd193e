"""Stage 1: the five classifiers on both feature sets, by cross-validation over the folds of ESC-10 and ESC-50."""

from collections.abc import Iterator
from pathlib import Path

from papers.classifiers import PUBLISHED_SYSTEMS, accuracy_table

from kae.files import write_text
from kae.recipe.run import Run
from kae.recipe.stage import Inputs, run_stage

TABLES = "classification.txt"


def inputs(run: Run) -> Inputs:
    return Inputs(files=[run.work / "data"], code=["", str(run.egs.parent / "papers")])


def classify(run: Run, scratch: Path) -> Iterator[Path]:
    folds = [run.sets[name]() for name in sorted(run.sets) if name.startswith("fold")]
    easy = {each.name for each in run.sets["esc10"]().recordings}
    subsets = {"ESC-10": [fold.only(each for each in fold.examples if each.recording.name in easy) for fold in folds]}
    subsets["ESC-50"] = folds
    tables = []
    for name, parts in subsets.items():
        table = accuracy_table(parts, range(len(parts)), PUBLISHED_SYSTEMS, run.runner, name)
        tables.append(f"{name}, accuracy over {len(parts)} folds\n\n{table}")
    write_text(run.work / TABLES, "\n".join(tables))
    yield run.work / TABLES


def show(run: Run) -> None:
    print((run.work / TABLES).read_text(encoding="utf-8"))


if __name__ == "__main__":
    run_stage(1, "compare the classifiers", [0], inputs, classify, show)
