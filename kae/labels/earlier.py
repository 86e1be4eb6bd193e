"""Reads back an output that is about to be replaced, with every field, so that some of its rows can be kept."""

import csv
import io
import json
from collections.abc import Sequence
from dataclasses import make_dataclass
from functools import cache
from pathlib import Path
from typing import Any

from kae.errors import KaeError
from kae.events import Detections, Event, Timeline
from kae.labels.base import UNLABELLED
from kae.labels.document import finished_records
from kae.labels.reading import read_events_or_spans
from kae.labels.spreadsheets import unguarded

_NUMBERS = ("onset", "offset", "confidence")


def read_earlier(path: Path, columns: Sequence[str]) -> dict[str, Detections[Event]]:
    """Each recording's events. A file that holds none of this kind, as one that --force replaces may, gives nothing."""
    try:
        text = path.read_text(encoding="utf-8-sig", errors="surrogateescape")
        if text.startswith('{"id"'):
            unsaid = ("id", "state", "withdrawn")
            records = [{k: v for k, v in record.items() if k not in unsaid} for record in finished_records(text)]
            return _by_recording(records, {}, columns)
        if text.startswith("{"):
            document = json.loads(text)
            durations = {entry["filename"]: entry["duration"] for entry in document["recordings"]}
            return _by_recording(document["events"], durations, columns)
        if text.startswith(("filename\t", "filename,", "filename;")):
            rows = csv.DictReader(io.StringIO(text), delimiter=text[len("filename")])
            return _by_recording([_record_of(row) for row in rows], {}, columns)
        return {name: Detections(events) for name, events in read_events_or_spans(path).items()}
    except FileNotFoundError, KaeError, KeyError, TypeError, ValueError, csv.Error:
        return {}


def _record_of(row: dict[str, str]) -> dict[str, Any]:
    cells = {name: cell for name, cell in row.items() if cell}
    return {
        name: float(cell.replace(",", ".")) if name in _NUMBERS else unguarded(cell) for name, cell in cells.items()
    }


def _by_recording(
    records: list[dict[str, Any]], durations: dict[str, float], columns: Sequence[str]
) -> dict[str, Detections[Event]]:
    found = {name: Detections[Event]([], name, Timeline(duration)) for name, duration in durations.items()}
    absent = {"event_label": UNLABELLED} | ({} if "onset" in columns else {"onset": 0.0, "offset": 0.0})
    for record in records:
        fields: dict[str, Any] = absent | record
        name, onset, offset, label = (fields.pop(key) for key in ("filename", "onset", "offset", "event_label"))
        scores = fields.pop("confidence", None), fields.pop("log_prob", None)
        event = _event_with(tuple(fields))(onset, offset, label, *scores, **fields)
        found.setdefault(name, Detections([], name)).append(event)
    return found


@cache
def _event_with(names: tuple[str, ...]) -> type[Event]:
    """An event with further fields, such as a context's posteriors."""
    return make_dataclass("EarlierEvent", names, bases=(Event,), frozen=True, kw_only=True)
