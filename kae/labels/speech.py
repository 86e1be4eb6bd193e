"""The formats of speech tools, whose fields are split at white space: CTM, RTTM and Kaldi's `segments`."""

import io
from collections.abc import Iterable, Iterator

from kae.events import Event
from kae.labels.base import (
    UNLABELLED,
    Renderer,
    Timeline,
    confidence_text,
    percent_decoded,
    percent_encoded,
    seconds_text,
)
from kae.labels.collector import Collector


def _field(text: str) -> str:
    return percent_encoded(text, r"\s|^;")


def _records(text: str, found: Collector, form: str, fewest: int) -> Iterator[list[str]]:
    """Each line's fields, padded to as many as `form` names."""
    most = len(form.split())
    for number, line in enumerate(io.StringIO(text), 1):
        found.line = number
        fields = line.split()
        if fields and not fields[0].startswith(";;"):
            if not fewest <= len(fields) <= most:
                raise found.error(f"found {len(fields)} fields, expected: {form}")
            yield [percent_decoded(field) for field in fields] + [""] * (most - len(fields))


class Ctm(Renderer):
    suffix = ".ctm"
    holds_many = True

    def body(self, name: str, events: Iterable[Event], timeline: Timeline) -> Iterator[str]:
        for event in events:
            times = f"{seconds_text(event.onset)} {seconds_text(round(event.offset, 6) - round(event.onset, 6))}"
            line = f"{_field(name)} 1 {times} {_field(event.label or UNLABELLED)} {confidence_text(event)}"
            yield line.rstrip() + "\n"


def read_ctm(text: str, found: Collector) -> None:
    form = "recording channel onset duration label [confidence]"
    for name, _, start, duration, label, confidence in _records(text, found, form, 5):
        onset = found.seconds(start, "onset")
        found.add(name, Event(onset, found.end(onset, duration), label, found.confidence(confidence)))


def read_rttm(text: str, found: Collector) -> None:
    form = "SPEAKER recording channel onset duration <NA> <NA> label [confidence] [<NA>]"
    for kind, name, _, start, duration, _, _, label, confidence, _ in _records(text, found, form, 8):
        if kind.upper() == "SPEAKER":
            onset = found.seconds(start, "onset")
            probability = found.confidence(confidence.removeprefix("<NA>"))
            found.add(name, Event(onset, found.end(onset, duration), label.removeprefix("<NA>"), probability))
        elif kind != "SPKR-INFO":
            found.warn("left out a line whose type is not SPEAKER")
    if not found.recordings:
        found.recording(None)


class Segments(Renderer):
    suffix = ".segments"
    holds_many = True

    def body(self, name: str, events: Iterable[Event], timeline: Timeline) -> Iterator[str]:
        recording = _field(name)
        for event in events:
            # Padded milliseconds, so that the byte order that Kaldi wants is the order in time.
            utterance = f"{recording}-{round(event.onset * 1000):09d}-{round(event.offset * 1000):09d}"
            yield f"{utterance} {recording} {seconds_text(event.onset)} {seconds_text(event.offset)}\n"


def read_segments(text: str, found: Collector) -> None:
    for _, name, onset, offset in _records(text, found, "utterance recording onset offset", 4):
        found.add(name, Event(found.seconds(onset, "onset"), found.seconds(offset, "offset"), UNLABELLED))
