"""Scores for other outputs than events: contexts, the boundaries of a segmentation, and sequences of labels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from kae.arrays import Ints
from kae.errors import KaeError
from kae.events import NO_CATEGORY
from kae.scoring.alignment import align
from kae.scoring.matching import largest_matching, pair_counts
from kae.scoring.measures import Measure, Scores, summarise
from kae.scoring.sides import Side
from kae.spans.table import Spans, check_not_piled, overlaps, starting_between

BOUNDARY_TOLERANCE = 0.3
MAX_SEQUENCE = 200_000  # events of one recording; the edit distance takes time with their square

_ROUNDING = 1e-9
_EDGE = 0.05  # seconds; two files may disagree on a recording's length by a frame or so


def context_scores(
    reference: Side,
    detected: Side,
    regions: Side | None = None,
    labels: Iterable[str] | None = None,
    resamples: int = 0,
    *,
    allow_absent: bool = False,
) -> Scores:
    """A context is right if it has the true label and covers more than half of the true span. `none` is no class."""
    aligned = align(reference, [detected], regions, labels, allow_absent=allow_absent)
    categories = [label for label in aligned.classes if label.casefold() != NO_CATEGORY]
    if categories != aligned.classes:
        aligned = align(reference, [detected], regions, categories, allow_absent=True)
    aligned.check_not_piled()
    true, found, shared = overlaps(aligned.reference, aligned.systems[0], by_label=True)
    right = shared > aligned.reference.duration[true] / 2 + _ROUNDING
    counts = pair_counts(aligned, aligned.systems[0], largest_matching(true[right], found[right]))
    return summarise(counts, aligned.classes, resamples)


def boundary_scores(
    reference: Side, detected: Side, tolerance: float = BOUNDARY_TOLERANCE, resamples: int = 0
) -> Measure:
    """Score a segmentation. Each onset and offset is a boundary, but for the start and the end of the recording."""
    aligned = align(reference, [detected])

    def boundaries(spans: Spans) -> Spans:
        keys = np.unique(np.tile(spans.recording, 2) + 1j * np.r_[spans.onset, spans.offset].round(6))
        keys = keys[(keys.imag > _EDGE) & (keys.imag < aligned.extents[keys.real.astype(int)] - _EDGE)]
        zeros = np.zeros(len(keys), int)
        return Spans(keys.real.astype(int), zeros, keys.imag, keys.imag, zeros)

    true, found = boundaries(aligned.reference), boundaries(aligned.systems[0])
    reach = tolerance + _ROUNDING
    check_not_piled(true, found, aligned.recordings, reach)
    near = starting_between(true.recording, true.onset - reach, true.onset + reach, found.recording + 1j * found.onset)
    counts = pair_counts(replace(aligned, reference=true, classes=["boundary"]), found, largest_matching(*near))
    return summarise(counts, ["boundary"], resamples).overall


@dataclass(frozen=True, slots=True)
class SequenceErrors:
    edits: int
    reference: int
    error_rate: float | None


def sequence_errors(
    reference: Side, detected: Side, regions: Side | None = None, labels: Iterable[str] | None = None
) -> SequenceErrors:
    """The edit distance between the true and the detected order of labels, summed over the recordings."""
    from rapidfuzz.distance import Levenshtein

    aligned = align(reference, [detected], regions, labels)

    def sequences(spans: Spans) -> list[Ints]:
        ordered = spans.take(np.lexsort((spans.onset, spans.recording)))
        return np.split(ordered.label, ordered.recording.searchsorted(np.arange(1, len(aligned.recordings))))

    edits = 0
    pairs = zip(sequences(aligned.reference), sequences(aligned.systems[0]), strict=True)
    for name, (true, found) in zip(aligned.recordings, pairs, strict=False):
        if min(len(true), len(found)) > MAX_SEQUENCE:
            raise KaeError(f"{name}: over the limit of {MAX_SEQUENCE:,} events a side for a sequence; split it")
        edits += Levenshtein.distance(true.tolist(), found.tolist())
    events = len(aligned.reference)
    return SequenceErrors(edits, events, edits / events if events else None)
