"""Data sets of soundtracks mixed from clips."""

import math
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from kae.audio import write_audio
from kae.augment import Clip, mix_soundtrack
from kae.progress import progress
from kae.recipe.conf import Mixing
from kae.recipe.sets import DataSet, labelled

LONGEST_MINUTES = 10


def mix_set(clips: Sequence[Clip], backgrounds: Collection[str], rate: int, mixing: Mixing, folder: Path) -> DataSet:
    """Write the audio into `folder`, named after it, and give its labels."""
    count = math.ceil(mixing.minutes / LONGEST_MINUTES)
    recordings, effects, beds, contexts = {}, {}, {}, {}
    with progress(f"mixing {folder.name}", count, "soundtrack") as advance:
        for index in range(count):
            rng = np.random.default_rng([mixing.seed, index, *folder.name.encode()])
            mixed = mix_soundtrack(
                clips, backgrounds, rate, 60 * mixing.minutes / count, rng, mixing.mix, mixing.scenes
            )
            key = f"{folder.name}{index:03d}"
            recordings[key] = folder / f"{key}.wav"
            write_audio(recordings[key], mixed.samples, rate)
            effects[key], beds[key], contexts[key] = mixed.events, mixed.backgrounds, mixed.contexts
            advance(1)
    return labelled(recordings, effects, beds, contexts if mixing.scenes else None)
