"""The polyphonic sound detection score, over every threshold.

A run of frames is a detection at each threshold between its lowest score and the higher of its two neighbours'. There
are no more such runs than frames, so each is judged once, and no threshold is tried on its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from kae import _core
from kae.arrays import Bools, Floats, Ints, Numbers
from kae.scoring.axis import TICKS_PER_SECOND, Intervals

MOST_FALSE_PER_HOUR = 100.0


class Scenario(NamedTuple):
    detection_share: float  # of a detection, which must lie in true events of its class, or it is false
    event_share: float  # of a true event, which the other detections must cover for it to be found
    cross_trigger_share: float = 1.0  # of a false detection, in true events of another class
    cross_trigger_cost: float = 0.0


SCENARIOS = {"psds1": Scenario(0.7, 0.7), "psds2": Scenario(0.1, 0.1, 0.3, 0.5)}  # those of DCASE's task 4


@dataclass(frozen=True)
class Roc:
    """Steps that begin at 0 and end at `MOST_FALSE_PER_HOUR`."""

    false_per_hour: Floats
    recall: Floats

    @classmethod
    def best_of(cls, false_per_hour: Floats, recall: Floats) -> Self:
        """For each rate, the best recall that is to be had at that rate or a lower one."""
        order = np.lexsort((-recall, false_per_hour))
        order = order[false_per_hour[order] <= MOST_FALSE_PER_HOUR]
        best = np.maximum.accumulate(np.r_[0, recall[order]])
        rises = np.diff(best, prepend=-1) > 0
        return cls(np.r_[0, false_per_hour[order]][rises], best[rises])

    @classmethod
    def overall(cls, classes: Sequence[Roc]) -> Self:
        """The classes' mean less their standard deviation, so that a system gains by being even."""
        rates = np.unique(np.concatenate([roc.false_per_hour for roc in classes]))
        recalls = np.array([roc.at(rates) for roc in classes])
        return cls(rates, np.maximum(recalls.mean(0) - recalls.std(0), 0))

    def at(self, false_per_hour: Floats) -> Floats:
        return self.recall[self.false_per_hour.searchsorted(false_per_hour, "right") - 1]

    @property
    def area(self) -> float:
        return float(self.recall @ np.diff(self.false_per_hour, append=MOST_FALSE_PER_HOUR) / MOST_FALSE_PER_HOUR)


@dataclass(frozen=True)
class Runs:
    """All detections of one class. Each exists at the thresholds numbered from `first` up to, but without, `end`."""

    onset: Ints
    offset: Ints
    first: Ints
    end: Ints
    thresholds: int

    @classmethod
    def of(cls, scores: Floats, edges: Ints) -> Self:
        """The scores begin and end with a gap, whose score is the lowest."""
        levels, rank = np.unique(scores, return_inverse=True)
        runs = _core.level_runs(scores)
        start, stop, lowest = runs[:, rank[runs[2]] > 0]
        first = np.maximum(rank[start - 1], rank[stop])
        return cls(edges[start], edges[stop], first, rank[lowest], len(levels) - 1)

    def take(self, chosen: Bools) -> Self:
        columns = (self.onset, self.offset, self.first, self.end)
        onset, offset, first, end = (column[chosen] for column in columns)
        return type(self)(onset, offset, first, end, self.thresholds)

    def at_only(self, thresholds: Bools) -> Self:
        renumbered = np.r_[0, np.cumsum(thresholds)]
        first, end = renumbered[self.first], renumbered[self.end]
        return type(self)(self.onset, self.offset, first, end, int(renumbered[-1])).take(first < end)

    def lie_in(self, events: Intervals, share: float) -> Bools:
        return events.shared_with(self.onset, self.offset) >= _least(share, self.offset - self.onset)

    def total(self, weights: Numbers | None = None) -> Floats:
        """Their number at each threshold, or the sum of their weights."""
        begun, ended = (np.bincount(limit, weights, self.thresholds + 1) for limit in (self.first, self.end))
        return np.cumsum(begun - ended, dtype=float)[:-1]


def class_roc(runs: Runs, events: Intervals, others: Sequence[Intervals], hours: float, scenario: Scenario) -> Roc:
    """`others` are the true events of each other class."""
    is_true = runs.lie_in(events, scenario.detection_share)
    false = runs.take(~is_true)
    # Most thresholds give too many false detections to count, and need no more work.
    counting = false.total() / hours <= MOST_FALSE_PER_HOUR
    true, false = runs.take(is_true).at_only(counting), false.at_only(counting)
    false_per_hour = false.total() / hours
    for other in others if scenario.cross_trigger_cost else ():
        other_hours = other.lengths.sum() / TICKS_PER_SECOND / 3600
        cross_triggers = false.take(false.lie_in(other, scenario.cross_trigger_share)).total()
        false_per_hour += scenario.cross_trigger_cost * cross_triggers / other_hours / len(others)
    return Roc.best_of(false_per_hour, _events_found(true, events, scenario.event_share) / len(events))


def _least(share: float, lengths: Ints) -> Floats:
    return np.maximum(np.rint(share * lengths), 1)


def _events_found(runs: Runs, events: Intervals, share: float) -> Floats:
    """At each threshold. A run alone finds the events between the first and the last that it touches."""
    first, last = events.offset.searchsorted(runs.onset, "right"), events.onset.searchsorted(runs.offset) - 1
    run = np.r_[np.arange(len(first)), np.flatnonzero(last > first)]
    event = np.r_[first, last[last > first]]
    shared = np.minimum(runs.offset[run], events.offset[event]) - np.maximum(runs.onset[run], events.onset[event])
    # Follow each event's cover up the thresholds. It ends at 0, so one running sum serves all events.
    event, threshold = np.tile(event, 2), np.r_[runs.first[run], runs.end[run]]
    order = np.lexsort((threshold, event))
    is_found = np.cumsum(np.r_[shared, -shared][order]) >= _least(share, events.lengths)[event[order]]
    changes = np.bincount(threshold[order], np.diff(is_found.astype(int), prepend=0), runs.thresholds + 1)
    return np.cumsum(changes)[:-1] + runs.total(np.maximum(last - first - 1, 0))
