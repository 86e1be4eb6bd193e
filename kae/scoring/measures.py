"""From counts to precision, recall, F1 and error rate, with bootstrap intervals."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from kae.arrays import Floats, Ints, Numbers

Interval = tuple[float, float]

_RATIOS = ("precision", "recall", "f1", "error_rate")
_CENTRAL_95_PERCENT = (2.5, 97.5)


@dataclass(frozen=True, slots=True)
class Measure:
    precision: float
    recall: float
    f1: float
    error_rate: float | None  # None where the reference is empty
    reference: int  # counts of frames, segments or events
    detected: int
    hits: int
    intervals: dict[str, Interval]  # 95%, by the name of the ratio; empty without resampling


@dataclass(frozen=True, slots=True)
class ByClass[T]:
    overall: T
    macro: T
    classes: dict[str, T]


@dataclass(frozen=True, slots=True)
class Difference:
    """A system's F1 less another's, on the same resamples."""

    f1: float
    other_f1: float
    difference: float
    interval: Interval | None
    p_value: float | None  # two-sided


Scores = ByClass[Measure]
Differences = ByClass[Difference]


def tally(unit: Ints, label: Ints, shape: tuple[int, int], weights: Floats | None = None) -> Floats:
    return np.bincount(unit * shape[1] + label, weights, shape[0] * shape[1]).reshape(shape).astype(float)


@lru_cache(maxsize=1)
def _draws(units: int, resamples: int) -> Floats:
    """How often each resample holds each unit."""
    drawn = np.random.default_rng(0).integers(units, size=resamples * units)
    return tally(np.repeat(np.arange(resamples), units), drawn, (resamples, units))


@dataclass(frozen=True)
class Counts:
    reference: Floats  # [unit, class]
    detected: Floats
    hits: Floats
    substitutions: Numbers  # [unit]

    def weighted(self, weights: Floats) -> Self:
        """Sum the units once for each row of weights."""
        columns = (self.reference, self.detected, self.hits, self.substitutions)
        return type(self)(*(weights @ column for column in columns))

    @cached_property
    def total(self) -> Self:
        return self.weighted(np.ones((1, len(self.hits))))

    def resampled(self, resamples: int) -> Self:
        """The draws depend only on the number of units, so two systems get the same ones."""
        return self.weighted(_draws(len(self.hits), resamples))

    def ratios(self) -> Floats:
        """[ratio, row, column]. The columns are overall, macro and each class; NaN where nothing defines the ratio."""
        reference, detected, hits = (np.c_[by.sum(1), by] for by in (self.reference, self.detected, self.hits))
        errors = reference + detected - 2 * hits
        errors[:, 0] -= self.substitutions  # a miss and a false alarm that coincide are one error
        seen = np.where(reference + detected > 0, 1, np.nan)
        expected = np.where(reference > 0, reference, np.nan)
        precision, f1 = seen * hits / np.maximum(detected, 1), 2 * hits / (seen * (reference + detected))
        ratios = np.stack([precision, hits / expected, f1, errors / expected])
        # As in sed_eval, a class that the reference lacks lowers only the averaged precision.
        averaged = np.stack([seen, expected, expected, expected])[..., 1:] > 0
        counted = averaged.sum(-1)
        macro = np.where(averaged, ratios[..., 1:], 0).sum(-1) / np.where(counted > 0, counted, np.nan)
        return np.insert(ratios, 1, macro, axis=-1)


def _interval(samples: Floats) -> Interval | None:
    defined = samples[~np.isnan(samples)]
    return tuple(np.percentile(defined, _CENTRAL_95_PERCENT).tolist()) if len(defined) else None


def summarise(counts: Counts, classes: list[str], resamples: int = 0) -> Scores:
    total = counts.total
    ratios = total.ratios()[:, 0]
    samples = counts.resampled(resamples).ratios() if resamples else None
    sizes = np.concatenate([total.reference, total.detected, total.hits])
    sizes = np.c_[sizes.sum(1), sizes.sum(1), sizes].round().astype(int)
    measures = []
    for column, (precision, recall, f1, error_rate) in enumerate(np.nan_to_num(ratios).T.tolist()):
        reference, detected, hits = sizes[:, column].tolist()
        bounds = {} if samples is None else dict(zip(_RATIOS, map(_interval, samples[..., column]), strict=True))
        intervals = {name: interval for name, interval in bounds.items() if interval}
        rate = error_rate if reference else None
        measures.append(Measure(precision, recall, f1, rate, reference, detected, hits, intervals))
    return ByClass(measures[0], measures[1], dict(zip(classes, measures[2:], strict=True)))


def compare(counts: Counts, others: Counts, classes: list[str], resamples: int) -> Differences:
    f1 = _RATIOS.index("f1")
    ours, theirs = (np.nan_to_num(side.total.ratios()[f1, 0]).tolist() for side in (counts, others))
    samples = counts.resampled(resamples).ratios()[f1] - others.resampled(resamples).ratios()[f1]
    rows = []
    for our, their, gaps in zip(ours, theirs, samples.T, strict=True):
        defined = gaps[~np.isnan(gaps)]
        rarer_side = int(min((defined <= 0).sum(), (defined >= 0).sum()))
        p_value = min(1.0, 2 * (rarer_side + 1) / (len(defined) + 1)) if len(defined) else None
        rows.append(Difference(our, their, our - their, _interval(gaps), p_value))
    return ByClass(rows[0], rows[1], dict(zip(classes, rows[2:], strict=True)))
