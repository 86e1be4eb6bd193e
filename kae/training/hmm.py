"""Trains one sound's HMM, on that sound alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from kae import _core
from kae.arrays import Bools, Floats, Ints, as_float32, starts_of
from kae.gmm.bank import MixtureBank
from kae.gmm.mixture import Mixture, doubling
from kae.gmm.selection import nearest
from kae.search.sounds import Topology
from kae.settings import Count, Positive
from kae.training.clustering import cluster_centres, natural_cluster_count

PSEUDO_COUNT = 0.1  # keeps every transition that the topology allows possible
MAX_STATES, MAX_GAUSSIANS = 256, 4096


@dataclass(frozen=True)
class HmmSettings:
    topology: Literal["connected", "left_to_right"] = "connected"
    states: Annotated[int, Meta(ge=1, le=MAX_STATES)] | None = (
        None  # None: as many as clustering finds, up to `max_states`
    )
    max_states: Annotated[int, Meta(ge=1, le=MAX_STATES)] = 10
    gaussians: Annotated[int, Meta(ge=1, le=MAX_GAUSSIANS)] = 32  # per state, where the data allows
    frames_per_gaussian: Positive = 30
    iterations: Count = 4  # of Baum-Welch at each mixture size
    variance_floor: Positive = 0.01  # the frames are standardised, so this is a share of each feature's variance


@dataclass(frozen=True, eq=False)
class Hmm:
    topology: Topology
    mixtures: tuple[Mixture, ...]


def train_hmm(sequences: Sequence[Floats], settings: HmmSettings, seed: int = 0) -> Hmm:
    *_, largest = grow_hmm(sequences, settings, seed)
    return largest


def grow_hmm(sequences: Sequence[Floats], settings: HmmSettings, seed: int = 0) -> Iterator[Hmm]:
    """Yield the trained HMM at each mixture size of `doubling(settings.gaussians)`."""
    sequences = [sequence for sequence in sequences if len(sequence)]
    frames, starts = as_float32(np.concatenate(sequences)), starts_of([len(sequence) for sequence in sequences])
    rng = np.random.default_rng(seed)
    hmm, occupancy = _first_guess(frames, starts, settings, rng)
    for size in doubling(settings.gaussians):
        affordable = np.minimum(size, occupancy / settings.frames_per_gaussian).astype(int)
        hmm = Hmm(hmm.topology, tuple(m.split(count, rng) for m, count in zip(hmm.mixtures, affordable, strict=True)))
        for _ in range(settings.iterations):
            hmm, occupancy, _ = baum_welch(hmm, frames, starts, settings.variance_floor)
        yield hmm


def baum_welch(hmm: Hmm, frames: Floats, starts: Ints, floor: float) -> tuple[Hmm, Floats, float]:
    """One iteration. Gives the new HMM, and the old one's state occupancies and log-likelihood."""
    topology = hmm.topology
    scores = MixtureBank.of(hmm.mixtures).scores(frames)
    posteriors, counts, log_likelihood = _core.forward_backward(scores, starts, topology.initial, topology.transitions)
    by_state = np.ascontiguousarray(posteriors.T)
    occupancy = by_state.sum(1, np.float64)
    allowed = (topology.initial > 0, topology.transitions > 0, topology.exits > 0)
    return (
        Hmm(
            _estimate_topology(posteriors, counts, starts, *allowed),
            tuple(m.updated(m.accumulate(frames, w), floor) for m, w in zip(hmm.mixtures, by_state, strict=True)),
        ),
        occupancy,
        log_likelihood,
    )


def _estimate_topology(
    posteriors: Floats, counts: Floats, starts: Ints, may_enter: Bools, may_move: Bools, may_exit: Bools
) -> Topology:
    entries = (posteriors[starts[:-1]].sum(0, np.float64) + PSEUDO_COUNT) * may_enter
    exits = (posteriors[starts[1:] - 1].sum(0, np.float64) + PSEUDO_COUNT) * may_exit
    moves = (counts + PSEUDO_COUNT) * may_move
    return Topology(entries / entries.sum(), moves / moves.sum(1, keepdims=True), exits / (exits + moves.sum(1)))


def _first_guess(frames: Floats, starts: Ints, settings: HmmSettings, rng: np.random.Generator) -> tuple[Hmm, Floats]:
    """Give each frame to a state, by cluster or by its place in its sequence."""
    lengths = np.diff(starts)
    affordable = max(1, int(len(frames) / settings.frames_per_gaussian))
    states = min(affordable, settings.states or natural_cluster_count(frames, settings.max_states, rng))
    if settings.topology == "left_to_right":
        states = min(states, int(np.median(lengths)))
        assigned = np.concatenate([np.arange(length) * states // length for length in lengths])
    else:
        assigned = nearest(cluster_centres(frames, states, rng), frames)
    _, assigned = np.unique(assigned, return_inverse=True)
    states = int(assigned.max()) + 1
    members = np.eye(states, dtype=np.float32)[assigned]
    counts = np.zeros((states, states))
    within = np.setdiff1d(np.arange(len(frames)), starts)
    np.add.at(counts, (assigned[within - 1], assigned[within]), 1)

    # Either topology may end anywhere, since a louder sound can cover a tail.
    may_enter, may_move, may_exit = np.ones(states, bool), np.ones((states, states), bool), np.ones(states, bool)
    if settings.topology == "left_to_right":
        may_enter, may_move = np.arange(states) == 0, np.triu(may_move)
    topology = _estimate_topology(members, counts, starts, may_enter, may_move, may_exit)
    mixtures = tuple(Mixture.single(frames[assigned == state], settings.variance_floor) for state in range(states))
    return Hmm(topology, mixtures), members.sum(0)
