"""Scores the parts of a recording whose channels hear different things, and joins their scores for one search."""

from collections.abc import Callable

import numpy as np

from kae.arrays import Floats
from kae.detection.windows import Window
from kae.model import Model
from kae.search.sounds import column_owners

# Each part is a further chance of a false alarm. So an effect outside the loudest pays this, times log(parts).
HANDICAP = 1.5


class PartScorer:
    """An effect gets its best score, relative to the background, in any part. Backgrounds are the loudest part's.

    `compute` gives the scorer's columns, and perhaps more, which are also taken from the loudest part.
    """

    def __init__(self, model: Model, compute: Callable[[Floats], Floats]) -> None:
        self._compute, self._scorer = compute, model.scorer
        owners = [model.sounds[owner] for owner in column_owners(model.sounds)]
        self._effects = np.flatnonzero([not sound.background for sound in owners])
        # With no backgrounds, all sounds compete alike.
        self._rivals = np.flatnonzero([sound.background or not model.backgrounds for sound in owners])
        self._biases = np.array([owners[column].bias for column in self._rivals], np.float32)
        self._handicap = HANDICAP / model.decoding.scale

    def __call__(self, window: Window) -> Floats:
        """The rows of the window's new frames."""
        if window.powers is None:
            return self._compute(window.samples)[window.wanted]
        loudest = window.powers.argmax(axis=1)
        parts = np.flatnonzero(window.powers.any(axis=0))
        margins = np.full((len(loudest), len(self._effects)), -np.inf, np.float32)
        joined = None
        for part in parts:
            frames = np.flatnonzero(window.powers[:, part])
            rows = self._rows(window, part, frames)
            if len(parts) == 1:
                return rows
            joined = np.empty((len(loudest), rows.shape[1]), rows.dtype) if joined is None else joined
            leads = loudest[frames] == part
            joined[frames[leads]] = rows[leads]
            frames, rows = frames[~leads], rows[~leads]
            margins[frames] = np.maximum(margins[frames], rows[:, self._effects] - self._background(rows))
        assert joined is not None
        counts = np.count_nonzero(window.powers, axis=1, keepdims=True)
        elsewhere = margins + self._background(joined) - self._handicap * np.log(counts)
        joined[:, self._effects] = np.maximum(joined[:, self._effects], elsewhere)
        return joined

    def _background(self, rows: Floats) -> Floats:
        return (rows[:, self._rivals] + self._biases).max(axis=1, keepdims=True)

    def _rows(self, window: Window, part: int, frames: Floats) -> Floats:
        """Score only the stretches around `frames`, with the context that they need."""
        hop, (before, after) = self._scorer.hop, self._scorer.context
        period = getattr(self._scorer, "period", 1)
        rows = []
        for run in np.split(frames + window.wanted.start, np.flatnonzero(np.diff(frames) > before + after + 1) + 1):
            first = max(0, run[0] - before) // period * period
            samples = window.samples[first * hop : (run[-1] + 1 + after) * hop, part]
            rows.append(self._compute(np.ascontiguousarray(samples))[run - first])
        return np.concatenate(rows)
