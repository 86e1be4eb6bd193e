"""Stage 7: the three tables of Sainath and Zue (2007). It needs only stage 0."""

from collections.abc import Iterator
from pathlib import Path

from papers.classifiers import PUBLISHED_SYSTEMS, System, accuracy_table
from papers.segmenters import SEARCHES, folder_frames, search_seconds, segments

from kae.audio import media_files
from kae.classification.rules import KINDS
from kae.files import write_text
from kae.labels import read_labels
from kae.model import SHIPPED
from kae.recipe.run import Run
from kae.recipe.sets import from_clips
from kae.recipe.stage import Inputs, run_stage
from kae.scoring import boundary_scores, table_text

TABLES = "sainath.txt"


def inputs(run: Run) -> Inputs:
    return Inputs(files=[SHIPPED], code=["", str(run.egs.parent / "papers")])


def segmentation_tables(streams: Path) -> Iterator[str]:
    recordings, reference = folder_frames(streams), read_labels(streams / "events.tsv")
    scores, times = [["method", "precision", "recall", "F", "95% interval"]], [["method", "ms"]]
    for name, search in SEARCHES.items():
        measure = boundary_scores(reference, segments(search, recordings), resamples=1000)
        ratios = (f"{ratio:.3f}" for ratio in (measure.precision, measure.recall, measure.f1))
        scores.append([name, *ratios, "{:.3f} to {:.3f}".format(*measure.intervals["f1"])])
        times.append([name, f"{1000 * search_seconds(search, recordings):.0f}"])
    yield f"Boundaries within 0.3 s in the test streams\n\n{table_text(scores)}"
    yield f"Search time for the test streams\n\n{table_text(times)}"


def classification_table(run: Run) -> str:
    paths = (map(Path, media_files(run.in_corpus(f"clips/{name}"))) for name in ("train", "test"))
    parts = [from_clips([(path, path.parent.name, path.stem) for path in own]) for own in paths]
    systems = PUBLISHED_SYSTEMS | {"net-svm": System(["net-svm"]), "chosen by cross-validation": System(KINDS)}
    return f"Accuracy on the test clips\n\n{accuracy_table(parts, [1], systems, run.runner, 'classifiers')}"


def compare(run: Run, scratch: Path) -> Iterator[Path]:
    tables = [*segmentation_tables(run.in_corpus("streams/test")), classification_table(run)]
    write_text(run.work / TABLES, "\n".join(tables))
    yield run.work / TABLES


def show(run: Run) -> None:
    print((run.work / TABLES).read_text(encoding="utf-8"))


if __name__ == "__main__":
    run_stage(7, "compare segmenters and classifiers", [0], inputs, compare, show)
