from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import log_softmax

import kae
from kae.arrays import as_float32
from kae.encoders.pooled import BANDS, COLUMNS, SILENT_POWER, PooledFrontEnd
from kae.features.spectrum import Framing
from kae.training.backpropagation import PerceptronSettings, fit_perceptron, gradients
from kae.training.logistic import logistic_regression

STORED = Path(__file__).parent / "stored"


def test_gradients_equal_finite_differences():
    rng = np.random.default_rng(0)
    layers = [rng.normal(size=(a + 1, b)) for a, b in pairwise((4, 5, 3, 2))]
    inputs, goals, masks = rng.normal(size=(7, 4)), rng.dirichlet([1, 1], 7), [rng.random((7, n)) for n in (5, 3)]

    def loss(flat, index):
        values = inputs
        for number, layer in enumerate(layers):
            layer = flat.reshape(layer.shape) if number == index else layer
            values = values @ layer[:-1] + layer[-1]
            values = np.maximum(values, 0) * masks[number] if number < 2 else log_softmax(values, 1)
        return -(goals * values).sum(1).mean()

    slopes = gradients([*map(as_float32, layers)], as_float32(inputs), as_float32(goals), [*map(as_float32, masks)])
    for index, slope in enumerate(slopes):
        assert np.allclose(slope.ravel(), approx_fprime(layers[index].ravel(), loss, 1e-7, index), atol=1e-4)


def test_it_learns_what_no_line_separates_beside_a_constant_input():
    rng = np.random.default_rng(0)
    inputs = np.column_stack([rng.normal(size=(2000, 2)), np.zeros(2000)]).astype(np.float32)
    targets = (inputs[:, 0] * inputs[:, 1] > 0).astype(int)
    settings = PerceptronSettings((16,), 300, 0.02, input_noise=0.0)
    perceptron = fit_perceptron(inputs + 50, targets, np.array([0.5, 0.5]), settings, rng)
    assert np.mean(perceptron.run(inputs + 50)[1].argmax(1) == targets) > 0.95


def test_a_continued_fit_begins_with_the_hidden_layers_that_it_is_given():
    rng = np.random.default_rng(0)
    inputs, targets, priors = rng.normal(5, 3, (500, 6)), rng.integers(2, size=500), np.array([0.5, 0.5])
    first = fit_perceptron(inputs, targets, priors, PerceptronSettings((8, 4), 20), rng)
    second = fit_perceptron(2 * inputs, targets, priors, PerceptronSettings((8, 4), 1, 1e-9), rng, first.layers[:-1])
    for before, after in zip(first.layers[:-1], second.layers[:-1], strict=True):
        assert np.allclose(before, after, atol=1e-5)


@pytest.mark.parametrize("sharpness", [0.1, 3, 1000])
def test_logistic_regression_agrees_with_scikit_learn(sharpness):
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(0)
    features = rng.normal(3, 2, (200, 2))
    outcomes = sharpness * (features @ [1, -0.5] + 1) > rng.logistic(size=200)
    theirs = LogisticRegression(tol=1e-10, max_iter=1000).fit(features, outcomes)
    assert np.allclose(logistic_regression(features, outcomes), [*theirs.intercept_, *theirs.coef_[0]], atol=1e-4)


def test_the_widest_pools_are_plain_means_and_a_cut_changes_nothing():
    front_end = PooledFrontEnd(Framing(8000, 256, 128), 6)
    features = np.random.default_rng(0).random((400, COLUMNS), np.float32)
    whole = front_end.expand(features)
    groups = (features[:, :BANDS] + SILENT_POWER).reshape(400, -1, 4).sum(2)
    assert np.allclose(whole[200, -20:], np.log([*groups[233:265].mean(0), *groups[136:168].mean(0)]), atol=1e-5)
    back, ahead = front_end.timing.context
    assert np.array_equal(front_end.expand(features[200 - back : 201 + ahead])[back], whole[200])


@pytest.mark.parametrize(("kind", "labels"), [("mlp", ["rise", "beep"]), ("extended", ["rise", "buzz", "beep"])])
def test_stored_models_still_load_and_detect(toys, kind, labels):
    model = kae.load_model(STORED / kind)
    assert model.scorer.kind == kind
    assert toys.heard(model, labels) == labels
