"""Tells the totals that people add to a table from its events."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from statistics import fmean, median

from kae.events import Event
from kae.labels.collector import Collector, parse_seconds
from kae.labels.names import without_extension

_WORDS = (
    "totals? sums? mean average avg median min(?:imum)? max(?:imum)? count overall std stdev "
    "gesamt(?:summe|ergebnis|dauer)? insgesamt (?:zwischen)?summe ergebnis mittelwert durchschnitt anzahl "
    "totale totaal totalt totaux somme somma suma soma summa moyenne promedio gemiddelde razem yhteensä celkem toplam "
    "итого всего сумма 合計 合计 総計 总计 小計 平均 합계"
)
_WORD = re.compile(rf"\b(?:grand |sub-? ?|sous-)?(?:{'|'.join(_WORDS.split())})\b", re.IGNORECASE)
_search = lru_cache(maxsize=1024)(_WORD.search)  # labels and names repeat
# What may stand beside the word, as in "Total duration (s):".
_QUALIFIER = re.compile(r"\([^()]*\)|\b(?:of|all|duration|time|length|events|général|general)\b", re.IGNORECASE)
_IN_EVERY_EVENT = ("name", "label", "selection", "marker", "time_format")  # of a table that has these columns
_LONGEST_TOTAL = 300  # characters
_AGGREGATES: tuple[Callable[[list[float]], float], ...] = (sum, fmean, median, min, max)


class Totals:
    """`Total` or `Mean` may also be a class or a recording, so each word is judged where it first appears."""

    def __init__(self, found: Collector, *, any_label_is_a_class: bool) -> None:
        self._found = found
        self._any_label_is_a_class = any_label_is_a_class
        self._verdicts: dict[tuple[tuple[str, str], ...], bool] = {}

    def includes(self, row: dict[str, str], cells: Sequence[str]) -> bool:
        texts = {"label": row.get("label", ""), "name": row.get("name", ""), "first": next(filter(None, cells))}
        words = {place: word for place, text in texts.items() if (word := self._word(text))}
        if not words:
            return False
        has_times = all(re.match(r"[.,]?\d", row[role]) for role in _time_roles(row))
        if not has_times or any(row.get(role) == "" for role in _IN_EVERY_EVENT):
            return True
        key = tuple(words.items())
        if key not in self._verdicts:
            self._verdicts[key] = self._judge(words.keys(), row)
        return self._verdicts[key]

    def _word(self, text: str) -> str | None:
        """The word in `Total`, `Total time:` or a spreadsheet's `dog Total`, but not in `total silence`."""
        word = _search(text) if len(text) <= _LONGEST_TOTAL else None
        if not word:
            return None
        rest = (text[: word.start()] + text[word.end() :]).strip(" :=*-")
        is_subtotal = rest in self._found.first_use or (rest in self._found.recordings and " " in text)
        return word[0].casefold() if is_subtotal or not _QUALIFIER.sub("", rest).strip(" .:") else None

    def _judge(self, places: Collection[str], row: dict[str, str]) -> bool:
        recordings = self._found.recordings
        if "name" in places and recordings and all(without_extension(name) != name for name in recordings):
            return True
        everything = [event for events in recordings.values() for event in events]
        if any(_sums_up(row, events) for events in (everything, recordings.get(row.get("name", ""), []))):
            return True
        if "label" in places and not self._any_label_is_a_class:
            raise self._found.error(
                f"{row['label']!r} may be a total or a class; delete the row or, for a class, "
                "use the columns filename, onset, offset and event_label"
            )
        return False


def is_total_word(text: str) -> bool:
    return _WORD.fullmatch(text.rstrip(":")) is not None


def _time_roles(row: dict[str, str]) -> tuple[str, str]:
    return "onset", "offset" if "offset" in row else "duration"


def _sums_up(row: dict[str, str], events: Sequence[Event]) -> bool:
    start, end = (parse_seconds(row[role]) for role in _time_roles(row))
    if start is None or end is None or len(events) < 2:
        return False
    starts = [event.onset for event in events]
    ends = [event.offset if "offset" in row else event.duration for event in events]
    totals = [(aggregate(starts), aggregate(ends)) for aggregate in _AGGREGATES] + [(min(starts), max(ends))]
    return any(math.dist(total, (start, end)) < 0.01 for total in totals)
