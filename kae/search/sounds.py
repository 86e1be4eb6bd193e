"""What the graph needs to know of a sound, whatever scores it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kae.arrays import Floats, Ints, Numbers
from kae.search.durations import Duration
from kae.settings import require

FURTHER = "\t"  # joins a sound's name and the number of a further model of it; no label holds it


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
    def single_state(cls, mean_frames: float) -> Topology:
        return cls(np.ones(1), np.ones((1, 1)), np.array([1 / max(mean_frames, 2)]))

    @classmethod
    def chain(cls, mean_frames: Floats) -> Topology:
        """States that are passed in order, from the first to the last."""
        leaving, states = 1 / np.maximum(mean_frames, 2), np.eye(len(mean_frames))
        transitions = np.diag(np.append(1 - leaving[:-1], 1)) + np.diag(leaving[:-1], 1)
        return cls(states[0], transitions, states[-1] * leaving)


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
    repeats: bool = False  # whether a return to an earlier state starts a new event, with no pause before it
    counts_as: str | None = None  # a background, if it was removed; or the sound of which it is a further model
    lane: int = 0  # the sounds of one lane exclude each other
    family: str = ""
    caption: str = ""  # for deaf viewers, if its name will not do
    on_request: bool = False  # whether it is reported only when it is asked for by name

    @property
    def label(self) -> str:
        """Its name, or that of the sound of which it is a further model."""
        return self.name.partition(FURTHER)[0]

    @property
    def states(self) -> int:
        return len(self.topology.initial)


def by_column(sounds: Sequence[Sound], values: Sequence[float]) -> Numbers:
    """Repeat a value of each sound for each of its columns."""
    return np.repeat(values, [sound.states for sound in sounds])


def column_owners(sounds: Sequence[Sound]) -> Ints:
    """The index of the sound that each column counts as."""
    indices = {sound.name: index for index, sound in enumerate(sounds)}
    return by_column(sounds, [indices[sound.counts_as or sound.name] for sound in sounds])
