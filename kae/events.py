"""The record that every stage passes on."""

from dataclasses import dataclass

NO_CATEGORY = "none"  # the label of a context that fits no category


@dataclass(frozen=True, slots=True)
class Event:
    """A labelled span of a recording, in seconds."""

    onset: float
    offset: float
    label: str
    confidence: float | None = None  # a probability; None in a reference
    log_prob: float | None = None  # mean frame score along the best path

    @property
    def duration(self) -> float:
        return self.offset - self.onset
