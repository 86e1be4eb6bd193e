"""How seconds and samples stand to frames."""

from typing import NamedTuple


class Timing(NamedTuple):
    """Frame `t` stands for samples `t * hop` to `(t + 1) * hop`."""

    rate: int
    hop: int
    context: tuple[int, int]  # how many frames before and after a frame can affect it
    period: int = 1  # frames are computed in groups of so many, so audio may be cut only between those

    @property
    def hop_seconds(self) -> float:
        return self.hop / self.rate


def to_frames(seconds: float, hop: float) -> int:
    """The nearest whole number of frames of `hop` seconds."""
    return round(seconds / hop)


def frames_of(onset: float, offset: float, hop: float) -> slice:
    """The frames that lie mostly inside a span, and at least one."""
    first = max(0, to_frames(onset, hop))
    return slice(first, max(first + 1, to_frames(offset, hop)))
