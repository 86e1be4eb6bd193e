"""Joins the sounds' HMMs into the Grammar Network."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from kae.arrays import Floats, Ints, as_float32, as_int32, starts_of
from kae.errors import check_known
from kae.search.graph import EPSILON, MAX_ARCS, START, Graph
from kae.search.sounds import Sound
from kae.settings import require

UNSEEN_COUNT = 0.1  # for a transition that the counted recordings never show


@dataclass(frozen=True)
class Grammar:
    """Which sound may follow which. With no groups at all, any may follow any."""

    groups: dict[str, list[str]] = field(default_factory=dict)
    counts: dict[str, dict[str, int]] | None = None  # if given, these decide instead of the groups

    def check(self, sounds: Iterable[str]) -> None:
        names = list(sounds)
        for group, members in self.groups.items():
            check_known(f"Effect Group {group!r}", "sound", members, names, ValueError)
        for before, row in (self.counts or {}).items():
            check_known("the counted transitions", "sound", [before, *row], names, ValueError)


def count_transitions(sequences: Iterable[Sequence[str]]) -> dict[str, dict[str, int]]:
    counts: dict[str, dict[str, int]] = {}
    for (before, after), count in sorted(Counter(pair for names in sequences for pair in pairwise(names)).items()):
        counts.setdefault(before, {})[after] = count
    return counts


class _Builder:
    def __init__(self) -> None:
        self.columns: list[int] = [EPSILON]
        self.arcs: list[list[Floats]] = []
        self.arc_count = 0

    def add_states(self, columns: ArrayLike) -> Ints:
        self.columns += np.ravel(columns).tolist()
        return np.arange(len(self.columns) - np.size(columns), len(self.columns)).reshape(np.shape(columns))

    def add_arcs(
        self, sources: ArrayLike, targets: ArrayLike, chances: ArrayLike, bonus: float = 0, output: int = EPSILON
    ) -> None:
        """Arguments broadcast against each other; arcs of no chance are left out."""
        sources, targets, chances = np.broadcast_arrays(sources, targets, chances)
        possible = chances > 0
        weights = np.log(chances[possible]) + bonus
        self.arc_count += len(weights)
        require(self.arc_count <= MAX_ARCS, f"the graph has more than {MAX_ARCS:,} arcs")
        self.arcs.append([sources[possible], targets[possible], weights, np.full(len(weights), output)])

    def graph(self) -> Graph:
        columns = as_int32(self.columns)
        sources, targets, weights, outputs = (np.concatenate(part) for part in zip(*self.arcs, strict=True))
        finals = as_float32(np.where(columns == EPSILON, -np.inf, 0))  # a recording may stop in mid-sound
        return Graph(columns, finals, as_int32(sources), as_int32(targets), as_float32(weights), as_int32(outputs))


def build_graph(sounds: Sequence[Sound], grammar: Grammar, scale: float, penalty: float, hop: float | None) -> Graph:
    """With `hop`, in seconds, the sounds' durations apply.

    The acoustic `scale` weighs the moves inside an HMM as it does the scores. Otherwise a sound that changes
    state often would lose to a steady one, whatever the audio.
    """
    builder = _Builder()
    entries, exits = builder.add_states(np.full((2, len(sounds)), EPSILON))
    first_columns = starts_of([sound.states for sound in sounds])
    for index, sound in enumerate(sounds):
        topology, bias = sound.topology, scale * sound.bias
        # A duration unrolls the HMM into one copy per frame so far, which keeps the search exact.
        hazards = sound.duration.hazards(hop)[:, None] if hop and sound.duration else topology.exits[None]
        copies = builder.add_states(np.tile(first_columns[index] + np.arange(sound.states), (len(hazards), 1)))
        builder.add_arcs(entries[index], copies[0], topology.initial**scale, bias - penalty - sound.penalty, index)
        following = np.vstack([copies[1:], copies[-1:]])
        builder.add_arcs(
            copies[:, :, None], following[:, None], topology.transitions**scale * (1 - hazards[:, :, None]), bias
        )
        builder.add_arcs(copies, exits[index], hazards)
    _join(builder, sounds, grammar, entries, exits)
    return builder.graph()


def _join(builder: _Builder, sounds: Sequence[Sound], grammar: Grammar, entries: Ints, exits: Ints) -> None:
    """Sounds meet in one hub per set of successors, so arcs grow with the sounds and not with their pairs."""
    grammar.check(sound.name for sound in sounds)
    index_of = {sound.name: index for index, sound in enumerate(sounds)}
    hubs: dict[frozenset[int], Ints] = {}

    def hub(members: frozenset[int]) -> Ints:
        if members not in hubs:
            hubs[members] = builder.add_states(EPSILON)
            builder.add_arcs(hubs[members], entries[sorted(members)], 1.0)
        return hubs[members]

    everything = frozenset(range(len(sounds)))
    backgrounds = frozenset(index for index in everything if sounds[index].background)
    groups = [frozenset(index_of[name] for name in members) for members in grammar.groups.values()]
    builder.add_arcs(START, hub(everything), 1 / len(sounds))
    for index, sound in enumerate(sounds):
        if grammar.counts is not None:
            seen = grammar.counts.get(sound.name, {})
            total = sum(seen.values()) + UNSEEN_COUNT * len(sounds)
            builder.add_arcs(exits[index], hub(everything), UNSEEN_COUNT / total)
            for name, count in seen.items():
                builder.add_arcs(exits[index], entries[index_of[name]], (count + UNSEEN_COUNT) / total)
            continue
        sets = [everything]
        if groups and backgrounds and not sound.background:
            sets = [backgrounds, *(group for group in groups if index in group)]
        for members in sets:
            builder.add_arcs(exits[index], hub(members), 1 / len(frozenset().union(*sets)))
