"""A review: a table of events whose further columns say what was proposed. It says nothing of any other time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

from kae.events import Event
from kae.labels.base import EVENT_COLUMNS, seconds_text
from kae.labels.spreadsheets import csv_row, guarded
from kae.spans.events import covered, within

REVIEW_COLUMNS = (*EVENT_COLUMNS[:4], "proposed_label", "proposed_onset", "proposed_offset")
REJECTED = "background"  # the label of a proposal that was wrong
FLANK = 1.0  # seconds


@dataclass(frozen=True)
class Decision:
    event: Event  # what is there
    proposed: Event | None = None  # None for an event that the reviewer drew

    @property
    def is_rejection(self) -> bool:
        return self.event.label.casefold() == REJECTED

    @property
    def mistake(self) -> Event | None:
        """The proposal, if its label was wrong."""
        return self.proposed if self.proposed and self.proposed.label != self.event.label else None


Decisions = Mapping[str, Sequence[Decision]]


def judged(events: Sequence[Event], decisions: Sequence[Decision]) -> list[Event]:
    """The parts of the events of which the decisions say whether they are right.

    An event that runs on from an accepted one keeps its flanks, since those boundaries were accepted too.
    """
    silent, parts = [each.event for each in decisions if each.is_rejection and not each.proposed], []
    for label in sorted({event.label for event in events}):
        own = [event for event in events if event.label == label]
        accepted, proposed = (
            [span for span in spans if span and span.label.casefold() == label.casefold()]
            for spans in ([each.event for each in decisions], [each.proposed for each in decisions])
        )
        flanked = [Event(e.onset - FLANK, e.offset + max(FLANK, e.duration), label) for e in accepted]
        touches = covered(own, accepted) > 0
        parts += within(list(compress(own, touches)), [*flanked, *proposed, *silent])
        parts += within(list(compress(own, ~touches)), [*proposed, *silent])
    return parts


def review_rows(decisions: Decisions, delimiter: str) -> Iterator[str]:
    def cells(event: Event) -> list[str]:
        return [seconds_text(event.onset), seconds_text(event.offset), guarded(event.label)]

    yield csv_row(REVIEW_COLUMNS, delimiter)
    for name, own in sorted(decisions.items()):
        for decision in sorted(own, key=lambda decision: decision.event.onset):
            *times, label = cells(decision.proposed) if decision.proposed else ["", "", ""]
            yield csv_row([guarded(name), *cells(decision.event), label, *times], delimiter)
