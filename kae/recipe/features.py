"""The features of whole recordings, and their scores, computed a window at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from kae.arrays import Floats
from kae.audio import AudioStream
from kae.detection.windows import Windows, map_windows
from kae.features.front_end import FrontEnd
from kae.model import Scorer
from kae.net import frontend
from kae.recipe.conf import Conf
from kae.training.guard import shipped_speech_detector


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
            spectra = frontend.FrontEnd(conf.net.rate)
            return cls(spectra.powers, Grid(conf.net.rate, spectra.hop, (frontend.MEMORY, frontend.MEMORY)))
        classic = FrontEnd(conf.features.rate, conf.features.frame, conf.features.hop)
        compute = classic.extract if acoustic == "gmm" else conf.pooled_features.extract
        if acoustic == "mlp" and conf.mlp.reject_speech:
            speech = shipped_speech_detector(classic.framing)
            grid = Grid(classic.rate, classic.framing.hop, speech.context, speech.period)
            return cls(partial(speech.beside, compute), grid)
        return cls(compute, Grid(classic.rate, classic.framing.hop, classic.context))

    def __call__(self, audio: AudioStream) -> Floats:
        return np.concatenate(list(map_windows(self.compute, Windows(self.grid, live=False).over(audio))))


def score_blocks(scorer: Scorer, features: Floats) -> Iterator[Floats]:
    frames = Grid(round(scorer.rate / scorer.hop) or 1, 1, scorer.context)
    return map_windows(scorer.scores, Windows(frames, live=False).over([features]))
