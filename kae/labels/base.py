"""What the formats have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar
from urllib.parse import unquote

from kae.events import Event, Timeline

Labels = Mapping[str, Sequence[Event]]

EVENT_COLUMNS = ("filename", "onset", "offset", "event_label", "confidence")
SPAN_COLUMNS = ("filename", "onset", "offset")
CLIP_COLUMNS = ("filename", "event_label", "confidence")

UNLABELLED = "segment"  # the label of a span in a file that has no labels at all


class Renderer(ABC):
    """Gives the text of one output file, piece by piece, so that a live run prints each event at once."""

    suffix: ClassVar[str]
    holds_many: ClassVar[bool] = False  # recordings
    needs_times: ClassVar[bool] = True

    def __init__(self, columns: Sequence[str], about: Mapping[str, Any]) -> None:
        self.columns = columns
        self.about = about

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
