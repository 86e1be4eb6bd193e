"""The formats of speech tools, whose fields are split at white space: CTM, RTTM and Kaldi's `segments`."""

import io
import re
from collections.abc import Iterable, Iterator

from kae.data.directory import TO_THE_END, WavScp
from kae.events import Event
from kae.keyed import BYTE_ORDER_MARK, read_table
from kae.labels.base import (
    UNLABELLED,
    Renderer,
    Timeline,
    confidence_text,
    percent_decoded,
    percent_encoded,
    seconds_text,
)
from kae.labels.collector import Collector, parse_seconds

_NO_VALUE = ("", "NA", "<NA>")
_RTTM_TYPE = re.compile(r"[A-Za-z/_-]+")


def _field(text: str) -> str:
    return percent_encoded(text, r"\s|^;")


def _records(text: str, found: Collector, form: str, fewest: int) -> Iterator[list[str]]:
    """Each line's fields, padded to as many as `form` names."""
    most = len(form.split())
    for number, line in enumerate(io.StringIO(text), 1):
        found.line = number
        fields = line.lstrip(BYTE_ORDER_MARK).split()
        if fields and not fields[0].startswith(";;"):
            if not fewest <= len(fields) <= most:
                raise found.error(f"found {len(fields)} fields, expected: {form}")
            yield [percent_decoded(field) for field in fields] + [""] * (most - len(fields))


def _confidence(field: str, found: Collector) -> float | None:
    if field.upper() in _NO_VALUE:
        return None
    if field[0].isalpha() and field.lower() != "nan":
        raise found.error(
            f"expected a confidence or NA after the label, found {field!r}; write a label's spaces as %20"
        )
    return found.confidence(field)


class Ctm(Renderer):
    suffix = ".ctm"
    holds_many = True
    further_columns = ("channel",)

    def body(self, name: str, events: Iterable[Event], timeline: Timeline) -> Iterator[str]:
        for event in events:
            channel = 1 + (timeline.channel or 0) if "channel" in self.columns else 1
            times = f"{seconds_text(event.onset)} {seconds_text(round(event.offset, 6) - round(event.onset, 6))}"
            line = f"{_field(name)} {channel} {times} {_field(event.label or UNLABELLED)} {confidence_text(event)}"
            yield line.rstrip() + "\n"


def read_ctm(text: str, found: Collector) -> None:
    form = "recording channel onset duration label [confidence] [type] [speaker]"
    for name, _, start, duration, label, confidence, _, _ in _records(text, found, form, 5):
        onset = found.seconds(start, "onset")
        found.add(name, Event(onset, found.end(onset, duration), label, _confidence(confidence, found)))


def read_rttm(text: str, found: Collector) -> None:
    form = "SPEAKER recording channel onset duration <NA> <NA> label [confidence] [<NA>]"
    for kind, name, _, start, duration, _, _, label, confidence, _ in _records(text, found, form, 8):
        if kind.upper() == "SPEAKER":
            onset = found.seconds(start, "onset")
            probability = _confidence(confidence, found)
            found.add(name, Event(onset, found.end(onset, duration), label.removeprefix("<NA>"), probability))
        elif not _RTTM_TYPE.fullmatch(kind):
            raise found.error(f"expected a type such as SPEAKER at the start of the line, found {kind!r}")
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
    recordings = None
    for _, name, start, end in _records(text, found, "utterance recording onset offset", 4):
        if parse_seconds(end) == TO_THE_END:
            scp = found.path.with_name("wav.scp")
            recordings = recordings or WavScp(read_table(scp) if scp.is_file() else {})
            if name not in recordings.sources:
                raise found.error(f"runs to the end of {name!r}, whose length is unknown; list it in {scp}")
            offset = recordings.duration(name)
        else:
            offset = found.seconds(end, "offset")
        found.add(name, Event(found.seconds(start, "onset"), offset, UNLABELLED))
