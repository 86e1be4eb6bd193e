"""What inference gives back."""

from dataclasses import dataclass, field, replace
from typing import Self

from kae.events import Event


@dataclass(frozen=True, slots=True)
class Alternative:
    """An entry of a context's N-best list."""

    log_score: float  # of its best path
    weight: float  # its share of the list's probability
    effects: list[Event]


@dataclass(frozen=True, slots=True)
class Context(Event):
    """A scene. Its label is a category or `none`, and its confidence the probability of that."""

    posteriors: dict[str, float] = field(default_factory=dict)  # of every category and broader meaning
    effects: list[Event] = field(default_factory=list)  # those inside it that its category causes
    other_effects: list[Event] = field(default_factory=list)
    alternatives: list[Alternative] | None = None

    def joined(self, other: Self) -> Self:
        effects, others = self.effects + other.effects, self.other_effects + other.other_effects
        return replace(Event.joined(self, other), effects=effects, other_effects=others, alternatives=None)
