"""Scores the parts of a recording whose channels hear different things, and joins their scores for one search."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kae.arrays import Bools, Floats, Ints
from kae.detection.windows import Window
from kae.model import Model

# Each part is a further chance of a false alarm. So an effect outside the loudest pays this, times log(parts).
HANDICAP = 1.5
# In a further lane, this keeps the precision of a single channel on the training streams of the key effects.
LANE_HANDICAP = 0.75


class _Columns(NamedTuple):
    effects: Ints
    against_rest: Bools  # of each effect
    rivals: Ints  # against which the other effects are scored
    biases: Floats  # of each rival
    handicaps: Floats  # of each effect


class PartScorer:
    """An effect gets its best score, relative to the background, in any part. Backgrounds are the loudest part's.

    `compute` gives the scorer's columns, and perhaps more, which are taken from the part with the best sound.
    """

    def __init__(self, model: Model, compute: Callable[[Floats], Floats]) -> None:
        self._model, self._compute, self._scorer = model, compute, model.gated_scorer

    @cached_property
    def _columns(self) -> _Columns:
        """Most recordings never need them."""
        model = self._model
        owners = [model.lanes[0].sounds[owner] for owner in model.lanes[0].owners[: model.scorer.columns]]
        effects = np.flatnonzero([not sound.background for sound in owners])
        # With no backgrounds, all sounds compete alike.
        rivals = np.flatnonzero([s.lane == 0 and (s.background or not model.backgrounds) for s in owners])
        against_rest = np.array([owners[column].lane > 0 for column in effects], bool)
        biases = np.array([owners[column].bias for column in rivals], np.float32)
        handicaps = np.where(against_rest, LANE_HANDICAP, HANDICAP) / model.decoding.scale
        return _Columns(effects, against_rest, rivals, biases, handicaps)

    def __call__(self, window: Window) -> Floats:
        """The rows of the window's new frames."""
        if window.powers is None:
            return self._compute(window.samples)[window.wanted]
        in_use = {part: np.flatnonzero(powers) for part, powers in enumerate(window.powers.T) if powers.any()}
        scored = [self._rows(window, part, frames) for part, frames in in_use.items()]
        if len(scored) == 1:
            return scored[0]
        loudest, columns = window.powers.argmax(axis=1), self._scorer.columns
        joined = np.empty((len(loudest), scored[0].shape[1]), scored[0].dtype)
        for (part, frames), rows in zip(in_use.items(), scored, strict=True):
            joined[loudest == part] = rows[loudest[frames] == part]
        counts = np.count_nonzero(window.powers, axis=1, keepdims=True)
        base = self._background(joined) - self._columns.handicaps * np.log(counts)
        for (part, frames), rows in zip(in_use.items(), scored, strict=True):
            others, rows = frames[loudest[frames] != part], rows[loudest[frames] != part]
            effects = rows[:, self._columns.effects] - self._background(rows) + base[others]
            cells = np.ix_(others, self._columns.effects)
            wins = effects.max(axis=1, initial=-np.inf) > joined[others, :columns].max(axis=1)
            joined[others[wins], columns:] = rows[wins, columns:]
            joined[cells] = np.maximum(joined[cells], effects)
        return joined

    def _background(self, rows: Floats) -> Floats:
        """What each effect is scored against, as [frame, effect column]."""
        _, against_rest, rivals, biases, _ = self._columns
        return np.where(against_rest, 0, (rows[:, rivals] + biases).max(axis=1, keepdims=True))

    def _rows(self, window: Window, part: int, frames: Ints) -> Floats:
        """Score only the stretches around `frames`, with the context that they need."""
        _, hop, (before, after), period = self._scorer.timing
        rows = []
        for run in np.split(frames + window.wanted.start, np.flatnonzero(np.diff(frames) > before + after + 1) + 1):
            first = max(0, run[0] - before) // period * period
            samples = window.samples[first * hop : (run[-1] + 1 + after) * hop, part]
            rows.append(self._compute(np.ascontiguousarray(samples))[run - first])
        return np.concatenate(rows)
