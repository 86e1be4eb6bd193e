"""Stage 5: score the decoded events and the posteriors, as text, JSON and a page.

Leaves them in `ACOUSTIC/score`, with the reference and regions that were used.
"""

from collections.abc import Iterator
from pathlib import Path

from kae.corpus.kaldi import TIME_COLUMNS
from kae.events import Event, Timeline
from kae.files import remove, write_text
from kae.labels import SPAN_COLUMNS, Labels, Style, match_recordings, read_labels, write_labels
from kae.labels.kaldi import read_reference
from kae.labels.spreadsheets import Tsv
from kae.messages import log
from kae.model import load_model
from kae.recipe.posteriors import PosteriorFiles
from kae.recipe.run import Run
from kae.recipe.stage import Inputs, run_stage
from kae.report import write_scores

CAVEATS = {"dev": ", on which the decoding was tuned", "train": ", which the model has heard"}


def inputs(run: Run) -> Inputs:
    return Inputs()


def score(run: Run, scratch: Path) -> Iterator[Path]:
    given, folder = read_reference(run.data(run.evaluated)), run.folder / "score"
    write_reference(folder / "reference.tsv", given)
    reference, regions = read_labels(folder / "reference.tsv"), given.regions
    remove(folder / "regions.tsv")
    if regions is not None:
        write_labels(folder / "regions.tsv", regions, columns=SPAN_COLUMNS)
    detected: Labels = {name: [] for name in reference} | dict(read_labels(run.decoded(run.evaluated) / "events.tsv"))
    audio = {name: Path(name) for name in reference}
    model = load_model(run.folder / "model")
    step, band = min(0.01, model.hop_seconds), model.scorer.rate / 2
    tables = PosteriorFiles(run.decoded(run.evaluated)).read()
    paths = match_recordings(tables, given)
    posteriors = {paths.get(key, key): table for key, table in tables.items()}
    sides = reference, detected, audio, regions
    write_scores(folder, *sides, title=title(run), step=step, band=band, posteriors=posteriors, force=True)
    yield folder


def write_reference(path: Path, reference: Labels) -> None:
    """A recording without events gets a row with only its name, since it counts in the intervals."""
    table, names = Tsv(Style(TIME_COLUMNS)), Tsv(Style(["filename"]))
    rows = [table.head()]
    for name, events in reference.items():
        rows += table.body(name, events, Timeline()) if events else names.body(name, [Event(0, 0, "")], Timeline())
    write_text(path, "".join(rows))


def title(run: Run) -> str:
    return f"{run.egs.name}, {run.acoustic}: the {run.evaluated} set{CAVEATS.get(run.evaluated, '')}"


def show(run: Run) -> None:
    print(title(run), (run.folder / "score/score.txt").read_text(encoding="utf-8"), sep="\n\n")
    if not run.conf.output.median_filter:
        log.info("The posteriors are not smoothed, which lowers PSDS; see median_filter in docs/research.md")
    log.info("See and hear the errors in %s", run.folder / "score/score.html")


if __name__ == "__main__":
    run_stage(5, "score", [0, 1, 2, 3, 4], inputs, score, show)
