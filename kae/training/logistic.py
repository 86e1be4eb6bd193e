"""Logistic regression on a few features. scikit-learn's would take a tenth of a training to import."""

import numpy as np

from kae.arrays import Bools, Floats, sigmoid

MOST_STEPS = 100


def logistic_regression(features: Floats, outcomes: Bools) -> Floats:
    """The intercept, and then the weights, which have a standard normal prior. Both outcomes must occur."""
    rows = np.column_stack([np.ones(len(features)), features])
    precisions, weights = np.r_[0, np.ones(features.shape[1])], np.zeros(rows.shape[1])
    for _ in range(MOST_STEPS):
        chances = sigmoid(rows @ weights)
        slope = rows.T @ (chances - outcomes) + precisions * weights
        step = np.linalg.solve((rows.T * chances * (1 - chances)) @ rows + np.diag(precisions + 1e-9), slope)
        if slope @ step < 1e-14:
            break
        weights -= step / (1 + np.sqrt(slope @ step / len(rows)))  # Newton's step, damped while it is far off
    return weights
