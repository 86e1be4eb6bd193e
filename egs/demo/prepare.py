"""Synthesises the demo's clips, and test soundtracks from other draws of the same synthesisers."""

from collections.abc import Iterator

import numpy as np

from kae.audio import write_audio
from kae.augment import Clip
from kae.augment.synthesis import SYNTHESISERS, Studio
from kae.jobs import Runner
from kae.recipe.run import Run
from kae.recipe.sets import DataSet, from_clips
from kae.training.sets import mix_set

SOUNDS = {
    "applause": "claps",
    "cheer": "crowd",
    "car_crash": "crash",
    "car_racing": "engine",
    "siren": "siren",
    "music": "band",
    "noise": "weather",
}
CLIPS_PER_SOUND = 24


def prepare(run: Run) -> dict[str, DataSet]:
    train, test = Runner(jobs=run.jobs).map(lambda make: make(run), [training_clips, test_soundtracks], "synthesising")
    return {"train": train, "test": test}


def training_clips(run: Run) -> DataSet:
    rate, files = run.conf.features.rate, []
    for clip in synthesise(rate, seed=1):
        files.append((run.work / "audio/train" / clip.label / f"{clip.name}.wav", clip.label, clip.source))
        write_audio(files[-1][0], clip.samples, rate)
    return from_clips(files)


def test_soundtracks(run: Run) -> DataSet:
    conf, rate = run.conf, run.conf.features.rate
    clips = list(synthesise(rate, seed=2))
    return mix_set(clips, conf.sounds.backgrounds, rate, conf.development, run.work / "audio/test", run.jobs)


def synthesise(rate: int, seed: int) -> Iterator[Clip]:
    studio = Studio(rate, np.random.default_rng(seed))
    for label, synthesiser in SOUNDS.items():
        for index in range(CLIPS_PER_SOUND):
            samples, name = SYNTHESISERS[synthesiser](studio), f"{label}{index:02d}"
            yield Clip(0.5 * samples / np.abs(samples).max(), label, name, name)
