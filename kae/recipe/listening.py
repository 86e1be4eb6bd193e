"""What a detector hears in data sets and in freshly mixed soundtracks, one job for each recording."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from kae.augment import Clip, hold_out, mix_soundtrack
from kae.contexts.examples import Heard, hear
from kae.detection.detector import Detector
from kae.events import Event
from kae.jobs import Runner
from kae.recipe.conf import Conf
from kae.recipe.run import Run
from kae.recipe.sets import DataSet
from kae.recipe.soundtracks import LONGEST_MINUTES


class _Mix(NamedTuple):
    clips: Sequence[Clip]
    seconds: float
    seed: Sequence[int]
    half: int


def hear_set(detector: Detector, data_set: DataSet, runner: Runner, name: str) -> dict[str, Heard]:
    events, contexts, recordings = data_set.events(), data_set.contexts or {}, data_set.data.recordings
    tasks = [(str(path), contexts.get(key, []), events[key]) for key, path in recordings.items()]
    return dict(zip(recordings, runner.map(partial(_hear_file, detector), tasks, f"listening to {name}"), strict=True))


def _hear_file(detector: Detector, task: tuple[str, Sequence[Event], Sequence[Event]]) -> Heard:
    path, contexts, events = task
    return hear(detector, path, None, contexts, events)


def hear_further_soundtracks(detector: Detector, run: Run) -> list[Heard]:
    """More like the development set's, from the same held-out sources, and some with no effects at all.

    Each is mixed from one half of the sources, so that cross-validation does not reward an engine for knowing them.
    """
    further, dev, backgrounds = run.conf.context_mixing, run.conf.development, run.conf.sounds.backgrounds
    if not dev.scenes or not further.minutes + further.quiet_minutes:
        return []
    train = DataSet.read(run.data("train"))
    fitted = {utterance.speaker for utterance in DataSet.read(run.data("fit")).data.utterances}
    clips = list(train.only([u for u in train.data.utterances if u.speaker not in fitted]).clips(detector.rate))
    halves, mixes = hold_out(clips, 0.5, dev.seed + 1), []
    for quiet, minutes in ((False, further.minutes), (True, further.quiet_minutes)):
        count = 2 * math.ceil(minutes / LONGEST_MINUTES / 2)
        for index in range(count):
            chosen = [clip for clip in halves[index % 2] if clip.label in backgrounds or not quiet]
            mixes.append(_Mix(chosen, 60 * minutes / count, [dev.seed, quiet, index], index % 2))
    return run.runner.map(partial(_mix_and_hear, detector, run.conf), mixes, "listening to further soundtracks")


def _mix_and_hear(detector: Detector, conf: Conf, mix: _Mix) -> Heard:
    dev, rate, rng = conf.development, detector.rate, np.random.default_rng(mix.seed)
    settings = replace(dev.mix, speed=conf.context_mixing.speed)
    mixed = mix_soundtrack(mix.clips, conf.sounds.backgrounds, rate, mix.seconds, rng, settings, dev.scenes)
    return replace(hear(detector, mixed.samples, rate, mixed.contexts, mixed.events), sources=mix.half)
