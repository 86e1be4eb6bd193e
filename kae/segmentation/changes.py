"""Finds the change points in a stretch of frames: a scan by one method, then refinement and merging."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from kae._changes import PrefixSums
from kae.arrays import Floats, Ints
from kae.errors import UsageError, unknown_name

Method = Literal["ebw", "bic", "cusum"]
METHODS: tuple[Method, ...] = get_args(Method)

# In frames of 10 ms.
WINDOW = 140
EDGE = 45  # at each end of a window, for its two Gaussians; also the least distance between scanned changes
STEP = 10
SHORTEST = 20

VARIANCE_FLOOR = 4.0  # in dB squared: smaller differences are not heard as a change of sound
PENALTY = 145.0  # what a boundary must take off the cost
BRIEF = 15  # a segment this short would pay the penalty twice; brief ones are mostly parts of one sound

THRESHOLDS = {"ebw": 18.5, "bic": 140.0, "cusum": 215.0}
GENEROSITY = 3  # divides them where merging follows: it removes a false change, but cannot add a missed one
SENSITIVITY_RANGE = 100  # between the thresholds at sensitivities 0 and 1


@dataclass(frozen=True)
class SegmentSettings:
    method: Method = "ebw"
    sensitivity: float = 0.5  # from 0 to 1
    refine: bool = True
    merge: bool = True

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise UsageError(unknown_name("method", self.method, METHODS))
        if not 0 <= self.sensitivity <= 1:
            raise UsageError(f"the sensitivity must be between 0 and 1, not {self.sensitivity}")


def find_changes(frames: Floats, settings: SegmentSettings) -> Ints:
    """The first frame of every segment but the first."""
    sums = PrefixSums(frames, VARIANCE_FLOOR)
    strictness = SENSITIVITY_RANGE ** (0.5 - settings.sensitivity)
    penalty = PENALTY * strictness
    threshold = THRESHOLDS[settings.method] * strictness / (GENEROSITY if settings.merge else 1)
    edges: Ints = np.array([0, *_scan(sums, settings.method, threshold), sums.count])
    if settings.refine:
        edges = _split(sums, _move(sums, edges), penalty)
    if settings.merge:
        edges = _merge(sums, edges, penalty)
    if settings.refine:
        edges = _move(sums, edges)
    return edges[1:-1]


def _scan(sums: PrefixSums, method: Method, threshold: float) -> list[int]:
    starts = np.arange(0, sums.count - WINDOW + 1, STEP)
    cuts, strengths = sums.best_cuts(method, starts, starts + WINDOW, EDGE)
    strongest_first = np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths > threshold)]
    # Several windows see each change, and the clearest view of it stands.
    taken = np.zeros(sums.count, bool)
    kept = []
    for cut in cuts[strongest_first].tolist():
        if not taken[cut]:
            kept.append(cut)
            taken[cut - EDGE + 1 : cut + EDGE] = True
    return sorted(kept)


def _move(sums: PrefixSums, edges: Ints) -> Ints:
    """Put each boundary at the likeliest place between its neighbours: the odd ones, then the even ones."""
    edges = edges.copy()
    for first in (1, 2):
        moving = np.arange(first, len(edges) - 1, 2)
        edges[moving], _ = sums.best_cuts("bic", edges[moving - 1], edges[moving + 1], SHORTEST)
    return edges


def _split(sums: PrefixSums, edges: Ints, penalty: float) -> Ints:
    """Add the boundaries that the scan missed, such as slow or slight changes between long segments."""
    starts, ends = edges[:-1], edges[1:]
    while len(starts):
        roomy = ends - starts >= 2 * SHORTEST
        starts, ends = starts[roomy], ends[roomy]
        cuts, gains = sums.best_cuts("bic", starts, ends, SHORTEST)
        starts, cuts, ends = (positions[gains > penalty] for positions in (starts, cuts, ends))
        edges = np.union1d(edges, cuts)
        starts, ends = np.concatenate([starts, cuts]), np.concatenate([cuts, ends])
    return edges


def _merge(sums: PrefixSums, edges: Ints, penalty: float) -> Ints:
    """Keep the subset of the boundaries with the least penalised cost, by dynamic programming."""
    lengths = np.maximum(edges - edges[:, None], 1)
    costs = sums.costs(edges) + penalty * (1 + BRIEF / lengths)
    least = np.zeros(len(edges))
    previous = [0]
    for end in range(1, len(edges)):
        totals = least[:end] + costs[:end, end]
        previous.append(int(totals.argmin()))
        least[end] = totals[previous[end]]
    kept = [len(edges) - 1]
    while kept[-1]:
        kept.append(previous[kept[-1]])
    return edges[kept[::-1]]
