"""Stage 0: run the recipe's own preparation, hold out a development set, mix soundtracks, and validate it all.

Leaves a Kaldi directory `data/SET` for each set, and the audio that it had to make in `audio/SET`.
"""

import runpy
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from kae.corpus import DataSet
from kae.corpus.kaldi import read_data_set, write_data_set
from kae.files import remove, replacing
from kae.jobs.scratch import once
from kae.messages import log
from kae.recipe.run import CHOSEN, Run
from kae.recipe.stage import Inputs, content_digest, run_stage
from kae.training.sets import check_names, derived_sets


def inputs(run: Run) -> Inputs:
    framing = ["given.features.rate", "given.features.frame", "given.features.hop"]
    return Inputs(
        settings=["corpus", "preparation", "given.sounds", "given.development", "given.augmentation", *framing],
        files=[run.corpus] if run.corpus else [],
        code=["corpus", "augment", "training/choices.py", "training/sets.py"],
    )


def prepare(run: Run, scratch: Path) -> Iterator[Path]:
    remove(run.work / CHOSEN)  # the preparation chooses anew, or no longer chooses
    given: dict[str, DataSet] = runpy.run_path(str(run.egs / "prepare.py"))["prepare"](run)
    given = {name: replace(data, backgrounds=run.conf.sounds.backgrounds) for name, data in given.items()}
    check_names(run.conf, given["train"], run.egs / "conf")

    makers: dict[str, Callable[[], DataSet]] = {name: partial(given.__getitem__, name) for name in given}
    makers |= derived_sets(run.conf, given["train"], run.work / "audio", run.jobs)
    for name, make in makers.items():
        once(scratch / name, partial(write_and_check, make, run.data(name)))
        yield from (run.data(name), run.work / "audio" / name)
    for name in {"dev", "fit", "fit_mixed", "train_mixed", "test"} - makers.keys():
        remove(run.data(name))
    yield run.work / CHOSEN


def fingerprint(run: Run) -> str:
    return content_digest(run.work / name for name in ("data", "audio", CHOSEN))


def write_and_check(make: Callable[[], DataSet], folder: Path, mark: Path) -> None:
    with replacing(folder) as draft:
        write_data_set(make(), draft)
    data = read_data_set(folder, check_audio=True)
    minutes = sum(example.event.duration for example in data.examples) / 60
    counts = len(data.recordings), len(data.labels)
    log.info("  %s: %d recordings, %d sounds, %.1f labelled minutes", folder.name, *counts, minutes)


if __name__ == "__main__":
    run_stage(0, "prepare data", [], inputs, prepare, fingerprint=fingerprint)
