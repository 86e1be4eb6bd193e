"""K-means, with a given number of clusters or with one that it picks."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

from kae import _core
from kae.arrays import Floats, Ints, as_float32
from kae.gmm.mixture import Mixture

MAX_FRAMES = 10_000  # more would not move the centres


def cluster_centres(frames: Floats, count: int, rng: np.random.Generator) -> Floats:
    return _kmeans(_sample(frames, rng), count, rng)[0]


def codebook(centres: Floats) -> Callable[[Floats], Ints]:
    """Gives a function from frames to their nearest centres."""
    rows = Mixture(np.ones(len(centres)), centres, np.ones_like(centres)).rows
    return partial(_nearest, rows)


def _nearest(rows: Floats, frames: Floats) -> Ints:
    return _core.best_gaussians(rows, as_float32(frames))


def natural_cluster_count(frames: Floats, most: int, rng: np.random.Generator) -> int:
    """Add clusters while each removes more than one dimension's share of the distortion.

    Halving a round cluster removes only 2 / pi of that share, so such a cluster is left whole.
    """
    sample = _sample(frames, rng)
    count, distortion = 1, _kmeans(sample, 1, rng)[1]
    while count < min(most, len(sample)):
        lower = _kmeans(sample, count + 1, rng)[1]
        if lower >= distortion * (1 - 1 / frames.shape[1]):
            break
        count, distortion = count + 1, lower
    return count


def _sample(frames: Floats, rng: np.random.Generator) -> Floats:
    return frames[rng.permutation(len(frames))[:MAX_FRAMES]]


def _kmeans(frames: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, float]:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    # Threads would add up in a varying order, and the same seed must give the same model.
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # constant frames give equal centres, which is fine
        found = KMeans(min(count, len(frames)), n_init=1, random_state=rng.integers(1 << 31)).fit(frames)
    return found.cluster_centers_, found.inertia_
