"""The events that a system got wrong, for a person to look at and listen to."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from kae.events import Event
from kae.labels import Labels
from kae.scoring.alignment import Aligned, align
from kae.scoring.sides import Side
from kae.spans.table import Spans, longest_overlaps, overlaps


@dataclass(frozen=True, slots=True)
class Mistake:
    """An event of which the other side gives the same label to less than half."""

    recording: str  # as the event's own side names it
    index: int  # among that recording's events
    event: Event  # cut to the scored regions
    wrong_seconds: float
    instead: str | None  # the other label that overlaps it most on the other side


def find_mistakes(
    reference: Side, detected: Side, regions: Side | None = None, labels: Iterable[str] | None = None
) -> tuple[list[Mistake], list[Mistake]]:
    """The misses and the false alarms, each with the most wrong seconds first."""
    aligned = align(reference, [detected], regions, labels)
    aligned.check_not_piled()
    true, found = aligned.reference, aligned.systems[0]
    misses = _unconfirmed(aligned, true, found, aligned.sides[0], aligned.names[0])
    return misses, _unconfirmed(aligned, found, true, aligned.sides[1], aligned.names[1])


def _unconfirmed(aligned: Aligned, ours: Spans, theirs: Spans, side: Labels, names: dict[int, str]) -> list[Mistake]:
    our, _, shared = overlaps(ours, theirs.merged(), by_label=True)
    wrong = ours.duration - np.bincount(our, shared, len(ours))
    paired, rival = longest_overlaps(ours, theirs, by_label=False)
    differs = ours.label[paired] != theirs.label[rival]
    instead = {
        i: aligned.classes[label] for i, label in zip(paired[differs], theirs.label[rival[differs]], strict=True)
    }
    mistakes = []
    for i in np.flatnonzero(wrong > ours.duration / 2 + 1e-9):
        name, index = names[ours.recording[i]], int(ours.source[i])
        event = replace(side[name][index], onset=float(ours.onset[i]), offset=float(ours.offset[i]))
        mistakes.append(Mistake(name, index, event, float(wrong[i]), instead.get(i)))
    return sorted(mistakes, key=lambda mistake: -mistake.wrong_seconds)
