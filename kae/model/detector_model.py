"""The parts of a detector's model."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kae.arrays import Floats
from kae.scorers import Scorer
from kae.search.grammar import Grammar, build_graph
from kae.search.graph import Graph
from kae.search.sounds import Sound
from kae.settings import require
from kae.storage import Stored

MAX_SOUNDS = 2000
MAX_DELAY = 600.0


@dataclass(frozen=True)
class Decoding:
    scale: float = 1.0  # of the frame scores, against the graph's weights
    penalty: float = 0.0  # for starting any sound
    beam: float = 30.0  # how far a path may fall behind, beyond the penalty
    max_delay: float = 3.0  # seconds for which the search may leave a frame undecided
    durations: bool = False  # whether the sounds' duration models apply
    neighbourhood: float = 0.5  # seconds; a short event this near another of its sound is not isolated

    def __post_init__(self) -> None:
        require(0 < self.scale <= 1e3 and self.beam > 0, "beam must be positive, and scale between 0 and 1000")
        delays = (self.max_delay, self.neighbourhood)
        require(0 <= min(delays) <= max(delays) <= MAX_DELAY, f"delays must lie between 0 and {MAX_DELAY:g} s")


@dataclass(frozen=True)
class Calibration:
    """A logistic regression from an event's evidence to the probability that it is right."""

    intercept: float = 0.0
    posterior_weight: float = 1.0
    duration_weight: float = 0.0

    @staticmethod
    def evidence(mean_posteriors: Floats, durations: Floats) -> Floats:
        posteriors = np.clip(mean_posteriors, 1e-3, 1 - 1e-3)
        return np.column_stack([np.log(posteriors / (1 - posteriors)), np.log(np.clip(durations, 1e-3, 10))])

    def confidences(self, mean_posteriors: Floats, durations: Floats) -> Floats:
        odds, lengths = self.evidence(mean_posteriors, durations).T
        return (1 + np.tanh((self.intercept + self.posterior_weight * odds + self.duration_weight * lengths) / 2)) / 2


@dataclass(frozen=True, eq=False)
class Model:
    """Change one with `dataclasses.replace`; its graph follows."""

    scorer: Scorer
    sounds: tuple[Sound, ...]
    grammar: Grammar = field(default_factory=Grammar)
    decoding: Decoding = field(default_factory=Decoding)
    calibration: Calibration = field(default_factory=Calibration)
    contexts: Stored | None = None  # read by kae.contexts
    name: str = "unnamed"
    non_commercial: bool = False  # whether it builds on audio that is licensed for such use only

    def __post_init__(self) -> None:
        require(1 <= len(self.sounds) <= MAX_SOUNDS, f"a model holds 1 to {MAX_SOUNDS} sounds")
        require(len(set(self.names)) == len(self.sounds), "two sounds share a name")
        require(sum(sound.states for sound in self.sounds) == self.scorer.columns, "the sounds do not fit the scorer")
        backgrounds = [None, *self.backgrounds]
        require(all(sound.counts_as in backgrounds for sound in self.sounds), "a removed sound has no background")
        self.grammar.check(self.names)

    @property
    def names(self) -> list[str]:
        return [sound.name for sound in self.sounds]

    @property
    def effects(self) -> list[str]:
        return [sound.name for sound in self.sounds if not sound.background]

    @property
    def backgrounds(self) -> list[str]:
        return [sound.name for sound in self.sounds if sound.background and not sound.counts_as]

    @property
    def hop_seconds(self) -> float:
        return self.scorer.timing.hop_seconds

    @cached_property
    def graph(self) -> Graph:
        hop = self.hop_seconds if self.decoding.durations else None
        return build_graph(self.sounds, self.grammar, self.decoding.scale, self.decoding.penalty, hop)
