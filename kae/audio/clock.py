"""The date and time of a recording's first sample: from its tags or its name, or on a pipe from the system."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

from kae.audio import time_reference
from kae.audio.bytestream import ByteStream
from kae.messages import log

CHECK_SECONDS = 3.0  # of the system's time, after which a pipe's clock is compared with it again
_JITTER_SECONDS = 0.1  # which does not move the clock
_PACE_SLACK = 0.2  # by which share audio may come faster or slower than life, and still be live
_TAG_BYTES = 1 << 16
_DATE_IN_BEXT = 320
_AUDIOMOTH = re.compile(
    rb"Recorded at (\d\d):(\d\d):(\d\d) (\d\d)/(\d\d)/(\d{4}) \(UTC(?:([-+])(\d\d?)(?::(\d\d))?)?\)"
)
_BEXT = re.compile(rb"(\d{4})\D(\d\d)\D(\d\d)(?:(\d\d)\D(\d\d)\D(\d\d))?")
_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)\D{0,4}(\d\d|(?<= )\d(?=[.:]))[-_.:h]?(\d\d)[-_.:m]?(\d\d)(?!\d)"
    r"s?(Z(?![a-z])|[-+](?:0\d|1[0-4])(?:00|30|45)(?!\d))?(\s[AP]M\b)?"
)


@dataclass
class Clock:
    start: datetime | None = None
    expansion: float = 1.0  # how many times slower than life the recording plays

    def reach(self, seconds: float) -> None:
        """Note that the audio up to this time has come."""


class SystemClock(Clock):
    """A sound card's second is not the system's, and a camera drops out at times. So this follows the system."""

    def __init__(self, now: Callable[[], float] = time.time) -> None:
        self._now = now
        self._origin = self._earliest = now()  # times of the first sample: as it is given, and by the latest audio
        self._check(self._origin, 0.0)

    def reach(self, seconds: float) -> None:
        now = self._now()
        self._earliest = min(self._earliest, now - seconds)  # audio can be held up, but never comes early
        waited, heard = now - self._checked[0], seconds - self._checked[1]
        if not 0 <= waited < CHECK_SECONDS:
            is_live = abs(heard - waited) <= _PACE_SLACK * waited
            if is_live and abs(self._earliest - self._origin) > _JITTER_SECONDS:
                self._origin = self._earliest
            self._check(now, seconds)

    def _check(self, now: float, seconds: float) -> None:
        self._checked, self._earliest = (now, seconds), now - seconds
        self.start = datetime.fromtimestamp(self._origin, datetime.fromtimestamp(now, UTC).astimezone().tzinfo)


def clock_of(stream: ByteStream, rate: int) -> Clock:
    if stream.size is None:
        return SystemClock()
    clock = stated_clock(stream, rate)
    if clock.start is None:
        log.warning("%s: has no date and time, in BWF, GUANO or AudioMoth tags or in its name", stream.name)
    return clock


def stated_clock(stream: ByteStream, rate: int) -> Clock:
    """That of a file. It has a time zone only where the file states one."""
    guano = _guano(stream)
    expansion = _expansion(guano.get("TE") or "1", stream.name)
    readers: list[Callable[[], datetime | None]] = [
        lambda: _from_guano(guano.get("Timestamp", "")),
        lambda: _from_audiomoth(stream.peek(_TAG_BYTES)),
        lambda: _from_bext(stream, rate),
        lambda: _from_name(Path(stream.name).name),
    ]
    for read in readers:
        with suppress(ValueError, OverflowError):  # no date, or an impossible one
            if (start := read()) and 1900 < start.year < 9000:
                return Clock(start, expansion)
    return Clock(None, expansion)


def _chunk(stream: ByteStream, name: bytes) -> bytes:
    place = time_reference.wav_chunk(stream, name) if stream.peek(4, 8) == b"WAVE" else None
    return stream.peek(min(place[1], _TAG_BYTES), place[0]) if place else b""


def _guano(stream: ByteStream) -> dict[str, str]:
    lines = (line.partition(":") for line in _chunk(stream, b"guan").decode(errors="replace").split("\n"))
    return {key.strip(): value.strip(" \t\r\0") for key, _, value in lines}


def _expansion(text: str, name: str) -> float:
    with suppress(ValueError):
        if 0.001 <= float(text) <= 1000:
            return float(text)
    log.warning("%s: its time expansion %r is no factor, so it counts as 1", name, text[:40])
    return 1.0


def _from_guano(timestamp: str) -> datetime | None:
    """Some recorders write a zone as -4:00."""
    return datetime.fromisoformat(re.sub(r"(?<=[-+])(?=\d:\d\d$)", "0", timestamp)) if ":" in timestamp else None


def _from_audiomoth(head: bytes) -> datetime | None:
    if not (found := _AUDIOMOTH.search(head)):
        return None
    hour, minute, second, day, month, year = map(int, found.groups()[:6])
    ahead = timedelta(hours=int(found[8] or 0), minutes=int(found[9] or 0))
    return datetime(year, month, day, hour, minute, second, tzinfo=timezone(-ahead if found[7] == b"-" else ahead))


def _from_bext(stream: ByteStream, rate: int) -> datetime | None:
    """The time reference is exact, but may be a timecode that has nothing to do with the time of day."""
    if not (found := _BEXT.match(_chunk(stream, b"bext"), _DATE_IN_BEXT)):
        return None
    year, month, day, hours, minutes, seconds = (int(part or 0) for part in found.groups())
    stated, reference = 3600 * hours + 60 * minutes + seconds, (time_reference.in_wav(stream) or 0) / rate
    if not (found[4] or reference):
        return None
    is_time_of_day = not stated or abs(reference - stated) < 2
    return datetime(year, month, day) + timedelta(seconds=reference if is_time_of_day else stated)


def _from_name(name: str) -> datetime | None:
    if not (found := _IN_NAME.search(name)):
        return None
    start = datetime.fromisoformat("{}-{}-{}T{:0>2}:{}:{}{}".format(*found.groups("")))
    return start.replace(hour=start.hour % 12 + 12 * ("P" in found[8])) if found[8] else start
