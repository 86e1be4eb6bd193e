"""The parts of a detector's model."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kae.arrays import Floats, sigmoid
from kae.events import Term, Vocabulary
from kae.scorers import Scorer
from kae.scorers.gated import Gate, GatedScorer
from kae.search.grammar import Grammar
from kae.search.graph import Graph
from kae.search.lanes import REST, Lane, lanes_of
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
        return sigmoid(self.intercept + self.posterior_weight * odds + self.duration_weight * lengths)


@dataclass(frozen=True, eq=False)
class Model:
    """Change one with `dataclasses.replace`; its graphs follow."""

    scorer: Scorer
    sounds: tuple[Sound, ...]
    grammar: Grammar = field(default_factory=Grammar)
    decoding: Decoding = field(default_factory=Decoding)
    calibration: Calibration = field(default_factory=Calibration)
    contexts: Stored | None = None  # read by kae.contexts
    name: str = "unnamed"
    non_commercial: bool = False  # whether it builds on audio that is licensed for such use only
    gates: tuple[Gate, ...] = ()

    def __post_init__(self) -> None:
        require(1 <= len(self.sounds) <= MAX_SOUNDS, f"a model holds 1 to {MAX_SOUNDS} sounds")
        require(len(set(self.names)) == len(self.sounds), "two sounds share a name")
        require(sum(sound.states for sound in self.sounds) == self.scorer.columns, "the sounds do not fit the scorer")
        by_name = {sound.name: sound for sound in self.sounds if not sound.counts_as}
        for sound in self.sounds:
            owner = by_name.get(sound.counts_as or sound.name)
            fits = (
                owner and owner.background == sound.background and owner.lane == (0 if sound.background else sound.lane)
            )
            require(bool(fits) and sound.lane >= 0, f"{sound.name!r} is in the wrong lane, or counts as no sound")
        require(REST not in by_name, f"no sound may be named {REST!r}")
        require(any(sound.lane == 0 for sound in self.sounds), "the first lane is empty")
        self.grammar.check(self.names)

    @property
    def names(self) -> list[str]:
        return [sound.name for sound in self.sounds]

    @property
    def effects(self) -> list[str]:
        return [sound.name for sound in self.sounds if not (sound.background or sound.counts_as)]

    @property
    def reported(self) -> list[str]:
        """The effects that are reported by default."""
        return [sound.name for sound in self.sounds if not (sound.background or sound.counts_as or sound.on_request)]

    @property
    def effects_by_lane(self) -> list[list[str]]:
        """For each lane that has any."""
        lanes, effects = dict[int, list[str]](), set(self.effects)
        for sound in self.sounds:
            if sound.name in effects:
                lanes.setdefault(sound.lane, []).append(sound.name)
        return list(lanes.values())

    @property
    def families(self) -> dict[str, list[str]]:
        """Of the effects that are reported by default."""
        families, reported = dict[str, list[str]](), set(self.reported)
        for sound in self.sounds:
            if sound.family and sound.name in reported:
                families.setdefault(sound.family, []).append(sound.name)
        return families

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return {sound.name: Term(sound.family, sound.caption) for sound in self.sounds if not sound.counts_as}

    @property
    def backgrounds(self) -> list[str]:
        return [sound.name for sound in self.sounds if sound.background and not sound.counts_as]

    @property
    def hop_seconds(self) -> float:
        return self.scorer.timing.hop_seconds

    @cached_property
    def gated_scorer(self) -> Scorer:
        """What the search listens to."""
        return GatedScorer(self.scorer, self.gates, self.sounds, self.decoding.scale) if self.gates else self.scorer

    @cached_property
    def lanes(self) -> list[Lane]:
        return lanes_of(self.sounds, self.hop_seconds)

    def graph(self, lane: int) -> Graph:
        """That of the lane at this index, built when it is first needed."""
        if lane not in self._graphs:
            hop = self.hop_seconds if self.decoding.durations else None
            self._graphs[lane] = self.lanes[lane].graph(self.grammar, self.decoding.scale, self.decoding.penalty, hop)
        return self._graphs[lane]

    @cached_property
    def _graphs(self) -> dict[int, Graph]:
        return {}

    @property
    def graphs(self) -> list[Graph]:
        """One for each lane."""
        return [self.graph(lane) for lane in range(len(self.lanes))]

    @property
    def graph_size(self) -> dict[str, int]:
        states, arcs = np.sum([(len(graph.columns), len(graph.sources)) for graph in self.graphs], 0).tolist()
        return {"states": states, "arcs": arcs}
