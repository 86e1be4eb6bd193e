"""Praat's TextGrid."""

import re
from collections.abc import Iterable, Iterator

from kae.events import Event
from kae.labels.base import UNLABELLED, Renderer, Timeline
from kae.labels.collector import Collector, parse_seconds

_TOKEN = re.compile(r'"(?:[^"]++|"")*+"|!.*|[^\s="]+')


class TextGrid(Renderer):
    suffix = ".TextGrid"

    def body(self, name: str, events: Iterable[Event], timeline: Timeline) -> Iterator[str]:
        from praatio.utilities.textgrid_io import getTextgridAsStr

        # A tier cannot hold overlaps, so each event goes to the first tier that is free.
        lanes: list[list[tuple[float, float, str]]] = [[]]
        for span in sorted((round(e.onset, 6), round(e.offset, 6), e.label or UNLABELLED) for e in events):
            if all(lane and lane[-1][1] > span[0] for lane in lanes):
                lanes.append([])
            next(lane for lane in lanes if not lane or lane[-1][1] <= span[0]).append(span)
        extent = {"xmin": 0, "xmax": max([timeline.duration or 0, *(lane[-1][1] for lane in lanes if lane)]) or 1}
        tiers = [
            {"class": "IntervalTier", "name": f"events {number}" if number > 1 else "events", "entries": lane, **extent}
            for number, lane in enumerate(lanes, 1)
        ]
        yield getTextgridAsStr({"tiers": tiers, **extent}, "long_textgrid", includeBlankSpaces=True)


class _Values:
    """The numbers and quoted texts of a Praat file, which are the same in its long and its short form.

    praatio's parser is not used: it takes a truncated file for a whole one, and splits labels that look like syntax.
    """

    def __init__(self, text: str, found: Collector) -> None:
        self.found = found
        self.tokens = self._scan(text)

    def _scan(self, text: str) -> Iterator[str]:
        self.found.line, position = 1, 0
        for token in _TOKEN.finditer(text):
            if token[0][0] in '"-.0123456789':
                self.found.line += text.count("\n", position, token.start())
                position = token.start()
                yield token[0]

    def _next(self) -> str:
        token = next(self.tokens, None)
        if token is None:
            raise self.found.error("the TextGrid ends before all that it announces; is it cut short?")
        return token

    def text(self) -> str:
        token = self._next()
        if not token.startswith('"'):
            raise self.found.error(f"expected text in quotes, found {token[:40]}")
        return token[1:-1].replace('""', '"').strip()

    def number(self) -> float:
        token = self._next()
        value = parse_seconds(token)
        if value is None:
            raise self.found.error(f"expected a number, found {token[:40]!r}")
        return value + 0.0  # Praat may write -0

    def count_after_extent(self) -> range:
        _, _, count = self.number(), self.number(), self.number()
        if not count.is_integer():
            raise self.found.error(f"expected a count, found {count}")
        return range(int(count))


def read_textgrid(text: str, found: Collector) -> None:
    found.recording(None)
    if not text.strip():
        return
    values = _Values(text, found)
    if not values.text().startswith("ooTextFile") or values.text() != "TextGrid":
        raise found.error("not a TextGrid in Praat's text form")
    for _ in values.count_after_extent():
        has_intervals = values.text() == "IntervalTier"
        values.text()  # the tier's name
        for _ in values.count_after_extent():
            onset = values.number()
            offset = values.number() if has_intervals else onset
            if label := values.text():
                found.add(None, Event(onset, offset, label))
    if next(values.tokens, None) is not None:
        raise found.error("the TextGrid holds more than it announces")
