"""Clips in the form that the classifiers take."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from kae.arrays import Bools, Floats, Ints, as_float32
from kae.classification.features import RATE, FeatureSet, clip_frames, is_silent

if TYPE_CHECKING:
    from kae.net.scorer import NetScorer

PIECE = 10 * RATE


@dataclass(frozen=True, eq=False)
class Examples:
    features: FeatureSet
    frames: Floats  # [clip, frame, feature]
    inner: Floats  # [clip, feature], from the network; without one, it has no columns

    @classmethod
    def of(cls, samples: Floats, features: FeatureSet, network: "NetScorer | None") -> Self:
        inner = _pooled_inner_features(samples, network) if network else np.zeros(0, np.float32)
        return cls(features, clip_frames(samples, features)[None], inner[None])

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        frames, inner = np.concatenate([p.frames for p in parts]), np.concatenate([p.inner for p in parts])
        return cls(parts[0].features, frames, inner)

    def __getitem__(self, clips: Bools | Ints) -> Self:
        return type(self)(self.features, self.frames[clips], self.inner[clips])


def pieces(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """Cut long audio into pieces of 10 s, the last of 5 to 15 s, and leave out those of digital silence."""
    held = np.zeros(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block], dtype=np.float32)
        while len(held) >= 1.5 * PIECE:
            piece, held = held[:PIECE], held[PIECE:]
            if not is_silent(piece):
                yield piece
    if not is_silent(held):
        yield held


def _pooled_inner_features(samples: Floats, network: "NetScorer") -> Floats:
    from kae.net.frontend import row_powers

    powers = network.features(samples)
    inner = np.sqrt(network.outputs(powers, "inner")[0])
    return as_float32(np.average(inner, 0, row_powers(powers) ** 0.25 + 1e-12))
