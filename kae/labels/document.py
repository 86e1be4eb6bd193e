"""JSON and JSON Lines, the formats that hold every field of an event."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import count
from typing import Any

from kae import __version__
from kae.events import Event, Notice
from kae.labels.base import EVENT_COLUMNS, FURTHER_COLUMNS, Renderer, Style, Timeline
from kae.labels.collector import Collector


def _plain(value: Any) -> Any:
    """Nested fields as JSON values, under the names that the tables use."""
    if isinstance(value, dict):
        return {"event_label" if key == "label" else key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return round(value, 6) if isinstance(value, float) else value


def _dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=lambda array: _plain(array.tolist()))


class _Records(Renderer):
    holds_many = True
    needs_times = False
    further_columns = FURTHER_COLUMNS

    def _record(self, name: str, event: Event, timeline: Timeline) -> dict[str, Any]:
        unwanted = set(EVENT_COLUMNS) - set(self.columns)
        fields = {"filename": name} | _plain(asdict(event)) | self.further_values(event, timeline)
        return {key: value for key, value in fields.items() if key not in unwanted and value is not None}


class JsonLines(_Records):
    """A line for each event's start, and one for its end. Only notices come early; an event gives both at once."""

    suffix = ".jsonl"

    def __init__(self, style: Style) -> None:
        super().__init__(style)
        self._ids = count(1)
        self._open: dict[tuple[int | None, int], int] = {}  # by channel and the notice's own id

    def body(self, name: str, events: Iterable[Event], timeline: Timeline) -> Iterator[str]:
        for event in events:
            record = self._record(name, event, timeline)
            key, state = (timeline.channel, record.pop("id", 0)), record.pop("state", None)
            if state != "end":
                self._open[key] = next(self._ids)
                known = {column: None if column.startswith("offset") else record.get(column) for column in self.columns}
                yield _dumps({"id": self._open[key], "state": "start"} | known) + "\n"
            if state != "start":
                yield _dumps({"id": self._open.pop(key), "state": "end"} | record | _verdict(event)) + "\n"


def _verdict(event: Event) -> dict[str, bool]:
    return {"withdrawn": isinstance(event, Notice) and event.withdrawn}


class Json(_Records):
    suffix = ".json"

    def __init__(self, style: Style) -> None:
        super().__init__(style)
        self._recordings: dict[str, str] = {}
        self._separator = " "

    def head(self) -> str:
        facts = {"kae_version": __version__, **self.style.about}
        return "{\n" + "".join(f" {_dumps(key)}: {_dumps(fact)},\n" for key, fact in facts.items()) + ' "events": [\n'

    def body(self, name: str, events: Iterable[Event], timeline: Timeline) -> Iterator[str]:
        for event in events:
            # The comma leads, so that a live event is a whole line as soon as it is known.
            yield f" {self._separator}{_dumps(self._record(name, event, timeline))}\n"
            self._separator = ","
        self._recordings[name] = _dumps(_plain({"filename": name, "duration": timeline.duration}))

    def tail(self) -> str:
        return ' ],\n "recordings": [\n  ' + ",\n  ".join(self._recordings.values()) + "\n ]\n}\n"


def finished_records(lines: str, **options: Any) -> list[Any]:
    """Those of JSON Lines that are events. The `options` are those of `json.loads`."""
    records, start = [], 0
    for line in lines.split("\n"):
        try:
            records += [json.loads(line, **options)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise json.JSONDecodeError(error.msg, lines, start + error.pos) from error
        start += len(line) + 1
    return [r for r in records if not isinstance(r, dict) or not (r.get("state") == "start" or r.get("withdrawn"))]


def read_json(text: str, found: Collector) -> None:
    # Numbers stay text, to pass the same checks as a table's.
    as_text: dict[str, Any] = {"parse_float": str, "parse_int": str, "parse_constant": str}
    first_line = text.lstrip().partition("\n")[0].rstrip()
    is_lines = first_line.startswith("{") and first_line.endswith("}") and '"events"' not in first_line
    try:
        document = finished_records(text, **as_text) if is_lines else json.loads(text.strip() or "[]", **as_text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise found.error(f"not valid JSON: {error}") from error
    document = document if isinstance(document, dict) else {"events": document}
    for recording in _records(document.get("recordings", []), "recordings", found):
        found.recording(recording.get("filename"))
    records = list(_records(document.get("events"), "events", found))
    has_labels = any(record.keys() & {"event_label", "label"} for record in records)
    for number, record in enumerate(records, 1):
        found.part = f"event {number}"
        onset, offset = (found.seconds(record.get(key, ""), key) for key in ("onset", "offset"))
        name, label = record.get("filename"), record.get("event_label", record.get("label", ""))
        if has_labels:
            found.add(name, Event(onset, offset, label, found.confidence(record.get("confidence", ""))))
        else:
            found.add_unlabelled(name, onset, offset)
    if not found.recordings and "recordings" not in document:
        found.recording(None)


def _records(value: Any, key: str, found: Collector) -> Iterator[dict[str, str]]:
    if not isinstance(value, list) or not all(isinstance(record, dict) for record in value):
        raise found.error(f"expected {key!r} to be a list of objects")
    for record in value:
        yield {field: item.strip() if isinstance(item, str) else "" for field, item in record.items()}
