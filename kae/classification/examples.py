"""Clips in the form that the classifiers take."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import filterfalse
from typing import Self

import numpy as np

from kae.arrays import Bools, Floats, Ints, as_float32
from kae.audio import tape
from kae.classification.features import RATE, FeatureSet, clip_frames, is_silent
from kae.encoders import Encoder

PIECE = 10 * RATE
ROWS = 24


@dataclass(frozen=True, eq=False)
class ClipFeatures:
    features: FeatureSet
    frames: Floats  # [clip, frame, feature]
    embeddings: Floats  # [clip, column]; without an encoder, it has no columns
    rows: Floats  # [clip, row, column]: some of the embeddings that those are the mean of

    @classmethod
    def of(cls, samples: Floats, features: FeatureSet, encoder: Encoder | None) -> Self:
        mean, rows = _embeddings(samples, encoder) if encoder else (np.zeros(0, np.float32), np.zeros((0, 0)))
        return cls(features, clip_frames(samples, features)[None], mean[None], rows[None])

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        arrays = zip(*((part.frames, part.embeddings, part.rows) for part in parts), strict=True)
        return cls(parts[0].features, *map(np.concatenate, arrays))

    def __getitem__(self, clips: Bools | Ints) -> Self:
        return type(self)(self.features, self.frames[clips], self.embeddings[clips], self.rows[clips])


def pieces(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """Cut long audio into pieces of 10 s, the last of 5 to 15 s, and leave out those of digital silence."""
    return filterfalse(is_silent, tape.pieces(blocks, PIECE, PIECE // 2))


def _embeddings(samples: Floats, encoder: Encoder) -> tuple[Floats, Floats]:
    """The mean, in which the louder rows count for more, and rows that are spread evenly over the clip's amplitude."""
    encoding = encoder.encode(samples)
    powers = encoder.row_powers(encoding.features)
    amplitude = np.cumsum(np.sqrt(powers) + 1e-12)
    rows = amplitude.searchsorted((np.arange(ROWS) + 0.5) / ROWS * amplitude[-1])
    return as_float32(np.average(encoding.embeddings, 0, powers**0.25 + 1e-12)), encoding.embeddings[rows]
