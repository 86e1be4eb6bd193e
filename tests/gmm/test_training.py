from itertools import pairwise

import numpy as np
import pytest

from kae.arrays import starts_of
from kae.gmm.bank import MixtureBank
from kae.gmm.mixture import fit_mixture
from kae.training.clustering import learn_selection, natural_cluster_count
from kae.training.hmm import HmmSettings, baum_welch, grow_hmm, train_hmm


def phases(count=3, sequences=20, length=30, seed=0):
    """Sequences that pass through well-separated clusters in order."""
    rng = np.random.default_rng(seed)
    centres = 6 * np.eye(count, 10)
    return [
        (np.repeat(centres, length, 0) + rng.normal(size=(count * length, 10))).astype("f4") for _ in range(sequences)
    ]


@pytest.mark.parametrize("count", [1, 2, 5])
def test_clustering_finds_the_number_of_states(count):
    assert natural_cluster_count(np.concatenate(phases(count)), 10, np.random.default_rng(0)) == count


def test_left_to_right_learns_the_phases_in_order():
    hmm = train_hmm(phases(), HmmSettings("left_to_right", gaussians=1))
    assert [mixture.means.argmax() for mixture in hmm.mixtures] == [0, 1, 2]
    assert hmm.topology.initial.tolist() == [1, 0, 0]
    assert not np.tril(hmm.topology.transitions, -1).any()
    assert hmm.topology.exits == pytest.approx([0, 0, 1 / 30], abs=0.002)


def test_connected_allows_every_move():
    assert train_hmm(phases(), HmmSettings(gaussians=1)).topology.transitions.min() > 0


def test_each_doubling_raises_the_likelihood():
    sequences = phases()
    frames, starts = np.concatenate(sequences), starts_of([len(sequence) for sequence in sequences])
    grown = list(grow_hmm(sequences, HmmSettings(states=2, gaussians=6)))
    assert [len(hmm.mixtures[0]) for hmm in grown] == [1, 2, 4, 6]
    assert all(a < b for a, b in pairwise(baum_welch(hmm, frames, starts, 0.01)[2] for hmm in grown))


def test_thin_data_gets_fewer_gaussians():
    hmm = train_hmm(phases(sequences=2), HmmSettings(states=3, gaussians=32, frames_per_gaussian=25))
    assert [len(mixture) for mixture in hmm.mixtures] == [2, 2, 2]


def test_the_seed_decides_the_model():
    first, again, other = (train_hmm(phases(), HmmSettings(gaussians=4), seed) for seed in (1, 1, 2))
    means = [MixtureBank.of(hmm.mixtures).gaussians.means.tobytes() for hmm in (first, again, other)]
    assert means[0] == means[1] != means[2]


@pytest.mark.parametrize("topology", ["connected", "left_to_right"])
@pytest.mark.parametrize(
    "sequences",
    [
        [np.zeros((200, 4), "f4")],
        [np.ones((1, 4), "f4")],
        [np.zeros((100, 4), "f4"), np.full((3, 4), 1e3, "f4"), np.zeros((0, 4), "f4")],
    ],
    ids=["constant", "one frame", "outlier"],
)
def test_degenerate_data_keeps_the_floor(topology, sequences):
    hmm = train_hmm(sequences, HmmSettings(topology, states=4, gaussians=8, variance_floor=0.02))
    bank = MixtureBank.of(hmm.mixtures)
    assert bank.gaussians.variances.min() == pytest.approx(0.02)
    assert np.isfinite(bank.scores(sequences[0])).all()
    assert hmm.topology.transitions.sum(1) == pytest.approx(1)


def test_a_mixture_far_from_the_origin_is_recovered():
    frames = np.concatenate(phases(2)) + 5000
    mixture = fit_mixture(frames, 2, iterations=30)
    assert np.sort(mixture.means[:, 0]) == pytest.approx([5000, 5006], abs=0.2)
    assert mixture.variances == pytest.approx(np.ones((2, 10)), abs=0.25)


def test_selection_keeps_the_best_column_with_fewer_gaussians():
    rng = np.random.default_rng(0)
    places = rng.normal(0, 4, (20, 3))
    clouds = [rng.normal(rng.choice(places, 4000) + shift, 1).astype("f4") for shift in (0, 1, 2)]
    bank = MixtureBank.of([fit_mixture(cloud[:3000], 32, iterations=20) for cloud in clouds])
    selection = learn_selection(bank, np.concatenate([cloud[:3000] for cloud in clouds]))
    unseen = np.concatenate([cloud[3000:] for cloud in clouds])
    exact, quick = bank.scores(unseen), selection.scores(bank, unseen)
    assert len(selection.members) < 0.5 * len(selection.centres) * len(bank.gaussians)
    assert (quick <= exact + 1e-4).all()
    assert (quick.argmax(1) == exact.argmax(1)).mean() > 0.99
