"""What users ask to have done to events: dropping the doubtful ones, joining near ones, and padding."""

import math
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Self

from kae.errors import UsageError
from kae.events import Event

# One number for all labels; a number by label, where "" stands for the others; or text such as "0.5,siren=0.9".
MinConfidence = float | Mapping[str, float] | str
Horizons = Mapping[str, float]  # by label, the time before which no further event of it begins


@dataclass(frozen=True)
class Refinement:
    least: Mapping[str, float] = field(default_factory=dict)  # confidence by label; "" stands for the others
    merge_gap: float = 0.0
    pad: float = 0.0

    @classmethod
    def of(
        cls, min_confidence: MinConfidence, merge_gap: float, pad: float, meanings: Callable[[str], list[str]]
    ) -> Self:
        """`meanings` gives the labels that a name stands for. A sound's own value wins over its family's."""
        given = _parsed(min_confidence) if isinstance(min_confidence, str) else min_confidence
        given = given if isinstance(given, Mapping) else {"": given}
        for value in given.values():
            if not 0 <= value <= 1:
                raise UsageError(f"a confidence lies between 0 and 1, and {value:g} does not")
        for title, seconds in (("gap to merge", merge_gap), ("padding", pad)):
            if not 0 <= seconds < math.inf:
                raise UsageError(f"the {title} must be 0 or more seconds, not {seconds:g}")
        named = [(meanings(name) if name else [""], value) for name, value in given.items()]
        named.sort(key=lambda pair: -len(pair[0]))
        return cls({label: value for labels, value in named for label in labels}, merge_gap, pad)

    def keeps(self, event: Event) -> bool:
        """By the three decimals that a table shows."""
        least = self.least.get(event.label, self.least.get("", 0))
        return event.confidence is None or round(event.confidence, 3) >= least

    @property
    def reach(self) -> float:
        """Events of one label that are this near become one, since their padding must not overlap either."""
        return max(self.merge_gap, 2 * self.pad)


def _parsed(text: str) -> dict[str, float]:
    values: dict[str, float] = {}
    for item in filter(None, map(str.strip, text.replace(";", ",").split(","))):
        name, _, number = (part.strip() for part in item.rpartition("="))
        try:
            value = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
        except ValueError:
            value = math.nan
        if math.isnan(value) or name in values or (values and not name and number.isdecimal()):
            raise UsageError(f"cannot read the confidences {text!r}; give each once, with a point: 0.5,siren=0.9")
        values[name] = value
    return values


class Refiner[E: Event]:
    """Takes each label's events in order, and gives each back once no later one can join it."""

    def __init__(self, refinement: Refinement) -> None:
        self._refinement = refinement
        self._held: dict[str, E] = {}

    def push(self, events: Iterable[E], horizons: Callable[[], Horizons] = dict) -> list[E]:
        kept, reach = filter(self._refinement.keeps, events), self._refinement.reach
        if not reach:
            return list(kept)
        done = []
        for event in kept:
            earlier = self._held.get(event.label)
            if earlier and round(event.onset - earlier.offset, 6) <= reach:
                event = earlier.joined(event)
            elif earlier:
                done.append(earlier)
            self._held[event.label] = event
        for label, horizon in horizons().items() if self._held else ():
            if label in self._held and round(horizon - self._held[label].offset, 6) > reach:
                done.append(self._held.pop(label))
        return [self._padded(event, math.inf) for event in sorted(done, key=lambda event: event.offset)]

    def finish(self, events: Iterable[E] = (), duration: float | None = None) -> list[E]:
        return self.push(events) + [self._padded(event, duration or math.inf) for event in self._held.values()]

    def guesses(self, events: Iterable[E]) -> list[E]:
        """What it would give back if these were the last. It stays as it is."""
        trial = copy(self)
        trial._held = dict(self._held)
        return trial.finish(events)

    def _padded(self, event: E, duration: float) -> E:
        pad = self._refinement.pad
        offset = max(event.offset, min(round(event.offset + pad, 6), duration))
        return replace(event, onset=max(0.0, round(event.onset - pad, 6)), offset=offset)
