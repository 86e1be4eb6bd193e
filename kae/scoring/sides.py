"""What may be scored: events by recording, or the lists that `detect` returns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

from kae.errors import KaeError, UsageError, unknown_name
from kae.events import Detections, Event
from kae.labels import FileStem, Labels, match_recordings

Side = Labels | Sequence[Event] | Sequence[Detections[Event]]

_UNNAMED = FileStem("recording")


def pair_recordings(names: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """As `match_recordings`; but a lone recording known only by its label file's name is the other side's lone one."""
    ours, theirs = list(names), list(others)
    if len(ours) == len(theirs) == 1 and (isinstance(ours[0], FileStem) or isinstance(theirs[0], FileStem)):
        return {ours[0]: theirs[0]}
    return match_recordings(ours, theirs)


def as_tables(reference: Side, *others: Side) -> list[Labels]:
    """Key every side by recording. A list of events is about one recording, so all sides are then cut to that one."""
    sides = [_keyed_if_many(side) for side in (reference, *others)]
    lists = [side for side in sides if not isinstance(side, Mapping)]
    if not lists:
        return cast(list[Labels], sides)
    name = next((side.recording for side in lists if isinstance(side, Detections) and side.recording), _UNNAMED)
    tables = [_only(name, side) if isinstance(side, Mapping) else {name: side} for side in sides]
    # Only the reference must have it: a table of detections has no row for a recording without events.
    if isinstance(sides[0], Mapping) and sides[0] and not tables[0]:
        raise KaeError(f"the reference has no labels for these events: {unknown_name('recording', name, sides[0])}")
    return tables


def _keyed_if_many(side: Side) -> Labels | Sequence[Event]:
    if isinstance(side, Mapping):
        return side
    if isinstance(side, str) or not isinstance(side, Iterable):
        raise UsageError(f"cannot score {side!r}; give events, such as kae.read_labels or a detector returns")
    items = side if isinstance(side, list) else list(side)
    if all(isinstance(item, Event) for item in items):
        return cast(Sequence[Event], items)
    named = {item.recording: item for item in items if isinstance(item, Detections) and item.recording}
    if len(named) < len(items):
        raise UsageError("each list of events must be of a different file; otherwise give {recording: events}")
    return named


def _only(name: str, table: Labels) -> Labels:
    if name is _UNNAMED and len(table) > 1:
        raise UsageError(f"a list of events names none of the table's {len(table)} recordings; give {{name: events}}")
    return {own: table[own] for own in pair_recordings([name], table).values()}
