"""How seconds and samples stand to frames."""

from math import lcm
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

    def joined(self, other: Timing) -> Timing:
        """That of frames which depend on both. The two must have the same hop."""
        context = max(self.context[0], other.context[0]), max(self.context[1], other.context[1])
        return Timing(self.rate, self.hop, context, lcm(self.period, other.period))


def to_frames(seconds: float, hop: float) -> int:
    """The nearest whole number of frames of `hop` seconds."""
    return round(seconds / hop)


def frames_of(onset: float, offset: float, hop: float) -> slice:
    """The frames that lie mostly inside a span, and at least one."""
    first = max(0, to_frames(onset, hop))
    return slice(first, max(first + 1, to_frames(offset, hop)))
