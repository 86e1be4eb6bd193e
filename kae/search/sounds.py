"""What the graph needs to know of a sound, whatever scores it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kae.arrays import Floats, Ints
from kae.search.durations import Duration
from kae.settings import require


@dataclass(frozen=True, eq=False)
class Topology:
    initial: Floats  # [state]
    transitions: Floats  # [state, state], given that the sound goes on
    exits: Floats  # [state]: the probability that it ends

    def __post_init__(self) -> None:
        states = len(self.initial)
        shapes = (self.initial.shape, self.transitions.shape, self.exits.shape)
        require(states > 0 and shapes == ((states,), (states, states), (states,)), "a topology's shapes differ")
        values = np.concatenate([self.initial, self.transitions.ravel(), self.exits])
        require(values.min() >= 0 and values.max() <= 1, "a topology holds a value that is no probability")

    @classmethod
    def single_state(cls, mean_frames: float) -> "Topology":
        return cls(np.ones(1), np.ones((1, 1)), np.array([1 / max(mean_frames, 2)]))


@dataclass(frozen=True, eq=False)
class Sound:
    """Its states take consecutive columns of the scores, in the order of the model's sounds."""

    name: str
    background: bool
    topology: Topology
    bias: float = 0.0  # added to its frame scores: a log prior
    penalty: float = 0.0  # for starting it, on top of the common one
    min_duration: float = 0.0  # seconds; the Smoother drops isolated events that are shorter
    duration: Duration | None = None

    @property
    def states(self) -> int:
        return len(self.topology.initial)


def column_owners(sounds: Sequence[Sound]) -> Ints:
    """The index of each column's sound."""
    return np.repeat(np.arange(len(sounds)), [sound.states for sound in sounds])
