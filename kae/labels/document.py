"""JSON, the one format that holds every field of an event."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from kae import __version__
from kae.events import Event
from kae.labels.base import EVENT_COLUMNS, Renderer, Timeline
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


class Json(Renderer):
    suffix = ".json"
    holds_many = True
    needs_times = False

    def __init__(self, columns: Sequence[str], about: Mapping[str, Any]) -> None:
        super().__init__(columns, about)
        self._recordings: dict[str, str] = {}
        self._separator = " "

    def head(self) -> str:
        facts = {"kae_version": __version__, **self.about}
        return "{\n" + "".join(f" {_dumps(key)}: {_dumps(fact)},\n" for key, fact in facts.items()) + ' "events": [\n'

    def body(self, name: str, events: Iterable[Event], timeline: Timeline) -> Iterator[str]:
        unwanted = set(EVENT_COLUMNS) - set(self.columns)
        for event in events:
            fields = {"filename": name} | _plain(asdict(event))
            record = {key: value for key, value in fields.items() if key not in unwanted and value is not None}
            # The comma leads, so that a live event is a whole line as soon as it is known.
            yield f" {self._separator}{_dumps(record)}\n"
            self._separator = ","
        self._recordings[name] = _dumps(_plain({"filename": name, "duration": timeline.duration}))

    def tail(self) -> str:
        return ' ],\n "recordings": [\n  ' + ",\n  ".join(self._recordings.values()) + "\n ]\n}\n"


def read_json(text: str, found: Collector) -> None:
    try:
        # Numbers stay text, to pass the same checks as a table's.
        document = json.loads(text.strip() or "[]", parse_float=str, parse_int=str, parse_constant=str)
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
