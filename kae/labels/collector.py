"""Checks the spans that a reader finds, in the same way for every format."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Self

from kae.errors import KaeError
from kae.events import Event
from kae.labels.base import UNLABELLED
from kae.labels.decisions import Decision
from kae.labels.names import FileStem
from kae.messages import log

MAX_SECONDS = 10_000_000  # 115 days
NOT_UTF8 = "not text in UTF-8; save the labels as UTF-8 text or CSV"

_TIME = re.compile(
    r"(?:(?:(\d{1,4}):)?(\d{1,6}):(?=[0-5]?\d(?!\d)))?([-+]?(?:\d+[.,]?\d*+|[.,]\d+)(?:[eE][-+]?\d+)?)\s*(?:s|secs?)?",
    re.ASCII,
)
_LONGEST_TIME = 64  # characters
_GROUPED = re.compile(
    r"(?!\d+[.,]\d+$)[1-9]\d{0,2}([.,'\u2019 \xa0\u202f])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?", re.ASCII
)
_RAW_BYTE = re.compile("[\udc80-\udcff]")


def ungrouped(text: str) -> str:
    """Drop the marks between thousands, where the number itself shows what they are."""
    grouped = _GROUPED.fullmatch(text)
    return text.replace(grouped[1], "") if grouped else text


def parse_seconds(text: str) -> float | None:
    """Read `83.5`, `83,5`, `1,083.5`, `1:23.5` or `0:01:23.5`; None for anything else."""
    found = _TIME.fullmatch(ungrouped(text)) if len(text) <= _LONGEST_TIME else None
    if not found:
        return None
    hours, minutes, seconds = found.groups()
    value = float(seconds.replace(",", "."))
    return value if minutes is None else round(3600 * int(hours or 0) + 60 * int(minutes) + value, 9)


class NoLabelsError(KaeError):
    """Events were asked of a file that holds only spans."""


class Collector:
    """Gathers the events of one file. Its reader keeps `line` up to date, for the messages."""

    def __init__(self, path: Path, stem: str, *, labelled: bool) -> None:
        self.path = path
        self.stem = FileStem(stem)
        self.labelled = labelled  # false for regions, whose labels mean nothing
        self.line = 0
        self.part = ""  # stands for the line in JSON
        self.recordings: dict[str, list[Event]] = {}
        self.decisions: dict[str, list[Decision]] | None = None  # if it is a review
        self.has_other_text = False
        self.first_use: dict[str, str] = {}  # the place of each label
        self._warnings: dict[str, tuple[str, int]] = {}

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line or self.part}".removesuffix(":")

    @property
    def would_lose_text(self) -> bool:
        """Whether writing its events back would drop something that the file holds."""
        return self.has_other_text or any(cause.startswith("left out") for cause in self._warnings)

    def error(self, cause: str) -> KaeError:
        return KaeError(f"{self.place}: {cause}")

    def warn(self, cause: str) -> None:
        """Note a doubt. Each is given once, with its first line and a count."""
        place, count = self._warnings.get(cause) or (self.place, 0)
        self._warnings[cause] = (place, count + 1)

    def seconds(self, text: str, role: str) -> float:
        value = parse_seconds(text)
        if value is None:
            found = f"{text[:40]!r} is not a time" if text else "is missing"
            raise self.error(f"the {role} {found}; write seconds (83.5) or minutes and seconds (1:23.5)")
        return value

    def end(self, onset: float, duration: str) -> float:
        return round(onset + self.seconds(duration, "duration"), 9)

    def confidence(self, text: str) -> float | None:
        if not text:
            return None
        try:
            value = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
        except ValueError:
            value = -1
        if 0 <= value <= 1:
            return value
        self.warn("ignored a confidence that is not a number in 0..1")
        return None

    def recording(self, name: str | None) -> list[Event]:
        """Note that a recording exists, with or without events. None is the one that the file belongs to."""
        if name and name not in self.recordings and _RAW_BYTE.search(name):
            self.warn("a recording's name is not in UTF-8, so it matches only a name of the same bytes")
        return self.recordings.setdefault(self.stem if name is None else name, [])

    def add(self, name: str | None, event: Event) -> None:
        events = self.recording(name)
        if event.offset < event.onset:
            raise self.error(f"the event ends at {event.offset:g} s, before it starts at {event.onset:g} s")
        if not 0 <= event.onset <= event.offset <= MAX_SECONDS:
            raise self.error(f"{event.onset:g} to {event.offset:g} s lies outside 0 to {MAX_SECONDS:,} s")
        # Editors mark points on purpose. In a list of recordings' events it is an event, which sed_eval counts.
        if event.onset == event.offset and name is None:
            self.warn("left out a point label, which has no duration")
        elif not self.labelled:
            events.append(replace(event, label=UNLABELLED))
        elif not event.label:
            self.warn("left out a span with no label")
        else:
            events.append(event)
            if event.onset == event.offset:
                self.warn("an event has no duration")
            if event.label not in self.first_use:
                if _RAW_BYTE.search(event.label):
                    raise self.error(NOT_UTF8)
                self.first_use[event.label] = self.place

    def decide(self, name: str | None, decision: Decision) -> None:
        """Add a row of a review. A rejection is a region, and no event."""
        count = len(self.recording(name))
        self.add(name, decision.event)
        if self.decisions is not None and len(self.recording(name)) > count:
            self.decisions.setdefault(self.stem if name is None else name, []).append(decision)
            if decision.is_rejection and self.labelled:
                self.recording(name).pop()

    def add_unlabelled(self, name: str | None, onset: float, offset: float) -> None:
        """Add a span from a file that has no labels at all. It may be a region, but is no event of any class."""
        if self.labelled:
            raise NoLabelsError(
                f"{self.place}: the spans have no labels; add a column 'event_label', "
                "or use the file with --regions or --rule boundaries"
            )
        self.add(name, Event(onset, offset, UNLABELLED))

    def finish(self) -> Self:
        for cause, (place, count) in self._warnings.items():
            log.warning("%s: %s%s", place, cause, f" (and {count - 1} more)" if count > 1 else "")
        return self
