"""Which part of a clip is audible, and how often to draw it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from kae.arrays import Floats
from kae.corpus import Clip

ACTIVITY_STEP = 0.02
ACTIVITY_RANGE_DB = 25.0
SHORTEST_PAUSE = 0.5


def source_weights(items: Sequence[Clip]) -> Floats:
    """Chances of drawing each item, such that a source cut into many clips does not crowd out the others."""
    counts = Counter(item.source for item in items)
    weights = np.array([counts[item.source] ** -0.5 for item in items])
    return weights / weights.sum()


def active_spans(samples: Floats, rate: int) -> list[tuple[int, int]]:
    """The spans, in samples, that lie within 25 dB of the loudest moment, joined across short pauses."""
    step = max(1, round(ACTIVITY_STEP * rate))
    power = np.square(np.pad(samples, (0, -len(samples) % step))).reshape(-1, step).mean(1)
    active = np.flatnonzero(power > power.max(initial=0) * 10 ** (-ACTIVITY_RANGE_DB / 10))
    runs = np.split(active, np.flatnonzero(np.diff(active) > round(SHORTEST_PAUSE / ACTIVITY_STEP)) + 1)
    return [(int(run[0]) * step, min(len(samples), int(run[-1] + 1) * step)) for run in runs if len(run)]
