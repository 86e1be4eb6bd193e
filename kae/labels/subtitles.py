"""SubRip and WebVTT subtitles."""

import html
import io
import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from kae.events import Event
from kae.labels.base import UNLABELLED, Renderer, Timeline, one_line
from kae.labels.captions import Cue, captions
from kae.labels.collector import Collector

_ARROW = "-->"
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")


def clock_text(seconds: float, decimal_mark: str) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02d}:{minutes % 60:02d}:{milliseconds // 1000:02d}{decimal_mark}{milliseconds % 1000:03d}"


class Srt(Renderer):
    suffix = ".srt"
    decimal_mark = ","

    def body(self, name: str, events: Iterable[Event], timeline: Timeline) -> Iterator[str]:
        plain = (Cue(event.onset, event.offset, [event.label or UNLABELLED]) for event in events)
        cues = captions(events, self.style.vocabulary) if self.style.captions else plain
        for number, (onset, offset, lines) in enumerate(cues, 1):
            times = f"{clock_text(onset, self.decimal_mark)} {_ARROW} {clock_text(offset, self.decimal_mark)}"
            text = "\n".join(self._caption(one_line(line)) for line in lines)
            yield f"{number}\n{times}\n{text}\n\n"

    def _caption(self, label: str) -> str:
        # Some players show `&amp;` as it is, so escape only what would otherwise be misread.
        is_safe = html.unescape(label) == label and not re.search("[<>]", label)
        return label if is_safe else html.escape(label, quote=False)


class Vtt(Srt):
    suffix = ".vtt"
    decimal_mark = "."

    def head(self) -> str:
        return "WEBVTT\n\n"

    def _caption(self, label: str) -> str:
        return html.escape(label, quote=False)


def read_subtitles(text: str, found: Collector) -> None:
    found.recording(None)
    numbered = enumerate(map(str.strip, io.StringIO(text)), 1)
    for has_text, block in groupby(numbered, key=lambda item: bool(item[1])):
        if not has_text:
            continue
        numbers, lines = zip(*block, strict=True)
        timings = [index for index, line in enumerate(lines) if _ARROW in line]
        if not timings and lines[0].startswith(("WEBVTT", "NOTE", "STYLE", "REGION")):
            continue
        found.line = numbers[timings[-1] if timings else 0]
        if len(timings) != 1:
            raise found.error(f"expected one line 'onset {_ARROW} offset' in each cue, and blank lines between cues")
        start, _, rest = lines[timings[0]].partition(_ARROW)
        end = re.split(r"\s", rest.strip())[0]  # the cue's settings may follow
        label = html.unescape(_TAG.sub("", " ".join(lines[timings[0] + 1 :]))).strip()
        found.add(None, Event(found.seconds(start.strip(), "onset"), found.seconds(end, "offset"), label))
