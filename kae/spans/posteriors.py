"""How likely each sound is in each frame of one recording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kae.arrays import Floats
from kae.spans.frames import to_frames


@dataclass(frozen=True, eq=False)
class Posteriors:
    labels: Sequence[str]
    values: Floats  # [frame, label]
    edges: Floats  # [frame + 1], in seconds

    @classmethod
    def of_frames(cls, labels: Sequence[str], values: Floats, hop: float, duration: float, first: int = 0) -> Self:
        """The frames from number `first` on, of which the last ends with the recording at the latest."""
        edges = np.unique(np.minimum((first + np.arange(len(values) + 1)) * hop, duration).round(6))
        return cls(labels, values[: len(edges) - 1], edges)

    def smoothed(self, seconds: float) -> Self:
        """By a median filter of about that length."""
        hop = float(np.median(np.diff(self.edges))) if seconds and len(self.values) else np.inf
        reach = min(to_frames(seconds, hop) // 2, len(self.values))
        if not reach:
            return self
        from scipy.ndimage import median_filter

        columns = [median_filter(column, 2 * reach + 1, mode="nearest") for column in self.values.T]
        return replace(self, values=np.column_stack(columns))
