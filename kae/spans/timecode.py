"""The frames of a video, and their names."""

import math
import re
from fractions import Fraction

from kae.events import Event, Timeline

_RATE_WITHOUT_VIDEO = Fraction(25)
_TIMECODE = re.compile(r"(\d+):(\d+):(\d+)([:;.,])(\d+)")


class Timecode:
    """It counts from the video's own timecode, or else from the time reference of a BWF file, or else from 0."""

    def __init__(self, timeline: Timeline) -> None:
        self.frame_rate = timeline.frame_rate or _RATE_WITHOUT_VIDEO
        self.per_second = max(1, round(self.frame_rate))
        given = _TIMECODE.fullmatch(timeline.timecode or "")
        hours, minutes, seconds, mark, frames = given.groups() if given else ("0", "0", "0", ":", "0")
        # Drop-frame timecode skips this many numbers at the start of each minute but every tenth.
        self.dropped = self.per_second // 15 if mark != ":" and self.per_second % 30 == 0 else 0
        minute = 60 * int(hours) + int(minutes)
        numbered = (60 * minute + int(seconds)) * self.per_second + int(frames)
        reference = 0.0 if timeline.timecode else timeline.time_reference or 0.0
        whole_frames = math.floor(reference * self.frame_rate)
        self.first_frame = numbered - self.dropped * (minute - minute // 10) + whole_frames
        self._lead = reference - whole_frames / self.frame_rate

    def frame_at(self, seconds: float) -> int:
        """Counted from the recording's first."""
        return math.floor((self._lead + seconds) * self.frame_rate + 1e-4)  # a rounded time may fall just short

    def seconds_at(self, frame: int) -> float:
        """When that frame begins."""
        return max(0.0, float(frame / self.frame_rate) - self._lead)

    def frames_of(self, event: Event) -> tuple[int, int]:
        """Its first frame, and how many it has."""
        first = self.frame_at(event.onset)
        return first, max(1, self.frame_at(event.offset) - first)

    def text(self, frame: int, wraps: bool = True) -> str:
        """Unless it `wraps`, the hours go on past midnight."""
        count = self.first_frame + frame
        short_minute = 60 * self.per_second - self.dropped
        tens, rest = divmod(count, 10 * short_minute + self.dropped)
        count += self.dropped * (9 * tens + max(0, rest - self.dropped) // short_minute)
        seconds, frames = divmod(count, self.per_second)
        hours, mark = seconds // 3600 % 24 if wraps else seconds // 3600, ";" if self.dropped else ":"
        return f"{hours:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d}{mark}{frames:02d}"
