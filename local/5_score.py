"""Stage 5: score the decoded events, as text, JSON and a page."""

import logging
from collections.abc import Iterator
from pathlib import Path

from kae.labels import Labels, read_labels
from kae.model import load_model
from kae.recipe.run import Run
from kae.recipe.sets import DataSet
from kae.recipe.stage import SCORE, run_stage
from kae.report import write_scores

log = logging.getLogger("kae")

CAVEATS = {"dev": ", on which the decoding was tuned", "train": ", which the model has heard"}


def score(run: Run, scratch: Path) -> Iterator[Path]:
    data_set = DataSet.read(run.data(run.evaluated))
    reference = data_set.by_path(data_set.events(without=run.conf.sounds.backgrounds))
    detected: Labels = {name: [] for name in reference} | dict(read_labels(run.decoded(run.evaluated) / "events.tsv"))
    regions = data_set.regions and data_set.by_path(data_set.regions)
    audio = {name: Path(name) for name in reference}
    step = min(0.01, load_model(run.folder / "model").hop_seconds)
    write_scores(run.folder / "score", reference, detected, audio, regions, title=title(run), step=step)
    yield run.folder / "score"


def title(run: Run) -> str:
    return f"{run.egs.name}, {run.acoustic}: the {run.evaluated} set{CAVEATS.get(run.evaluated, '')}"


def show(run: Run) -> None:
    print(title(run), (run.folder / "score/score.txt").read_text(encoding="utf-8"), sep="\n\n")
    log.info("See and hear the errors in %s", run.folder / "score/score.html")


if __name__ == "__main__":
    run_stage(SCORE, score, show)
