"""The real clips that the corpus's `wild` lists, and measures of what is said of clips."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kae.arrays import Bools
from sounds.clips import read_rows

JUDGED = ("alarm", "baby_cry", "bird", "engine", "glass", "gun_shot", "laughter", "siren", "water")
FOLDS, DEALS = 5, 10


class RealClip(NamedTuple):
    path: Path
    present: frozenset[str]
    absent: frozenset[str]

    def judges(self, sound: str) -> bool:
        return sound in self.present | self.absent

    def lacks_all(self, sounds: Collection[str]) -> bool:
        return self.absent.issuperset(sounds)


def real_clips(corpus: Path, folder: Path) -> list[RealClip]:
    """`folder` is the one into which they were gathered."""
    return [
        RealClip(folder / f"{row['clip']}.flac", *(frozenset(row[side].split()) for side in ("present", "absent")))
        for row in read_rows(corpus / "wild/dev.tsv")
    ]


def precision_recall_f1(said: Bools, present: Bools) -> tuple[float, float, float]:
    hits, claims, truths = (int(np.count_nonzero(each)) for each in (np.logical_and(said, present), said, present))
    return hits / max(1, claims), hits / max(1, truths), 2 * hits / max(1, claims + truths)


def cross_validated(answer: Callable[[Bools], Bools], clips: int) -> Bools:
    """As [deal, clip]: what is said of each clip by a choice that was made without its fold.

    `answer` chooses on the clips that it is given, and says of all whether they hold the sound.
    """
    said = np.zeros((DEALS, clips), bool)
    for deal, own in enumerate(said):
        folds = np.random.default_rng(deal).permutation(clips) % FOLDS
        for held in (folds == fold for fold in range(FOLDS)):
            own[held] = answer(~held)[held]
    return said
