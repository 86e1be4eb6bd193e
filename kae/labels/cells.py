"""What a table's cell holds: a time in some format, a measurement, or words."""

import re
from collections.abc import Iterable
from fractions import Fraction

from kae.events import Timeline
from kae.labels.collector import Collector, parse_seconds
from kae.spans.timecode import Timecode

# Time formats have the names that Audition gives them.
SECONDS = "decimal"
MILLISECONDS = "1000 Hz"

NO_VALUE = {"", "NA", "NaN", "nan"}

_TIMECODE = re.compile(r"(\d{1,3})[:;]([0-5]\d)[:;]([0-5]\d)[:;](\d{1,3})")
_BEATS = re.compile(r"\d+[.:]\d{1,2}\.\d\d")
_SAMPLE_RATE = re.compile(r"([1-9]\d{0,6}) ?hz")
_FRAME_RATE = re.compile(r"\b([1-9]\d{0,2}(?:\.\d{1,3})?) ?(?:fps|drop|non)")
_WITH_UNIT = re.compile(r"[-+]?(?:[\d.,]+|inf|infinity) ?(?:%|ms|k?hz|db\w{0,2})?", re.IGNORECASE)


def is_time(text: str) -> bool:
    return parse_seconds(text) is not None or is_timecode(text)


def is_timecode(text: str) -> bool:
    return _TIMECODE.fullmatch(text) is not None


def is_number(text: str) -> bool:
    return is_time(text) or _WITH_UNIT.fullmatch(text) is not None


def is_words(text: str) -> bool:
    return text not in NO_VALUE and any(map(str.isalpha, text)) and not is_number(text)


def are_measurements(cells: Iterable[str]) -> bool:
    """Whether a column holds only numbers, and not just the whole ones that may stand for classes."""
    values = [cell for cell in cells if cell not in NO_VALUE]
    return all(map(is_number, values)) and not all(re.fullmatch(r"-1|\d+([.,]0)?", value) for value in values)


def seconds_in(time_format: str, text: str, role: str, found: Collector) -> float:
    time_format = time_format.casefold()
    if sample_rate := _SAMPLE_RATE.fullmatch(time_format):
        if ":" not in text:
            return found.seconds(text, role) / int(sample_rate[1])
    elif frame_rate := _FRAME_RATE.search(time_format):
        if is_timecode(text):
            return _timecode_seconds(text, float(frame_rate[1]), time_format, found)
    elif time_format in ("", SECONDS, "seconds"):
        if is_timecode(text):
            raise found.error(f"the {role} {text!r} counts frames at an unknown rate; export the times in seconds")
        if _BEATS.fullmatch(text) and not is_time(text):
            raise found.error(f"the {role} {text!r} counts beats at an unknown tempo; export the times in seconds")
        return found.seconds(text, role)
    raise found.error(f"cannot read the {role} {text[:40]!r} as {time_format[:40]!r}; export the times in seconds")


def _timecode_seconds(text: str, rate: float, time_format: str, found: Collector) -> float:
    per_second = round(rate)
    hours, minutes, seconds, frames = re.split("[:;]", text)
    drops = ";" in text or ("drop" in time_format and "non" not in time_format)
    if int(frames) >= per_second:
        raise found.error(f"{text!r} is no timecode at {rate:g} frames a second")
    if rate != per_second and per_second % 30 == 0 and not drops and "non" not in time_format:
        raise found.error(f"{time_format!r} does not say whether frames are dropped; export the times in seconds")
    frame_rate = Fraction(per_second * 1000, 1001 if drops or rate != per_second else 1000)
    timecode = Timecode(Timeline(None, frame_rate, f"{hours}:{minutes}:{seconds}{';' if drops else ':'}{frames}"))
    return round(float(timecode.first_frame / frame_rate), 9)
