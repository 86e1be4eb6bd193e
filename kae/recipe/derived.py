"""The sets that are made from `train`: one to tune on, one without its sources, and mixed soundtracks."""

from collections.abc import Callable, Container
from functools import cache
from pathlib import Path

from kae.augment import Clip, hold_out
from kae.errors import KaeError, unknown_name
from kae.recipe.conf import Conf, Mixing
from kae.recipe.sets import DataSet
from kae.recipe.soundtracks import mix_set


def derived_sets(conf: Conf, train: DataSet, audio: Path) -> dict[str, Callable[[], DataSet]]:
    """How to make each. `fit` is `train` without the sources of `dev`. Soundtracks are written under `audio`."""
    rate, backgrounds = conf.features.rate, conf.sounds.backgrounds
    kept, held = hold_out(train.data.utterances, conf.development.share, conf.development.seed)
    held_sources = {utterance.speaker for utterance in held}
    undivided = set(backgrounds) - {utterance.label for utterance in held}  # the development set needs these too

    @cache
    def clips() -> list[Clip]:
        return list(train.clips(rate))

    def mixed(name: str, mixing: Mixing, wanted: Callable[[Clip], bool]) -> DataSet:
        return mix_set(list(filter(wanted, clips())), backgrounds, rate, mixing, audio / name)

    makers: dict[str, Callable[[], DataSet]] = {}
    if any(utterance.label not in backgrounds for utterance in held):
        makers = {"fit": lambda: train.only(kept), "dev": lambda: train.only(held)}
        if conf.development.minutes:
            makers["dev"] = lambda: mixed(
                "dev", conf.development, lambda clip: clip.source in held_sources or clip.label in undivided
            )
        if conf.augmentation.minutes:
            makers["fit_mixed"] = lambda: mixed("fit_mixed", conf.augmentation, lambda c: c.source not in held_sources)
    if conf.augmentation.minutes:
        makers["train_mixed"] = lambda: mixed("train_mixed", conf.augmentation, lambda clip: True)
    return makers


def learnt_from(name: str, sets: Container[str]) -> str:
    """For `train` or `fit`: its mixed soundtracks, if there are any."""
    return f"{name}_mixed" if f"{name}_mixed" in sets else name


def check_names(conf: Conf, train: DataSet, where: Path | str) -> None:
    """Stop at a misspelt sound now, and not after the training."""
    if min(conf.min_durations.values(), default=0) < 0:
        raise KaeError(f"{where}: min_durations: a duration cannot be negative")
    labels = {utterance.label for utterance in train.data.utterances}
    named = {"gmm.sounds": list(conf.gmm.sounds), "min_durations": list(conf.min_durations)}
    named |= {f"groups.{group}": members for group, members in conf.groups.items()}
    for section in ("development", "augmentation"):
        named |= {f"{section}.scenes.{name}": list(s) for name, s in (getattr(conf, section).scenes or {}).items()}
    if conf.sounds != type(conf.sounds)():
        named["sounds.backgrounds"] = conf.sounds.backgrounds
    for setting, names in named.items():
        for name in sorted(set(names) - labels):
            raise KaeError(f"{where}: {setting}: {unknown_name('sound', name, labels)}")
