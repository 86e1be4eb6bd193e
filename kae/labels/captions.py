"""Turns events into captions for deaf viewers: one cue at a time, each long enough to read."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from kae.events import Event, Term, Vocabulary
from kae.labels.base import UNLABELLED
from kae.spans.events import joined

LEAST_SECONDS = 1.5
CHARACTERS_PER_SECOND = 15
REPEAT_SECONDS = 2.0  # a sound that comes again within this is one caption
LINE_CHARACTERS = 42


class Cue(NamedTuple):
    onset: float
    offset: float
    lines: Sequence[str]


def captions(events: Iterable[Event], vocabulary: Vocabulary) -> Iterator[Cue]:
    """A cue lasts until what is heard changes. It also names what begins while it is being read."""
    worded = (replace(event, label=_caption(event.label, vocabulary)) for event in events)
    waiting = deque(sorted(joined(worded, REPEAT_SECONDS), key=lambda event: event.onset))
    shown, now = list[Event](), 0.0
    while waiting or shown:
        if not shown:
            now, shown = waiting[0].onset, [waiting.popleft()]
        while waiting and waiting[0].onset < now + _reading_time(shown):
            shown.append(waiting.popleft())
        change = min([*(event.offset for event in shown), *([waiting[0].onset] if waiting else [])])
        end = max(change, now + _reading_time(shown))
        yield Cue(now, end, _lines(shown))
        # The last moments of a sound are not worth a cue of their own.
        shown, now = [event for event in shown if event.offset > end + LEAST_SECONDS / 3], end
        while waiting and waiting[0].onset <= now:
            shown.append(waiting.popleft())


def _caption(label: str, vocabulary: Vocabulary) -> str:
    return f"[{vocabulary.get(label, Term()).caption or (label or UNLABELLED).replace('_', ' ')}]"


def _texts(events: Iterable[Event]) -> list[str]:
    return list(dict.fromkeys(event.label for event in events))


def _reading_time(events: Iterable[Event]) -> float:
    return max(LEAST_SECONDS, len(" ".join(_texts(events))) / CHARACTERS_PER_SECOND)


def _lines(events: Iterable[Event]) -> list[str]:
    lines: list[str] = []
    for text in _texts(events):
        fits = lines and len(lines[-1]) + 1 + len(text) <= LINE_CHARACTERS
        lines.append(f"{lines.pop()} {text}" if fits else text)
    return lines
