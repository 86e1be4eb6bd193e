"""YAMNet as a teacher, which hears the same mixtures as the network does."""

from pathlib import Path

import numpy as np

from kae.arrays import Floats
from kae.encoders.spectra import NetworkFrontEnd
from kae.encoders.yamnet.conversion import class_names, convert
from kae.encoders.yamnet.patches import FRAMING, PATCH_FRAMES, PatchListener, fits, loud_level
from kae.errors import KaeError


class Teacher:
    def __init__(self, path: Path, front_end: NetworkFrontEnd) -> None:
        self._listener, self.classes = PatchListener(convert(path)), class_names(path)
        if not fits(front_end):
            raise KaeError(f"{path}: hears {FRAMING.rate} Hz, so it cannot teach a network of {front_end.rate} Hz")
        self.front_end, self.patch_rows = front_end, PATCH_FRAMES // front_end.steps

    def hear(self, powers: Floats) -> tuple[Floats, Floats]:
        """The embeddings and the logits of each whole patch, from the network's band powers as [row, column]."""
        count, level = len(powers) // self.patch_rows, loud_level(self.front_end.row_powers(powers))
        quick = powers[: count * self.patch_rows, : self.front_end.quick_columns]
        return self._listener.hear(quick.reshape(count, self.patch_rows, -1), np.full(count, level, np.float32))
