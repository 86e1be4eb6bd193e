"""Markers for a video editor: a CMX 3600 edit decision list, in the dialect of DaVinci Resolve."""

import io
import math
import re
from collections.abc import Iterable, Iterator
from fractions import Fraction

from kae.events import Event
from kae.labels.base import UNLABELLED, Renderer, Timeline, one_line, percent_decoded, percent_encoded, seconds_text
from kae.labels.collector import Collector

_RATE_WITHOUT_VIDEO = Fraction(25)
_TIMECODE = re.compile(r"(\d+):(\d+):(\d+)([:;.,])(\d+)")
_MARKER = re.compile(r"\|M:([^|]*)")
_SECONDS = re.compile(r"\* SECONDS: (\S+) (\S+)")


class Timecode:
    """Names the frames of a video."""

    def __init__(self, frame_rate: Fraction, start: str | None) -> None:
        self.frame_rate = frame_rate
        self.per_second = max(1, round(frame_rate))
        given = _TIMECODE.fullmatch(start or "")
        hours, minutes, seconds, mark, frames = given.groups() if given else ("0", "0", "0", ":", "0")
        # Drop-frame timecode skips this many numbers at the start of each minute but every tenth.
        self.dropped = self.per_second // 15 if mark != ":" and self.per_second % 30 == 0 else 0
        minute = 60 * int(hours) + int(minutes)
        numbered = (60 * minute + int(seconds)) * self.per_second + int(frames)
        self.first_frame = numbered - self.dropped * (minute - minute // 10)

    def frame_at(self, seconds: float) -> int:
        return math.floor(seconds * self.frame_rate + 1e-4)  # a rounded time may fall just short of its frame

    def text(self, frame: int) -> str:
        count = self.first_frame + frame
        short_minute = 60 * self.per_second - self.dropped
        tens, rest = divmod(count, 10 * short_minute + self.dropped)
        count += self.dropped * (9 * tens + max(0, rest - self.dropped) // short_minute)
        seconds, frames = divmod(count, self.per_second)
        mark = ";" if self.dropped else ":"
        return f"{seconds // 3600 % 24:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d}{mark}{frames:02d}"


class Edl(Renderer):
    suffix = ".edl"

    def body(self, name: str, events: Iterable[Event], timeline: Timeline) -> Iterator[str]:
        timecode = Timecode(timeline.frame_rate or _RATE_WITHOUT_VIDEO, timeline.timecode)
        yield f"TITLE: {one_line(name)}\nFCM: {'' if timecode.dropped else 'NON-'}DROP FRAME\n\n"
        start = 0.0 if timeline.timecode else timeline.time_reference or 0.0
        for number, event in enumerate(events, 1):
            first = timecode.frame_at(start + event.onset)
            length = max(1, timecode.frame_at(start + event.offset) - first)
            span = f"{timecode.text(first)} {timecode.text(first + length)}"
            label = percent_encoded(event.label or UNLABELLED, r"[|\r\n]")
            yield (
                f"{number:03d}  001      V     C        {span} {span}\n"
                f" |C:ResolveColorBlue |M:{label} |D:{length}\n"
                f"* SECONDS: {seconds_text(event.onset)} {seconds_text(event.offset)}\n\n"
            )


def read_edl(text: str, found: Collector) -> None:
    """An EDL states neither its frame rate nor its start, so the times come from the comments that kae adds."""
    found.recording(None)
    label = None
    for number, line in enumerate(io.StringIO(text), 1):
        if line[:1].isdigit():
            if label is not None:
                break
            found.line, label = number, ""
        elif label is not None and (marker := _MARKER.search(line)):
            label = percent_decoded(marker[1].strip())
        elif label is not None and (times := _SECONDS.match(line)):
            found.add(None, Event(found.seconds(times[1], "onset"), found.seconds(times[2], "offset"), label))
            label = None
        elif line.strip() and not line.startswith(("TITLE:", "FCM:", "*")):
            found.line = number
            raise found.error("not a line of an edit decision list")
    if label is not None:
        raise found.error("this edit has no '* SECONDS:' comment; only the EDLs that kae writes can be read")
