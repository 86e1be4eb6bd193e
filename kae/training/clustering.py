"""K-means, and the cells of Gaussian selection that are found with it."""

import importlib
import threading
import warnings

import numpy as np

from kae.arrays import Floats, Ints, as_float32
from kae.gmm.bank import MixtureBank
from kae.gmm.selection import Selection, nearest
from kae.jobs.job import one_thread

MAX_FRAMES = 10_000  # more would not move the centres
CELLS = 64
SELECTION_FRAMES = 200_000
TOLERANCE = 1e-4  # posterior mass that a state may lose in a cell, if it is the best state for all of the cell
RELEVANCE_SCALE = 0.1  # how fast a state's accuracy stops mattering as it falls behind the best

_ONE_AT_A_TIME = threading.Lock()  # since the limit on threads and the filter of warnings are the whole process's


def load_before_forking() -> None:
    """Or each worker would spend as long on importing scikit-learn as on its sounds."""
    importlib.import_module("sklearn.cluster")


def cluster_centres(frames: Floats, count: int, rng: np.random.Generator) -> Floats:
    return _kmeans(_sample(frames, rng), count, rng)[0]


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


def learn_selection(bank: MixtureBank, frames: Floats, seed: int = 0) -> Selection:
    """Find the cells and their lists from frames like those that will be scored."""
    rng = np.random.default_rng(seed)
    frames = frames[rng.permutation(len(frames))[:SELECTION_FRAMES]]
    centres = as_float32(cluster_centres(frames, CELLS, rng))
    cells = nearest(centres, frames)
    chosen: list[list[Ints]] = [[] for _ in centres]
    for cell, centre in enumerate(centres):
        inside = np.vstack([frames[cells == cell], centre])
        scores = bank.scores(inside)
        relevance = np.maximum(np.exp(RELEVANCE_SCALE * (scores - scores.max(1, keepdims=True))), 1e-5)
        for column, mixture in enumerate(bank.mixtures):
            mass = mixture.accumulate(inside, relevance[:, column]).occupancy / len(inside)
            lightest_first = np.argsort(mass, kind="stable")
            dropped = np.searchsorted(np.cumsum(mass[lightest_first][:-1]), TOLERANCE)
            chosen[cell].append(np.sort(lightest_first[dropped:]))
    return Selection.of(centres, chosen, bank)


def _sample(frames: Floats, rng: np.random.Generator) -> Floats:
    return frames[rng.permutation(len(frames))[:MAX_FRAMES]]


def _kmeans(frames: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, float]:
    with _ONE_AT_A_TIME:
        from sklearn.cluster import KMeans
        from sklearn.exceptions import ConvergenceWarning

        # Constant frames give equal centres, which is fine.
        with one_thread, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            found = KMeans(min(count, len(frames)), n_init=1, random_state=rng.integers(1 << 31)).fit(frames)
    return found.cluster_centers_, found.inertia_
