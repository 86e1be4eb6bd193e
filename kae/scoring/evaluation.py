"""The whole comparison of a system with a reference."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kae.labels import FileStem
from kae.labels.names import names_conflict
from kae.scoring.alignment import Aligned, align
from kae.scoring.grid import Grid
from kae.scoring.matching import event_counts
from kae.scoring.measures import Counts, Differences, Scores, compare, summarise
from kae.scoring.sides import Side
from kae.spans.table import Spans, longest_overlaps

_SHIFT_EDGES = (0.0, 0.1, 0.2, 0.3, 0.5, 1.0, 2.0, 5.0)


@dataclass(frozen=True, slots=True)
class ScoreSettings:
    frame: float = 0.01  # seconds
    segment: float = 1.0
    collar: float = 0.2
    length_share: float = 0.5  # of a true event's length, by which the offset may miss if that exceeds the collar
    resamples: int = 1000


@dataclass(frozen=True, slots=True)
class Confusion:
    labels: list[str]
    seconds: list[list[float]]  # [true, detected], with a last row and column for "nothing"


@dataclass(frozen=True, slots=True)
class Shifts:
    """How far the boundaries of true events lie from those of the same label's detection that overlaps them most."""

    edges: tuple[float, ...]  # where each bin starts, in seconds; the last bin has no end
    onsets: list[int]
    offsets: list[int]
    median_onset: float | None  # positive if the detection is late
    median_offset: float | None

    def share_under(self, seconds: float) -> float:
        """`seconds` must be one of the edges."""
        bins = self.edges.index(seconds)
        return sum(self.onsets[:bins] + self.offsets[:bins]) / max(1, sum(self.onsets + self.offsets))


@dataclass(frozen=True, slots=True)
class Coverage:
    """What was scored, and where the two sides disagree about that."""

    recordings: int
    only_in_reference: list[str]
    only_in_detected: list[str]
    only_in_other: list[str]
    missing_from_other: list[str]
    outside_regions: list[str]
    respelt_labels: dict[str, str]
    paired_loosely: dict[str, str]  # a system's name for a recording, where the reference's conflicts with it

    @classmethod
    def of(cls, aligned: Aligned) -> Coverage:
        reference, detected, *others = aligned.names
        other = others[0] if others else reference

        def only(ours: dict[int, str], theirs: dict[int, str]) -> list[str]:
            return [name for index, name in ours.items() if index not in theirs]

        one_sided = only(reference, detected), only(detected, reference), only(other, reference), only(reference, other)
        loose = {
            name: reference[index]
            for system in (detected, *others)
            for index, name in system.items()
            if index in reference and _is_loose(name, reference[index])
        }
        return cls(len(aligned.recordings), *one_sided, aligned.outside_regions, aligned.respelt, loose)

    def notes(self, most: int = 10) -> list[str]:
        pairs = [f"{name} as {true}" for name, true in self.paired_loosely.items()]
        groups = [
            (self.only_in_reference, "only in the reference, so any events there are misses"),
            (self.only_in_detected, "only among the detections, so any events there are false alarms"),
            (self.missing_from_other, "in the reference but not in the other system"),
            (self.only_in_other, "in the other system but not in the reference"),
            (self.outside_regions, "without regions, and so not scored"),
            (pairs, "paired although their names or folders differ"),
        ]
        return [
            f"{len(names)} of {self.recordings} recordings {meaning}: "
            + ", ".join(names[:most] + ["..."] * (len(names) > most))
            for names, meaning in groups
            if names
        ] + [f"the label {label!r} is scored as {usual!r}" for label, usual in self.respelt_labels.items()]


def _is_loose(name: str, other: str) -> bool:
    """Two label files that name no recording, such as truth.txt and found.txt, say nothing against each other."""
    return names_conflict(name, other) and not (isinstance(name, FileStem) and isinstance(other, FileStem))


@dataclass(frozen=True, slots=True)
class Evaluation:
    frame: Scores
    segment: Scores
    event: Scores
    confusion: Confusion
    boundary_shifts: Shifts
    coverage: Coverage
    settings: ScoreSettings
    resampled: str  # what the bootstrap draws
    comparison: dict[str, Differences] | None  # by frame, segment and event


_DEFAULTS = ScoreSettings()


def frame_scores(
    reference: Side,
    detected: Side,
    regions: Side | None = None,
    labels: Iterable[str] | None = None,
    step: float = _DEFAULTS.frame,
    *,
    allow_absent: bool = False,
) -> Scores:
    """The frame scores alone and without intervals, quickly enough for tuning.

    With `allow_absent`, the `labels` may include some that neither side has, as a model's sounds may.
    """
    aligned = align(reference, [detected], regions, labels, allow_absent=allow_absent)
    return summarise(Grid.of_frames(aligned, aligned.systems[0], step).counts(), aligned.classes)


def score(
    reference: Side,
    detected: Side,
    regions: Side | None = None,
    labels: Iterable[str] | None = None,
    settings: ScoreSettings = _DEFAULTS,
    *,
    other: Side | None = None,
) -> Evaluation:
    """Score `detected`, inside the `regions` and on the `labels` if given, and compare it with an `other` system.

    Each side maps recordings to their events, or is a list that `detect` returned, or a list of such lists.
    """
    aligned = align(reference, [detected] if other is None else [detected, other], regions, labels)
    aligned.check_not_piled(settings.collar)
    frames = [Grid.of_frames(aligned, system, settings.frame) for system in aligned.systems]
    confusion = Confusion(aligned.classes, (frames[0].confusion() * settings.frame).round(6).tolist())
    counts: dict[str, list[Counts]] = {
        "frame": [grid.counts() for grid in frames],
        "segment": [Grid.of_segments(aligned, system, settings.segment).counts() for system in aligned.systems],
        "event": [event_counts(aligned, system, settings.collar, settings.length_share) for system in aligned.systems],
    }
    frame, segment, event = (summarise(sides[0], aligned.classes, settings.resamples) for sides in counts.values())
    comparison = None
    if other is not None:
        comparison = {kind: compare(a, b, aligned.classes, settings.resamples) for kind, (a, b) in counts.items()}
    shifts = _shifts(aligned.reference, aligned.systems[0])
    resampled = f"{len(aligned.recordings)} recordings" if aligned.stretches == 1 else f"{aligned.units} stretches"
    return Evaluation(frame, segment, event, confusion, shifts, Coverage.of(aligned), settings, resampled, comparison)


def _shifts(reference: Spans, detected: Spans) -> Shifts:
    true, found = longest_overlaps(reference, detected, by_label=True)
    shifts = np.round(
        [detected.onset[found] - reference.onset[true], detected.offset[found] - reference.offset[true]], 6
    )
    onsets, offsets = (np.histogram(np.abs(side), (*_SHIFT_EDGES, np.inf))[0].tolist() for side in shifts)
    median_onset, median_offset = np.median(shifts, axis=1).tolist() if len(true) else (None, None)
    return Shifts(_SHIFT_EDGES, onsets, offsets, median_onset, median_offset)
