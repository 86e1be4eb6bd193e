"""Stage 6: learn contexts from what the held-out detector finds, put them into the model, and score every engine."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from kae.contexts.evaluation import compare
from kae.contexts.examples import check_labels
from kae.contexts.training import train_contexts
from kae.detection.detector import Detector
from kae.files import remove, replacing, write_text
from kae.labels import write_labels
from kae.model import load_model, save_model
from kae.recipe.listening import hear_further_soundtracks, hear_set
from kae.recipe.run import Run
from kae.recipe.sets import DataSet
from kae.recipe.stage import CONTEXTS, run_stage
from kae.scoring import to_json

log = logging.getLogger("kae")


def infer(run: Run, scratch: Path) -> Iterator[Path]:
    folder = run.folder / "contexts"
    dev = DataSet.read(run.data("dev")) if run.has("dev") else None
    if dev is None or not dev.contexts:
        log.info("  There is nothing to do, since the development set has no labelled contexts.")
        remove(folder)
        return
    heldout = Detector(run.folder / "heldout")
    check_labels(heldout.model, run.conf.contexts, dev.contexts.values())
    heard = [*hear_set(heldout, dev, run.runner, "dev").values(), *hear_further_soundtracks(heldout, run)]
    training = train_contexts(heldout.model, heard, run.conf.contexts)
    model = replace(load_model(run.folder / "model"), contexts=training.model.store())
    save_model(model, run.folder / "model", force=True)
    yield run.folder / "model"

    test = DataSet.read(run.data(run.evaluated))
    with replacing(folder) as draft:
        text = training.text()
        if run.evaluated == "test" and test.contexts:
            detector = Detector(model)
            comparison, found = compare(detector, hear_set(detector, test, run.runner, "test"))
            write_labels(draft / "contexts.tsv", test.by_path(found))
            write_text(draft / "score.json", to_json(comparison))
            text += f"\nThe test set\n\n{comparison.text()}"
        write_text(draft / "score.txt", text)
    yield folder


def show(run: Run) -> None:
    if (path := run.folder / "contexts/score.txt").is_file():
        print(path.read_text(encoding="utf-8"))


if __name__ == "__main__":
    run_stage(CONTEXTS, infer, show)
