import numpy as np
import pytest
from hmmlearn.hmm import GMMHMM
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax
from scipy.stats import norm
from sklearn.mixture import GaussianMixture

from kae.arrays import starts_of
from kae.gmm.bank import MixtureBank
from kae.gmm.mixture import Mixture
from kae.search.sounds import Topology
from kae.training import hmm as hmm_module
from kae.training.clustering import nearest
from kae.training.hmm import Hmm, baum_welch

pytestmark = pytest.mark.usefixtures("every_instruction_set")


def random_mixture(rng, gaussians, dimension):
    shape = (gaussians, dimension)
    return Mixture(rng.dirichlet(np.full(gaussians, 5)), rng.normal(size=shape), rng.uniform(0.3, 2, shape))


def joint(mixture, frames):
    return np.log(mixture.weights) + norm.logpdf(frames[:, None], mixture.means, np.sqrt(mixture.variances)).sum(2)


@given(st.lists(st.integers(1, 21), min_size=1, max_size=4), st.integers(1, 40), st.integers(0, 70), st.integers(0, 99))
def test_scores_equal_the_formula(sizes, dimension, count, seed):
    rng = np.random.default_rng(seed)
    mixtures = [random_mixture(rng, size, dimension) for size in sizes]
    frames = rng.normal(0, 3, (count, dimension)).astype(np.float32)
    expected = np.column_stack([logsumexp(joint(mixture, frames), axis=1) for mixture in mixtures])
    assert MixtureBank.of(mixtures).scores(frames) == pytest.approx(expected, rel=1e-5, abs=1e-4)


@given(st.integers(1, 21), st.integers(1, 70), st.integers(0, 700), st.integers(0, 99))
def test_statistics_equal_the_formula(size, dimension, count, seed):
    rng = np.random.default_rng(seed)
    mixture, frames = random_mixture(rng, size, dimension), rng.normal(size=(count, dimension)).astype(np.float32)
    weights = rng.random(count) * (rng.random(count) < 0.8)
    posteriors = softmax(joint(mixture, frames), axis=1) * weights[:, None]
    stats = mixture.accumulate(frames, weights)
    for found, values in zip(stats[:3], (np.ones(count), frames, frames**2), strict=True):
        assert np.allclose(found, posteriors.T @ values, rtol=1e-3, atol=1e-3)
    assert stats.log_likelihood == pytest.approx(weights @ logsumexp(joint(mixture, frames), axis=1), rel=1e-5)


@given(st.integers(1, 30), st.integers(0, 70), st.integers(0, 99))
def test_nearest_centres(count, frames, seed):
    rng = np.random.default_rng(seed)
    centres, frames = rng.normal(size=(count, 5)), rng.normal(size=(frames, 5))
    assert nearest(centres, frames).tolist() == ((frames[:, None] - centres) ** 2).sum(2).argmin(1).tolist()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_em_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    mixture, frames = random_mixture(rng, 6, 4), rng.normal(0, 1.5, (2000, 4))
    start = {"weights_init": mixture.weights, "means_init": mixture.means, "precisions_init": 1 / mixture.variances}
    peer = GaussianMixture(6, covariance_type="diag", max_iter=5, tol=0, reg_covar=0, **start).fit(frames)
    for _ in range(5):
        mixture = mixture.updated(mixture.accumulate(frames), 1e-9)
    assert mixture.weights == pytest.approx(peer.weights_, abs=1e-4)
    assert mixture.means == pytest.approx(peer.means_, abs=1e-3)
    assert mixture.variances == pytest.approx(peer.covariances_, abs=1e-3)
    assert mixture.log_likelihoods(frames) == pytest.approx(peer.score_samples(frames), abs=1e-3)


@pytest.mark.parametrize("left_to_right", [False, True])
def test_baum_welch_agrees_with_hmmlearn(monkeypatch, left_to_right):
    monkeypatch.setattr(hmm_module, "PSEUDO_COUNT", 1e-12)
    rng = np.random.default_rng(1)
    transitions = rng.uniform(0.2, 1, (3, 3))
    transitions = np.triu(transitions) if left_to_right else transitions
    initial = np.array([1.0, 0, 0] if left_to_right else [0.5, 0.3, 0.2])
    topology = Topology(initial, transitions / transitions.sum(1, keepdims=True), np.full(3, 0.1))
    hmm = Hmm(topology, tuple(random_mixture(rng, 2, 3) for _ in range(3)))
    lengths = rng.integers(1, 12, 200)
    frames = rng.normal(size=(lengths.sum(), 3)).astype(np.float32)

    peer = GMMHMM(3, 2, covariance_type="diag", n_iter=1, init_params="", min_covar=0)
    peer.startprob_, peer.transmat_ = topology.initial, topology.transitions
    peer.weights_, peer.means_, peer.covars_ = (
        np.array([getattr(mixture, name) for mixture in hmm.mixtures]) for name in ("weights", "means", "variances")
    )
    old_means = peer.means_.copy()
    expected = peer.score(frames, lengths)
    peer.fit(frames, lengths)
    updated, _, log_likelihood = baum_welch(hmm, frames, starts_of(lengths), 1e-9)

    assert log_likelihood == pytest.approx(expected, rel=1e-5)
    assert updated.topology.initial == pytest.approx(peer.startprob_, abs=1e-4)
    assert updated.topology.transitions == pytest.approx(peer.transmat_, abs=1e-4)
    for state, mixture in enumerate(updated.mixtures):
        assert mixture.weights == pytest.approx(peer.weights_[state], abs=1e-4)
        assert mixture.means == pytest.approx(peer.means_[state], abs=1e-3)
        # hmmlearn takes the spread about the old means.
        about_old_means = mixture.variances + (mixture.means - old_means[state]) ** 2
        assert about_old_means == pytest.approx(peer.covars_[state], abs=1e-3)
