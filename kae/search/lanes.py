"""A lane is a set of sounds that exclude each other, with a Grammar Network of its own.

Lane 0 holds the backgrounds, and in the paper's system everything else too. In each further lane a score is the log
odds against the lane's rest, a state in which none of its sounds is heard. The rest takes a last column of zeros.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kae.arrays import Floats, Ints, as_int32, starts_of
from kae.search.grammar import Grammar, build_graph
from kae.search.graph import EPSILON, Graph
from kae.search.sounds import Sound, Topology, column_owners

REST = "<rest>"
REST_SECONDS = 2.0  # the expected stay


@dataclass(frozen=True, eq=False)
class Lane:
    number: int
    sounds: tuple[Sound, ...]  # all the model's, and then the rest if any lane has one
    members: Ints  # those of this lane
    owners: Ints  # for each column, the sound that it counts as
    first_columns: Ints  # of each sound, and the end of the last

    def graph(self, grammar: Grammar, scale: float, penalty: float, hop: float | None) -> Graph:
        """Its columns are the model's. The arguments are those of `build_graph`."""
        own = [self.sounds[index] for index in self.members]
        graph = build_graph(own, _limited(grammar, own), scale, penalty, hop)
        columns = np.concatenate([np.arange(*self.first_columns[index : index + 2]) for index in self.members])
        return replace(
            graph, columns=_renumbered(graph.columns, columns), outputs=_renumbered(graph.outputs, self.members)
        )


def lanes_of(sounds: Sequence[Sound], hop: float) -> list[Lane]:
    numbers = sorted({sound.lane for sound in sounds})
    if numbers != [0]:
        sounds = [*sounds, Sound(REST, True, Topology.single_state(REST_SECONDS / hop), lane=-1)]
    # An effect that was removed from a further lane is a part of its rest.
    owners = as_int32(column_owners([replace(s, counts_as=REST) if s.lane and s.background else s for s in sounds]))
    members: dict[int, list[int]] = {}
    for index, sound in enumerate(sounds):
        members.setdefault(sound.lane, []).append(index)
    sounds, firsts = tuple(sounds), starts_of([sound.states for sound in sounds])
    return [Lane(n, sounds, as_int32(members[n] + (members[-1] if n else [])), owners, firsts) for n in numbers]


def with_rest(scores: Floats, columns: int) -> Floats:
    """The scores, with the rest's column if the lanes take one more than they have."""
    if scores.shape[1] == columns:
        return scores
    return np.concatenate([scores, np.zeros((len(scores), 1), scores.dtype)], axis=1)  # np.pad is slow on few frames


def _renumbered(numbers: Ints, new: Ints) -> Ints:
    return as_int32(np.where(numbers == EPSILON, EPSILON, new[numbers]))


def _limited(grammar: Grammar, sounds: Sequence[Sound]) -> Grammar:
    """To the sounds of one lane. What is counted of the others is counted for its last background."""
    names = {sound.name for sound in sounds}
    further = [sound for sound in sounds if sound.counts_as and not sound.background]
    groups = {
        group: [name for name in members if name in names] + [s.name for s in further if s.counts_as in members]
        for group, members in grammar.groups.items()
    }
    # The models of one sound may always follow each other.
    groups |= {sound.name: [sound.name, str(sound.counts_as)] for sound in further if groups}
    if grammar.counts is None:
        return Grammar(groups)
    others = next((sound.name for sound in reversed(sounds) if sound.background), sounds[-1].name)
    counts: dict[str, Counter[str]] = {}
    for before, row in grammar.counts.items():
        for after, count in row.items():
            if before in names or after in names:
                source, target = (name if name in names else others for name in (before, after))
                counts.setdefault(source, Counter())[target] += count
    return Grammar(groups, {before: dict(row) for before, row in counts.items()})
