"""Interval arithmetic on the events of one recording."""

import heapq
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from kae.arrays import Floats
from kae.events import Event
from kae.spans.table import Spans, overlaps


def flatten(events: Iterable[Event], backgrounds: Collection[str] = ()) -> list[Event]:
    """Resolve overlaps. An effect wins over a background, and otherwise the shorter event; equal labels join."""
    waiting = sorted(joined(events), key=lambda event: event.onset, reverse=True)
    times = sorted({time for event in waiting for time in (event.onset, event.offset)})
    sounding: list[tuple[bool, float, str, float]] = []
    flat: list[Event] = []
    previous = None
    for start, end in pairwise(times):
        while waiting and waiting[-1].onset <= start:
            event = waiting.pop()
            heapq.heappush(sounding, (event.label in backgrounds, event.duration, event.label, event.offset))
        while sounding and sounding[0][-1] <= start:
            heapq.heappop(sounding)
        winner = sounding[0] if sounding else None
        if winner:
            flat.append(Event(flat.pop().onset if winner is previous else start, end, winner[2]))
        previous = winner
    return flat


def within(events: Sequence[Event], regions: Sequence[Event]) -> list[Event]:
    """The parts of the events that lie inside the regions."""
    parts = _table(events).within(_table(regions).merged())
    times = zip(parts.source.tolist(), parts.onset.tolist(), parts.offset.tolist(), strict=True)
    return [replace(events[index], onset=onset, offset=offset) for index, onset, offset in times]


def covered(events: Sequence[Event], others: Sequence[Event], *, same_label: bool = False) -> Floats:
    """How many seconds of each event the others cover."""
    labels = sorted({event.label for event in (*events, *others)}) if same_label else []
    indices, _, seconds = overlaps(_table(events, labels), _table(others, labels).merged(), by_label=True)
    return np.bincount(indices, seconds, len(events)).astype(float)


def overlapping_pairs(events: Sequence[Event]) -> list[tuple[Event, Event, float]]:
    """Each pair in both orders, and each event with itself, with the seconds that they share."""
    ones, others, seconds = (part.tolist() for part in overlaps(_table(events), _table(events), by_label=True))
    return [(events[one], events[other], shared) for one, other, shared in zip(ones, others, seconds, strict=True)]


def gaps(events: Sequence[Event], span: Event, label: str) -> list[Event]:
    """The parts of the span that the events, which are flat and inside it, leave free."""
    edges = [span.onset, *(time for event in events for time in (event.onset, event.offset)), span.offset]
    return [Event(start, end, label) for start, end in zip(edges[::2], edges[1::2], strict=True) if end > start]


def _table(events: Sequence[Event], labels: Sequence[str] = ()) -> Spans:
    """Without `labels`, all events count as of one."""
    numbers = {label: number for number, label in enumerate(labels)}
    own_labels = np.array([numbers.get(event.label, 0) for event in events], int)
    onsets, offsets = np.array([(event.onset, event.offset) for event in events], float).reshape(-1, 2).T
    return Spans(np.zeros(len(events), int), own_labels, onsets, offsets, np.arange(len(events)))


def joined(events: Iterable[Event], gap: float = 0.0) -> list[Event]:
    """Those of one label that overlap, or lie less than `gap` apart, become one. They are given label by label."""
    result: list[Event] = []
    for event in sorted(events, key=lambda event: (event.label, event.onset)):
        is_near = result and result[-1].label == event.label and event.onset < result[-1].offset + gap
        result.append(result.pop().joined(event) if is_near else event)
    return result
