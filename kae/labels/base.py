"""What the formats have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, ClassVar
from urllib.parse import unquote

from kae.events import Event, Timeline, Vocabulary

Labels = Mapping[str, Sequence[Event]]

EVENT_COLUMNS = ("filename", "onset", "offset", "event_label", "confidence")
SPAN_COLUMNS = ("filename", "onset", "offset")
CLIP_COLUMNS = ("filename", "event_label", "confidence")
CLOCK_COLUMNS = ("onset_datetime", "offset_datetime")
TAKE_COLUMNS = ("track", "channel")  # a take is what was heard of a recording on one of each
FURTHER_COLUMNS = (*TAKE_COLUMNS, *CLOCK_COLUMNS)  # which come only on request

UNLABELLED = "segment"  # the label of a span in a file that has no labels at all


@dataclass(frozen=True)
class Style:
    """What an output is to show of its events."""

    columns: Sequence[str] = EVENT_COLUMNS
    about: Mapping[str, Any] = field(default_factory=dict)  # facts for the head of a JSON file
    vocabulary: Vocabulary = field(default_factory=dict)
    captions: bool = False  # whether subtitles are for deaf viewers


class Renderer(ABC):
    """Gives the text of one output file, piece by piece, so that a live run prints each event at once."""

    suffix: ClassVar[str]
    holds_many: ClassVar[bool] = False  # recordings
    needs_times: ClassVar[bool] = True
    needs_timecode: ClassVar[bool] = False
    further_columns: ClassVar[Sequence[str]] = ()  # those that it has room for

    def __init__(self, style: Style) -> None:
        self.style, self.columns = style, style.columns

    def further_values(self, event: Event, timeline: Timeline) -> dict[str, Any]:
        """Those of the further columns that are wanted. A row that was read back has its own."""
        dates = map(timeline.datetime_at, (event.onset, event.offset))
        values = timeline.track, timeline.channel, *(date and self.datetime_text(date) for date in dates)
        pairs = zip(FURTHER_COLUMNS, values, strict=True)
        return {name: getattr(event, name, value) for name, value in pairs if name in self.columns}

    def datetime_text(self, date: datetime) -> str:
        return (date + timedelta(microseconds=500)).isoformat(timespec="milliseconds")

    def head(self) -> str:
        return ""

    @abstractmethod
    def body(self, name: str, events: Iterable[Event], timeline: Timeline) -> Iterator[str]: ...

    def tail(self) -> str:
        return ""


def seconds_text(seconds: float) -> str:
    """Three decimals, and up to six where the time needs them."""
    text = f"{seconds:.6f}"
    return text[:-3] + text[-3:].rstrip("0")


def confidence_text(event: Event) -> str:
    return "" if event.confidence is None else f"{event.confidence:.3f}"


def one_line(label: str) -> str:
    """For formats that cannot quote a tab or a line break."""
    return re.sub(r"[\t\r\n]+", " ", label)


def percent_encoded(text: str, reserved: str) -> str:
    """Hide the characters that the pattern `reserved` matches, as a URL would."""
    return re.sub(f"%(?=[0-9A-F]{{2}})|{reserved}", lambda found: "%" + found[0].encode().hex("%").upper(), text)


def percent_decoded(text: str) -> str:
    # Upper case only, so that a transcript's `%bc` is left alone.
    return re.sub(r"(?:%[0-9A-F]{2})+", lambda found: unquote(found[0]), text)
