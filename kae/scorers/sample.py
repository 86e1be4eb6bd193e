"""What a scorer keeps of its training data."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from kae.arrays import Floats, Ints, Numbers

MANY_KINDS = 40


@dataclass(frozen=True, eq=False)
class EmbeddingSample:
    """Embeddings of rows drawn from training mixtures, in 8 bits: what a sound added later must be told from."""

    codes: Ints  # [row, width]
    scale: Floats  # [width]
    sounds: Ints  # [row], into the scorer's columns
    kinds: Ints  # [row], into its finer classes, of which 0 is plain background

    @classmethod
    def of(cls, embeddings: Floats, sounds: Ints, kinds: Ints) -> Self:
        scale = (embeddings.max(0, initial=0) + 1e-6) / 255
        return cls(np.rint(embeddings / scale).astype(np.uint8), scale, sounds.astype(np.int16), kinds.astype(np.int16))

    @property
    def embeddings(self) -> Floats:
        return self.codes * self.scale

    @property
    def features(self) -> Floats:
        """The activations that the embeddings are the roots of."""
        return np.square(self.embeddings)

    @property
    def is_broad(self) -> bool:
        """Whether it shows enough of the world's sounds to tell a new one from."""
        return bool(self.kinds.max(initial=0) >= MANY_KINDS)

    def fits(self, width: int) -> bool:
        return self.codes.shape == (*self.sounds.shape, *self.scale.shape) == (*self.kinds.shape, width)

    def arrays(self) -> dict[str, Numbers]:
        return {f"sample_{name}": part for name, part in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Numbers]) -> Self:
        return cls(*(arrays[f"sample_{field.name}"] for field in fields(cls)))
