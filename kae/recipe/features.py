"""The features of whole recordings, and their scores, computed a window at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kae.arrays import Floats
from kae.audio import AudioStream
from kae.detection.windows import Windows, map_windows
from kae.features.front_end import ClassicFrontEnd
from kae.model import Scorer
from kae.net import frontend
from kae.recipe.conf import Conf


class Grid(NamedTuple):
    rate: int
    hop: int
    context: tuple[int, int]
    period: int = 1


@dataclass(frozen=True)
class Extractor:
    compute: Callable[[Floats], Floats]
    grid: Grid

    @classmethod
    def of(cls, conf: Conf, acoustic: str) -> "Extractor":
        if acoustic == "net":
            spectra = frontend.ClassicFrontEnd(conf.net.rate)
            return cls(spectra.powers, Grid(conf.net.rate, spectra.hop, (frontend.MEMORY, frontend.MEMORY)))
        framing = conf.features.framing
        if acoustic == "mlp":
            pooled = conf.pooled_features
            return cls(pooled.extract, Grid(framing.rate, framing.hop, pooled.context, pooled.period))
        classic = ClassicFrontEnd(conf.features.rate, conf.features.frame, conf.features.hop)
        return cls(classic.extract, Grid(framing.rate, framing.hop, classic.context))

    def __call__(self, audio: AudioStream) -> Floats:
        return np.concatenate(list(map_windows(self.compute, Windows(self.grid, live=False).over(audio))))


def score_blocks(scorer: Scorer, features: Floats) -> Iterator[Floats]:
    frames = Grid(round(scorer.rate / scorer.hop) or 1, 1, scorer.context)
    return map_windows(scorer.scores, Windows(frames, live=False).over([features]))
