"""Stage 0: run the recipe's own preparation, hold out a development set, mix soundtracks, and validate it all."""

import logging
import runpy
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from kae.augment import Clip, hold_out
from kae.errors import KaeError, unknown_name
from kae.files import remove, replacing, write_text
from kae.recipe.conf import Mixing
from kae.recipe.run import Run
from kae.recipe.sets import DataSet
from kae.recipe.soundtracks import mix_set
from kae.recipe.stage import PREPARE, run_stage

log = logging.getLogger("kae")


def prepare(run: Run, scratch: Path) -> Iterator[Path]:
    given: dict[str, DataSet] = runpy.run_path(str(run.egs / "prepare.py"))["prepare"](run)
    makers = {name: partial(given.__getitem__, name) for name in given} | derived_sets(run, given["train"])
    for name, make in makers.items():
        if not (scratch / name).exists():
            with replacing(run.data(name)) as draft:
                make().write(draft)
            describe(name, DataSet.read(run.data(name), check_audio=True))
            write_text(scratch / name, "")
        yield from (run.data(name), run.work / "audio" / name)
    for folder in run.data("train").parent.glob("[!.]*"):
        if folder.name not in makers and folder.name in ("dev", "fit", "fit_mixed", "train_mixed", "test"):
            remove(folder)


def derived_sets(run: Run, train: DataSet) -> dict[str, Callable[[], DataSet]]:
    """`fit` is `train` without the sources of `dev`."""
    conf, rate = run.conf, run.conf.features.rate
    check_names(run, {utterance.label for utterance in train.data.utterances})
    kept, held = hold_out(train.data.utterances, conf.development.share, conf.development.seed)
    held_sources = {utterance.speaker for utterance in held}

    @cache
    def clips() -> list[Clip]:
        return list(train.clips(rate))

    def mixed(name: str, mixing: Mixing, wanted: Callable[[str], bool]) -> DataSet:
        chosen = [clip for clip in clips() if wanted(clip.source)]
        return mix_set(chosen, conf.sounds.backgrounds, rate, mixing, run.work / "audio" / name)

    makers: dict[str, Callable[[], DataSet]] = {}
    if any(utterance.label not in conf.sounds.backgrounds for utterance in held):
        makers = {"fit": lambda: train.only(kept), "dev": lambda: train.only(held)}
        if conf.development.minutes:
            makers["dev"] = lambda: mixed("dev", conf.development, lambda source: source in held_sources)
        if conf.augmentation.minutes:
            makers["fit_mixed"] = lambda: mixed("fit_mixed", conf.augmentation, lambda s: s not in held_sources)
    if conf.augmentation.minutes:
        makers["train_mixed"] = lambda: mixed("train_mixed", conf.augmentation, lambda source: True)
    return makers


def check_names(run: Run, labels: set[str]) -> None:
    """Stop at a misspelt sound now, and not after the training."""
    conf = run.conf
    named = {"gmm.sounds": list(conf.gmm.sounds), "min_durations": list(conf.min_durations)}
    named |= {f"groups.{group}": members for group, members in conf.groups.items()}
    for section in ("development", "augmentation"):
        named |= {f"{section}.scenes.{name}": list(s) for name, s in (getattr(conf, section).scenes or {}).items()}
    if conf.sounds != type(conf.sounds)():
        named["sounds.backgrounds"] = conf.sounds.backgrounds
    for setting, names in named.items():
        for name in sorted(set(names) - labels):
            raise KaeError(f"{run.egs / 'conf'}: {setting}: {unknown_name('sound', name, labels)}")


def describe(name: str, data_set: DataSet) -> None:
    data = data_set.data
    minutes = sum(utterance.end - utterance.start for utterance in data.utterances) / 60
    sounds = Counter(utterance.label for utterance in data.utterances)
    log.info("  %s: %d recordings, %d sounds, %.1f labelled minutes", name, len(data.recordings), len(sounds), minutes)


if __name__ == "__main__":
    run_stage(PREPARE, prepare)
