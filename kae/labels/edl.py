"""Markers for a video editor: a CMX 3600 edit decision list, in the dialect of DaVinci Resolve."""

import io
import re
from collections.abc import Iterable, Iterator

from kae.events import Event, in_time_order
from kae.labels.base import UNLABELLED, Renderer, Timeline, one_line, percent_decoded, percent_encoded, seconds_text
from kae.labels.collector import Collector
from kae.labels.colours import colour_of
from kae.spans.timecode import Timecode

_MARKER = re.compile(r"\|M:([^|]*)")
_SECONDS = re.compile(r"\* SECONDS: (\S+) (\S+)")


class Edl(Renderer):
    suffix = ".edl"
    needs_timecode = True

    def body(self, name: str, events: Iterable[Event], timeline: Timeline) -> Iterator[str]:
        timecode, events = Timecode(timeline), in_time_order(events)
        yield f"TITLE: {one_line(name)}\nFCM: {'' if timecode.dropped else 'NON-'}DROP FRAME\n\n"
        # The edits of a list cannot overlap, so one ends where the next begins. Its marker keeps the whole length.
        frames, firsts = [timecode.frames_of(event) for event in events], [-1]
        for first, _ in frames:
            firsts.append(max(first, firsts[-1] + 1))
        for number, (event, (own_first, length)) in enumerate(zip(events, frames, strict=True), 1):
            first = firsts[number]
            end = max(first + 1, own_first + length)
            begins, ends = (
                timecode.text(frame, wraps=False) for frame in (first, min([end, *firsts[number + 1 : number + 2]]))
            )
            label = percent_encoded(event.label or UNLABELLED, r"[|\r\n]")
            plain, colour = (
                " ".join((event.label or UNLABELLED).splitlines()),
                colour_of(event.label, self.style.vocabulary),
            )
            yield (
                f"{number:03d}  001      V     C        {begins} {ends} {begins} {ends}\n"
                f" |C:ResolveColor{colour.resolve} |M:{label} |D:{end - first}\n"
                f"* FROM CLIP NAME: {plain}\n* LOC: {begins} {colour.name.upper()} {plain}\n"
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
        elif label is not None and not line.startswith("*") and (marker := _MARKER.search(line)):
            label = percent_decoded(marker[1].strip())
        elif label is not None and (times := _SECONDS.match(line)):
            found.add(None, Event(found.seconds(times[1], "onset"), found.seconds(times[2], "offset"), label))
            label = None
        elif line.strip() and not line.startswith(("TITLE:", "FCM:", "*")):
            found.line = number
            raise found.error("not a line of an edit decision list")
    if label is not None:
        raise found.error("this edit has no '* SECONDS:' comment; only the EDLs that kae writes can be read")
