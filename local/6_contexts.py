"""Stage 6: learn contexts from what the held-out detector finds, put them into the model, and score every engine."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from kae.augment import hold_out, mix_soundtrack
from kae.contexts.evaluation import compare
from kae.contexts.examples import Heard, check_labels, hear
from kae.contexts.training import train_contexts
from kae.detection.detector import Detector
from kae.files import remove, replacing, write_text
from kae.labels import write_labels
from kae.model import load_model, save_model
from kae.progress import progress
from kae.recipe.run import Run
from kae.recipe.sets import DataSet
from kae.recipe.soundtracks import LONGEST_MINUTES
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
    heard = [*hear_set(heldout, dev, "dev").values(), *hear_further_soundtracks(run, heldout)]
    training = train_contexts(heldout.model, heard, run.conf.contexts)
    model = replace(load_model(run.folder / "model"), contexts=training.model.store())
    save_model(model, run.folder / "model")
    yield run.folder / "model"

    test = DataSet.read(run.data(run.evaluated))
    with replacing(folder) as draft:
        text = training.text()
        if run.evaluated == "test" and test.contexts:
            detector = Detector(model)
            comparison, found = compare(detector, hear_set(detector, test, "test"))
            write_labels(draft / "contexts.tsv", test.by_path(found))
            write_text(draft / "score.json", to_json(comparison))
            text += f"\nThe test set\n\n{comparison.text()}"
        write_text(draft / "score.txt", text)
    yield folder


def hear_set(detector: Detector, data_set: DataSet, name: str) -> dict[str, Heard]:
    events, contexts, heard = data_set.events(), data_set.contexts or {}, {}
    with progress(f"listening to {name}", len(events), "file") as advance:
        for key, path in data_set.data.recordings.items():
            heard[key] = hear(detector, str(path), None, contexts.get(key, []), events[key])
            advance(1)
    return heard


def hear_further_soundtracks(run: Run, detector: Detector) -> Iterator[Heard]:
    """More like the development set's, from the same held-out sources, and some with no effects at all.

    Each is mixed from one half of the sources, so that cross-validation does not reward an engine for knowing them.
    """
    further, dev, backgrounds = run.conf.context_mixing, run.conf.development, run.conf.sounds.backgrounds
    if not dev.scenes or not further.minutes + further.quiet_minutes:
        return
    train, rate = DataSet.read(run.data("train")), detector.scorer.rate
    fitted = {utterance.speaker for utterance in DataSet.read(run.data("fit")).data.utterances}
    clips = list(train.only([u for u in train.data.utterances if u.speaker not in fitted]).clips(rate))
    settings, halves = replace(dev.mix, speed=further.speed), hold_out(clips, 0.5, dev.seed + 1)
    for quiet, minutes in ((False, further.minutes), (True, further.quiet_minutes)):
        count = 2 * math.ceil(minutes / LONGEST_MINUTES / 2)
        for index in range(count):
            chosen = [clip for clip in halves[index % 2] if clip.label in backgrounds or not quiet]
            rng = np.random.default_rng([dev.seed, quiet, index])
            mixed = mix_soundtrack(chosen, backgrounds, rate, 60 * minutes / count, rng, settings, dev.scenes)
            yield replace(hear(detector, mixed.samples, rate, mixed.contexts, mixed.events), sources=index % 2)


def show(run: Run) -> None:
    if (path := run.folder / "contexts/score.txt").is_file():
        print(path.read_text(encoding="utf-8"))


if __name__ == "__main__":
    run_stage(CONTEXTS, infer, show)
