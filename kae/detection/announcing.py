"""Says that a sound has begun while the search is still undecided, and later how that turned out."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import count

from kae.detection.refining import Horizons
from kae.events import Event, Notice


class Announcer:
    """Each start gets exactly one end, and the ends that are not withdrawn are the detector's events."""

    def __init__(self) -> None:
        self._ids = count(1)
        self._open: list[Notice] = []  # starts without an end, each with the span in which it was last guessed

    def push(self, finished: Iterable[Event], guesses: Iterable[Event], horizons: Horizons) -> list[Notice]:
        """A label without a horizon has no more events to come."""
        notices = []
        for event in finished:
            start = self._take(event)
            if start is None:
                notices.append(start := self._start(event))
            notices.append(Notice(*_fields(event), start.id, "end"))
        guessed = []
        for event in guesses:
            start = self._take(event)
            if start is None:
                notices.append(start := self._start(event))
            guessed.append(Notice(*_fields(event), start.id, "start"))
        # A guess that has lost its lead may win it back, until the search has decided that time.
        awaited = [start for start in self._open if horizons.get(start.label, start.offset) < start.offset]
        notices += [replace(start, state="end", withdrawn=True) for start in self._open if start not in awaited]
        self._open = sorted(guessed + awaited, key=lambda start: start.id)
        return notices

    def _start(self, event: Event) -> Notice:
        return Notice(*_fields(event), next(self._ids), "start")

    def _take(self, event: Event) -> Notice | None:
        """The first open start that the event bears out."""
        for index, start in enumerate(self._open):
            if start.label == event.label and start.onset < event.offset and event.onset < start.offset:
                return self._open.pop(index)
        return None


def _fields(event: Event) -> tuple[float, float, str, float | None, float | None]:
    return event.onset, event.offset, event.label, event.confidence, event.log_prob
