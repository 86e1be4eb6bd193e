"""The batched scores against the formulas, written out for one clip and one mixture."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import norm
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from kae.classification.ebw import ClassMixtures
from kae.classification.svm import COST, GAMMA, Svm

CLASSES, WIDTH = 3, 4


@pytest.fixture(params=[1, 3], ids=["one Gaussian", "three Gaussians"])
def mixtures(request):
    rng = np.random.default_rng(1)
    shape = (request.param, CLASSES, WIDTH)
    weights = rng.dirichlet(np.full(request.param, 3), CLASSES).T
    return ClassMixtures(np.zeros(WIDTH), np.ones(WIDTH), weights, rng.normal(size=shape), rng.uniform(0.5, 2, shape))


@pytest.fixture
def frames():
    return np.random.default_rng(2).normal(0.3, 1.2, (5, 30, WIDTH))


def direct(frames, weights, means, variances, damping):
    """F and F' per frame. The update counts D in frames, and kae in clips."""

    def joint(means, variances):
        return np.log(weights) + norm.logpdf(frames[:, None], means, np.sqrt(variances)).sum(2)

    posteriors = softmax(joint(means, variances), 1)
    occupancy, d = posteriors.sum(0)[:, None], damping * len(frames)
    new_means = (posteriors.T @ frames + d * means) / (occupancy + d)
    new_variances = (posteriors.T @ frames**2 + d * (means**2 + variances)) / (occupancy + d) - new_means**2
    return logsumexp(joint(means, variances), 1).mean(), logsumexp(joint(new_means, new_variances), 1).mean()


def test_likelihoods_and_gains_equal_the_direct_update(mixtures, frames):
    dampings = np.array([0.05, 1, 20])
    surprises, gains = mixtures.negative_log_likelihoods(frames), mixtures.gains(frames, [dampings])[:, 0]
    for clip, index in np.ndindex(gains.shape):
        own = (part[:, index] for part in (mixtures.weights, mixtures.means, mixtures.variances))
        before, after = direct(frames[clip], *own, dampings[index])
        assert surprises[clip, index] == pytest.approx(-before)
        assert gains[clip, index] == pytest.approx(dampings[index] * (after - before))


def test_the_gain_tends_to_t_as_d_grows(mixtures, frames):
    gains = mixtures.gains(frames, [1e2, 1e3, 1e4, 1e5])
    errors = np.abs(gains / mixtures.steepness(frames)[:, None] - 1).max((0, 2))
    assert errors[1:] / errors[:-1] == pytest.approx(0.1, rel=0.3)
    assert errors[-1] < 1e-3


def test_t_is_zero_for_a_model_of_those_very_frames(frames):
    own = ClassMixtures(np.zeros(WIDTH), np.ones(WIDTH), np.ones((1, 5)), frames.mean(1)[None], frames.var(1)[None])
    steepness = own.steepness(frames)
    assert np.diag(steepness) == pytest.approx(0)
    assert steepness[~np.eye(5, dtype=bool)].min() > 0.01


def test_filling_a_small_mixture_up_changes_no_score(frames):
    filled = ClassMixtures.fit(frames.astype(np.float32), np.array([0, 0, 0, 0, 1]), gaussians=4)
    parts = (part[:1, 1:] for part in (filled.weights, filled.means, filled.variances))
    plain = ClassMixtures(filled.centre, filled.scale, *parts)
    assert filled.size == 5
    assert filled.gains(frames, [0.3])[..., 1:] == pytest.approx(plain.gains(frames, [0.3]), abs=1e-4)


def test_the_stored_svm_decides_as_scikit_learn_does():
    rng = np.random.default_rng(3)
    classes = np.arange(60) % 3
    inputs, new = rng.normal(size=(60, 5)) + classes[:, None], rng.normal(size=(10, 5))
    svm = Svm.fit(inputs, classes, whitening=0.1)
    peer = OneVsRestClassifier(SVC(C=COST, gamma=GAMMA)).fit((inputs - svm.centre) @ svm.projection, classes)
    assert svm.margins(new) == pytest.approx(peer.decision_function((new - svm.centre) @ svm.projection), abs=0.01)
