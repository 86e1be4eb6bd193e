"""Labelled spans as the search sees them: one sound at a time."""

import heapq
from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from kae.events import Event


def flatten(events: Iterable[Event], backgrounds: Collection[str] = ()) -> list[Event]:
    """Resolve overlaps. An effect wins over a background, and otherwise the shorter event; equal labels join."""
    waiting = sorted(_joined(events), key=lambda event: event.onset, reverse=True)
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


def within(events: Iterable[Event], regions: Sequence[Event]) -> list[Event]:
    """The parts of the events inside the regions, which are in order and do not overlap."""
    parts: list[Event] = []
    for event in events:
        own: list[Event] = []
        index = bisect_right(regions, event.onset, key=lambda region: region.offset)
        while index < len(regions) and regions[index].onset < event.offset:
            onset, offset = max(event.onset, regions[index].onset), min(event.offset, regions[index].offset)
            onset = own.pop().onset if own and own[-1].offset == onset else onset
            own.append(replace(event, onset=onset, offset=offset))
            index += 1
        parts += own
    return parts


def gaps(events: Sequence[Event], span: Event, label: str) -> list[Event]:
    """The parts of the span that the events, which are flat and inside it, leave free."""
    edges = [span.onset, *(time for event in events for time in (event.onset, event.offset)), span.offset]
    return [Event(start, end, label) for start, end in zip(edges[::2], edges[1::2], strict=True) if end > start]


def _joined(events: Iterable[Event]) -> list[Event]:
    joined: list[Event] = []
    for event in sorted(events, key=lambda event: (event.label, event.onset)):
        if joined and joined[-1].label == event.label and event.onset < joined[-1].offset:
            joined[-1] = replace(joined[-1], offset=max(joined[-1].offset, event.offset))
        else:
            joined.append(event)
    return joined
