"""The sets that a training makes of its data: one to tune on, one without its sources, and mixed soundtracks."""

import math
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from kae.audio import AudioOptions, read_audio, write_audio
from kae.audio.ids import make_ids
from kae.augment import mix_soundtrack
from kae.augment.synthesis import Studio, backgrounds
from kae.augment.synthesis.voice import babble
from kae.corpus import Clip, DataSet, LabelledRecording
from kae.corpus.splits import hold_out
from kae.errors import check_known
from kae.jobs import Runner
from kae.training.conf import Conf, Mixing, Sounds

LONGEST_MINUTES = 10  # of a soundtrack
# How many clips of each stand in for a missing background, and the sound that each would be taken for.
STAND_INS = (
    (babble, 24, "speech"),
    (backgrounds.steady, 16, None),
    (backgrounds.weather, 6, None),
    (backgrounds.band, 4, "music"),
)


def with_ids(data: DataSet) -> DataSet:
    """Rename the recordings and their sources, such that the names can be keys and file names."""
    sources: dict[str, str] = {}
    renamed = [
        replace(each, name=key, source=sources.setdefault(each.source, key))
        for key, each in zip(make_ids(each.name for each in data.recordings), data.recordings, strict=True)
    ]
    return replace(data, recordings=renamed)


def training_set(data: DataSet, rate: int, audio: Path) -> DataSet:
    """Unlabelled time becomes a background. Audio that has to be made is written into the folder `audio`."""
    recordings = []
    for each in with_ids(data.filled).recordings:
        if not isinstance(each.audio, Path) or data.options != AudioOptions():
            write_audio(copy := audio / f"{each.name}.wav", read_audio(each.audio, rate, options=data.options), rate)
            each = replace(each, audio=copy)
        recordings.append(each)
    if not data.has_background:
        recordings += _stand_ins(data, rate, audio)
    return DataSet(recordings, data.filled.backgrounds)


def _stand_ins(data: DataSet, rate: int, audio: Path) -> Iterator[LabelledRecording]:
    studio, taken = Studio(rate, np.random.default_rng(0)), {label.casefold() for label in data.effects}
    for synthesise, count, sound in STAND_INS:
        for index in range(0 if sound in taken else count):
            samples, key = synthesise(studio), f"~{synthesise.__name__}{index:02d}"  # no id of a file has a tilde
            write_audio(audio / f"{key}.wav", 0.5 * samples / np.abs(samples).max(), rate)
            yield LabelledRecording.clip(key, audio / f"{key}.wav", data.rest, key, len(samples) / rate)


def derived_sets(conf: Conf, train: DataSet, audio: Path, threads: int = 1) -> dict[str, Callable[[], DataSet]]:
    """How to make each. `fit` is `train` without the sources of `dev`. Soundtracks are written under `audio`."""
    rate = conf.features.rate
    kept, held = hold_out(train.examples, conf.development.share, conf.development.seed)
    held_sources = {example.source for example in held}
    undivided = set(train.backgrounds) - {example.label for example in held}  # the development set needs these too

    @cache
    def clips() -> list[Clip]:
        return list(train.clips(rate))

    def mixed(name: str, mixing: Mixing, wanted: Callable[[Clip], bool]) -> DataSet:
        return mix_set(list(filter(wanted, clips())), train.backgrounds, rate, mixing, audio / name, threads)

    makers: dict[str, Callable[[], DataSet]] = {}
    if any(train.is_effect(example.event) for example in held):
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


def mix_set(
    clips: Sequence[Clip], backgrounds: Sequence[str], rate: int, mixing: Mixing, folder: Path, threads: int = 1
) -> DataSet:
    """Write the audio into `folder`, named after it."""
    count = math.ceil(mixing.minutes / LONGEST_MINUTES)

    def mix(index: int) -> LabelledRecording:
        rng = np.random.default_rng([mixing.seed, index, *folder.name.encode()])
        mixed = mix_soundtrack(clips, backgrounds, rate, 60 * mixing.minutes / count, rng, mixing.mix, mixing.scenes)
        write_audio(path := folder / f"{folder.name}{index:03d}.wav", mixed.samples, rate)
        return LabelledRecording.soundtrack(path.stem, path, mixed.events, mixed.backgrounds, mixed.contexts)

    return DataSet(Runner(jobs=threads).map(mix, range(count), f"mixing {folder.name}"), backgrounds)


def learnt_from(name: str, sets: Container[str]) -> str:
    """For `train` or `fit`: its mixed soundtracks, if there are any."""
    return f"{name}_mixed" if f"{name}_mixed" in sets else name


def check_names(conf: Conf, train: DataSet, where: Path | str) -> None:
    """Stop at a misspelt sound now, and not after the training."""
    named = {"gmm.sounds": list(conf.gmm.sounds), "min_durations": list(conf.min_durations)}
    named |= {f"groups.{group}": members for group, members in conf.groups.items()}
    named |= {f"lanes.{lane}": members for lane, members in conf.lanes.items()}
    for section in ("development", "augmentation"):
        named |= {f"{section}.scenes.{name}": list(s) for name, s in (getattr(conf, section).scenes or {}).items()}
    if conf.sounds != Sounds():
        named["sounds.backgrounds"] = conf.sounds.backgrounds
    for setting, names in named.items():
        check_known(f"{where}: {setting}", "sound", names, train.labels)
