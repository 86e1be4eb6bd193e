"""Stage 5: score the decoded events, as text, JSON and a page."""

import logging
from collections.abc import Iterator
from pathlib import Path

from kae.events import Event, Timeline
from kae.files import remove, write_text
from kae.labels import SPAN_COLUMNS, Labels, read_labels, write_labels
from kae.labels.spreadsheets import Tsv
from kae.model import load_model
from kae.recipe.run import Run
from kae.recipe.sets import DataSet
from kae.recipe.stage import SCORE, run_stage
from kae.report import write_scores

log = logging.getLogger("kae")

CAVEATS = {"dev": ", on which the decoding was tuned", "train": ", which the model has heard"}


def score(run: Run, scratch: Path) -> Iterator[Path]:
    data_set, folder = DataSet.read(run.data(run.evaluated)), run.folder / "score"
    write_reference(folder / "reference.tsv", data_set.by_path(data_set.reference(run.conf.sounds.backgrounds)))
    reference, regions = read_labels(folder / "reference.tsv"), None
    remove(folder / "regions.tsv")
    if data_set.regions is not None:
        regions = data_set.by_path(data_set.regions)
        write_labels(folder / "regions.tsv", regions, columns=SPAN_COLUMNS)
    detected: Labels = {name: [] for name in reference} | dict(read_labels(run.decoded(run.evaluated) / "events.tsv"))
    audio = {name: Path(name) for name in reference}
    model = load_model(run.folder / "model")
    step, band = min(0.01, model.hop_seconds), model.scorer.rate / 2
    write_scores(folder, reference, detected, audio, regions, title=title(run), step=step, band=band, force=True)
    yield folder


def write_reference(path: Path, reference: Labels) -> None:
    """A recording without events gets a row with only its name, since it counts in the intervals."""
    table, names = Tsv((*SPAN_COLUMNS, "event_label"), {}), Tsv(["filename"], {})
    rows = [table.head()]
    for name, events in reference.items():
        rows += table.body(name, events, Timeline()) if events else names.body(name, [Event(0, 0, "")], Timeline())
    write_text(path, "".join(rows))


def title(run: Run) -> str:
    return f"{run.egs.name}, {run.acoustic}: the {run.evaluated} set{CAVEATS.get(run.evaluated, '')}"


def show(run: Run) -> None:
    print(title(run), (run.folder / "score/score.txt").read_text(encoding="utf-8"), sep="\n\n")
    log.info("See and hear the errors in %s", run.folder / "score/score.html")


if __name__ == "__main__":
    run_stage(SCORE, score, show)
