"""Scores of posteriors, which need no threshold: PSDS, and the precision and recall of segments."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from kae.arrays import Bools, Floats
from kae.errors import KaeError, UsageError
from kae.events import Event
from kae.labels import Labels
from kae.labels.kaldi import Reference
from kae.messages import listed
from kae.scoring.alignment import Aligned, align
from kae.scoring.axis import NO_SCORE, Axis
from kae.scoring.evaluation import Coverage, ScoreSettings
from kae.scoring.psds import MOST_FALSE_PER_HOUR, SCENARIOS, Roc, Runs, class_roc
from kae.spans.posteriors import Posteriors
from kae.spans.table import Spans

_STEPS = 100  # of the curves that are given; the scores come from all thresholds
_OVERSHOOT = 0.5  # seconds by which a label may pass the end of its table without a note
_MOST_LISTED = 10


class NoClassError(KaeError):
    """No sound has both a column and true events."""


@dataclass(frozen=True, slots=True)
class ClassCurve:
    psds1: float
    psds2: float
    average_precision: float
    events: int
    thresholds: list[float]  # falling; each gives the precision and the recall at its place in their lists
    precision: list[float]
    recall: list[float]


@dataclass(frozen=True, slots=True)
class PosteriorScores:
    psds1: float
    psds2: float
    average_precision: float  # the mean of the classes
    classes: dict[str, ClassCurve]
    rocs: dict[str, list[float]]  # of each PSDS, at 0, 1, ... 100 false detections an hour
    segment: float
    recordings: int
    hours: float
    notes: list[str]


def score_posteriors(
    reference: Labels,
    posteriors: Mapping[str, Posteriors],
    regions: Labels | None = None,
    labels: Iterable[str] | None = None,
    *,
    segment: float = ScoreSettings().segment,
) -> PosteriorScores:
    """Score each recording's posteriors, inside the `regions` if given. The classes are the reference's `labels`."""
    aligned = _aligned(reference, posteriors, regions, labels)
    scored, tables = _scored(aligned), {number: posteriors[name] for number, name in aligned.names[1].items()}
    axis = Axis(aligned, tables, scored, segment)
    truth = {label: events for number, label in enumerate(aligned.classes) if len(events := axis.events(number))}
    columns = {aligned.respelt.get(label, label) for label in next(iter(posteriors.values())).labels}
    if not truth or not axis.hours:
        raise NoClassError("the reference has no events where there are scores, so there is no class to score")
    if columns.isdisjoint(truth):
        raise NoClassError(
            f"the scores are of {listed(sorted(columns), 5)}, and the reference has only {listed(list(truth), 5)}"
        )
    rocs, classes = {name: list[Roc]() for name in SCENARIOS}, {}
    for label, events in truth.items():
        scores, others = axis.scores(label), [truth[other] for other in truth if other != label]
        runs = Runs.of(scores, axis.edges)
        for name, scenario in SCENARIOS.items():
            rocs[name].append(class_roc(runs, events, others, axis.hours, scenario))
        is_true = events.shared_with(axis.segments.onset, axis.segments.offset) > 0
        average, *curve = _precision_and_recall(axis.by_segment(scores), is_true)
        classes[label] = ClassCurve(rocs["psds1"][-1].area, rocs["psds2"][-1].area, average, len(events), *curve)
    overall, rates = {name: Roc.overall(rocs[name]) for name in rocs}, np.linspace(0, MOST_FALSE_PER_HOUR, _STEPS + 1)
    return PosteriorScores(
        psds1=overall["psds1"].area,
        psds2=overall["psds2"].area,
        average_precision=float(np.mean([curve.average_precision for curve in classes.values()])),
        classes=classes,
        rocs={name: roc.at(rates).round(4).tolist() for name, roc in overall.items()},
        segment=segment,
        recordings=len(np.unique(scored.recording)),
        hours=axis.hours,
        notes=_notes(aligned, scored, set(truth), columns),
    )


def _aligned(
    reference: Labels, posteriors: Mapping[str, Posteriors], regions: Labels | None, labels: Iterable[str] | None
) -> Aligned:
    """Each column stands in as one event, so that names, spellings and regions are treated as for events."""
    tables = list(posteriors.values()) if isinstance(posteriors, Mapping) else []
    if not (isinstance(reference, Mapping) and tables and all(isinstance(table, Posteriors) for table in tables)):
        raise UsageError("give {recording: events} and {recording: posteriors}, as read_labels and read_posteriors do")
    if isinstance(reference, Reference) and reference.decisions is not None:
        raise UsageError("a review labels only some sounds of some stretches, which is too little to score posteriors")
    for name, table in posteriors.items():
        if different := sorted(set(table.labels) ^ set(tables[0].labels)):
            raise KaeError(f"{name}: has other sounds than {next(iter(posteriors))}; only one has {listed(different)}")
        if not np.isfinite(table.values).all():
            raise KaeError(f"{name}: has scores that are not finite numbers")
    whole = {
        name: [Event(table.edges[0], table.edges[-1], label) for label in table.labels]
        for name, table in posteriors.items()
    }
    aligned = align(reference, [whole], regions, labels)
    outside = set(aligned.outside_regions)
    if missing := [name for name in Coverage.of(aligned).only_in_reference if name not in outside]:
        raise KaeError(
            f"there are no scores for {listed(missing, 3)}; add them, or give regions that leave those recordings out"
        )
    return aligned


def _scored(aligned: Aligned) -> Spans:
    """The stretches that have scores and lie in the regions."""
    columns = aligned.systems[0].take(aligned.systems[0].duration > 0)
    return replace(columns, label=np.zeros_like(columns.label)).merged()


def _precision_and_recall(scores: Floats, is_true: Bools) -> tuple[float, list[float], list[float], list[float]]:
    """The average precision, and the thresholds, precisions and recalls of the curve."""
    heard = scores > NO_SCORE
    negated, level = np.unique(-scores[heard], return_inverse=True)
    hits = np.cumsum(np.bincount(level, is_true[heard]))
    precision, recall = hits / np.cumsum(np.bincount(level)), hits / max(1, int(is_true.sum()))
    shown = np.flatnonzero(np.diff(np.ceil(recall * _STEPS) + (recall == 1), prepend=0))
    average = float(precision @ np.diff(recall, prepend=0))
    return average, (-negated[shown]).tolist(), precision[shown].round(4).tolist(), recall[shown].round(4).tolist()


def _notes(aligned: Aligned, scored: Spans, classes: set[str], columns: set[str]) -> list[str]:
    true, ends = aligned.reference, np.zeros(len(aligned.recordings))
    np.maximum.at(ends, scored.recording, scored.offset)
    cut_short = np.unique(true.recording[true.offset > ends[true.recording] + _OVERSHOOT])
    groups = [
        (sorted(classes - columns), "no column, and so a score of 0"),
        (sorted(columns.intersection(aligned.classes) - classes), "no events in the reference, and so not scored"),
        ([aligned.recordings[number] for number in cut_short], "labels that go on after the scores end"),
    ]
    own = [f"{meaning}: {listed(names, _MOST_LISTED)}" for names, meaning in groups if names]
    return Coverage.of(aligned).notes() + own
