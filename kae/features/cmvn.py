"""Mean and variance statistics, in the layout of Kaldi's CMVN files."""

import numpy as np

from kae.arrays import Floats, as_float32

LEAST_DEVIATION = 1e-4


def cmvn_statistics(frames: Floats) -> Floats:
    """[[sums, count], [sums of squares, 0]]; those of several recordings add up."""
    sums, squares = frames.sum(0, np.float64), np.square(frames, dtype=np.float64).sum(0)
    return np.array([[*sums, len(frames)], [*squares, 0]])


def mean_and_deviation(statistics: Floats) -> tuple[Floats, Floats]:
    mean, square = statistics[:, :-1] / max(statistics[0, -1], 1)
    return as_float32(mean), as_float32(np.sqrt(np.maximum(square - mean**2, LEAST_DEVIATION**2)))
