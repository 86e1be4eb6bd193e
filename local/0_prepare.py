"""Stage 0: run the recipe's own preparation, hold out a development set, mix soundtracks, and validate it all."""

import logging
import runpy
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from kae.files import digest, remove, replacing, write_text
from kae.recipe.derived import check_names, derived_sets
from kae.recipe.run import CHOSEN, Run
from kae.recipe.sets import DataSet
from kae.recipe.stage import PREPARE, run_stage

log = logging.getLogger("kae")


def prepare(run: Run, scratch: Path) -> Iterator[Path]:
    remove(run.work / CHOSEN)  # the preparation chooses anew, or no longer chooses
    given: dict[str, DataSet] = runpy.run_path(str(run.egs / "prepare.py"))["prepare"](run.with_choices())
    conf = run.with_choices().conf
    check_names(conf, given["train"], run.egs / "conf")
    makers = {name: partial(given.__getitem__, name) for name in given} | derived_sets(
        conf, given["train"], run.work / "audio"
    )
    for name, make in makers.items():
        done = scratch / digest(name, conf.sounds, conf.development, conf.augmentation, conf.features.framing)
        if not done.exists():
            with replacing(run.data(name)) as draft:
                replace(make(), backgrounds=conf.sounds.backgrounds).write(draft)
            describe(name, DataSet.read(run.data(name), check_audio=True))
            write_text(done, "")
        yield from (run.data(name), run.work / "audio" / name)
    for folder in run.data("train").parent.glob("[!.]*"):
        if folder.name not in makers and folder.name in ("dev", "fit", "fit_mixed", "train_mixed", "test"):
            remove(folder)


def describe(name: str, data_set: DataSet) -> None:
    data = data_set.data
    minutes = sum(utterance.end - utterance.start for utterance in data.utterances) / 60
    sounds = Counter(utterance.label for utterance in data.utterances)
    log.info("  %s: %d recordings, %d sounds, %.1f labelled minutes", name, len(data.recordings), len(sounds), minutes)


if __name__ == "__main__":
    run_stage(PREPARE, prepare)
