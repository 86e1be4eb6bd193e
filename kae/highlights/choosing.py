"""Fills a reel with the best moments, each cut in the pauses around it."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce

import numpy as np

from kae.events import Event
from kae.highlights.levels import Pauses
from kae.highlights.moments import Moment

SHORTEST_SECONDS = 2.0  # of a moment that has to be shortened
LEAST_ROOM_SECONDS = 3.0  # less would go to whatever is short, however poor
TAIL_SECONDS = 0.5
JUMP_SECONDS = 1.0  # leaving out less than this between two cuts would look like a fault
DECIBELS_PER_SECOND = 3.0  # how much quieter a pause must be, to be worth lying further from where a cut is wanted


def choose_cuts(moments: Iterable[tuple[int, Moment]], seconds: float) -> list[tuple[int, Event]]:
    """The moments come best first, with the number of their recording. The cuts come in order."""
    cuts: dict[int, list[Event]] = defaultdict(list)
    room = seconds
    for number, moment in moments:
        if cut := _cut(moment, cuts[number], room):
            room -= cut.duration
            cuts[number] = _with(cut, cuts[number])
            if room < LEAST_ROOM_SECONDS:
                break
    return [(number, cut) for number in sorted(cuts) for cut in sorted(cuts[number], key=lambda cut: cut.onset)]


def _cut(moment: Moment, taken: list[Event], room: float) -> Event | None:
    event = moment.event
    if any(cut.onset <= event.onset < cut.offset for cut in taken):
        return None
    earliest = max((cut.offset for cut in taken if cut.offset <= event.onset), default=-math.inf)
    latest = min((cut.onset for cut in taken if cut.onset > event.onset), default=math.inf)
    lead, least = min(moment.lead, room / 3), min(event.duration, SHORTEST_SECONDS)
    wanted = event.onset - lead, event.onset - 2 * lead / 3
    start = _best_pause(moment.pauses, wanted, (max(earliest, event.onset + least - room), event.onset))
    if start is None:
        return None
    start = earliest if start - earliest < JUMP_SECONDS else start
    last = min(latest, start + room)
    # A sound is heard to its end if there is room and a pause for that.
    wanted = min(event.offset + TAIL_SECONDS / 2, last - TAIL_SECONDS), event.offset + TAIL_SECONDS
    end = _best_pause(moment.pauses, wanted, (event.offset, last)) or _best_pause(
        moment.pauses, wanted, (event.onset + least, last)
    )
    if end is None:
        return None
    return replace(event, onset=start, offset=latest if latest == last and latest - end < JUMP_SECONDS else end)


def _best_pause(pauses: Pauses, wanted: tuple[float, float], allowed: tuple[float, float]) -> float | None:
    times = np.array(pauses.times)
    costs = pauses.decibels + DECIBELS_PER_SECOND * np.abs(times - np.clip(times, *wanted))
    inside = (allowed[0] <= times) & (times <= allowed[1])
    return float(times[inside][costs[inside].argmin()]) if inside.any() else None


def _with(cut: Event, taken: list[Event]) -> list[Event]:
    """Cuts that touch become one."""
    touching = [other for other in taken if cut.onset == other.offset or cut.offset == other.onset]
    return [*(other for other in taken if other not in touching), reduce(Event.joined, touching, cut)]
