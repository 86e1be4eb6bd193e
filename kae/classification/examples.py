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


@dataclass(frozen=True, eq=False)
class ClipFeatures:
    features: FeatureSet
    frames: Floats  # [clip, frame, feature]
    embeddings: Floats  # [clip, column]; without an encoder, it has no columns

    @classmethod
    def of(cls, samples: Floats, features: FeatureSet, encoder: Encoder | None) -> Self:
        embedding = _mean_embedding(samples, encoder) if encoder else np.zeros(0, np.float32)
        return cls(features, clip_frames(samples, features)[None], embedding[None])

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        frames, embeddings = np.concatenate([p.frames for p in parts]), np.concatenate([p.embeddings for p in parts])
        return cls(parts[0].features, frames, embeddings)

    def __getitem__(self, clips: Bools | Ints) -> Self:
        return type(self)(self.features, self.frames[clips], self.embeddings[clips])


def pieces(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """Cut long audio into pieces of 10 s, the last of 5 to 15 s, and leave out those of digital silence."""
    return filterfalse(is_silent, tape.pieces(blocks, PIECE, PIECE // 2))


def _mean_embedding(samples: Floats, encoder: Encoder) -> Floats:
    """The louder rows count for more."""
    encoding = encoder.encode(samples)
    return as_float32(np.average(encoding.embeddings, 0, encoder.row_powers(encoding.features) ** 0.25 + 1e-12))
