"""Support vector machines with a Gaussian kernel, one against the rest. Only training needs scikit-learn."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kae.arrays import Floats, Ints, as_float32
from kae.features.cmvn import cmvn_statistics, mean_and_deviation
from kae.settings import require

COST = 5.0
GAMMA = 0.25  # for inputs whose variances add up to 1


@dataclass(frozen=True, eq=False)
class Svm:
    centre: Floats  # [input]
    projection: Floats  # [input, axis]
    vectors: Floats  # [vector, axis]
    coefficients: Floats  # [vector, class]
    intercepts: Floats  # [class]

    def __post_init__(self) -> None:
        (inputs, axes), (vectors, classes) = self.projection.shape, self.coefficients.shape
        shapes = (self.centre.shape, self.vectors.shape, self.intercepts.shape)
        require(shapes == ((inputs,), (vectors, axes), (classes,)), "its SVM's arrays differ in shape")

    @classmethod
    def fit(cls, inputs: Floats, classes: Ints, whitening: float) -> Self:
        """Directions with over `whitening` of the largest variance are evened out, so that no few of them rule."""
        from sklearn.svm import SVC

        centre, scale = mean_and_deviation(cmvn_statistics(inputs))
        standard = ((inputs - centre) / scale).astype(np.float64)
        _, spreads, axes = np.linalg.svd(standard / np.sqrt(len(inputs)), full_matrices=False)
        # Few clips say little about the minor directions, in which a new clip would then seem far from them all.
        softened = spreads**2 + max(whitening, 2 / len(inputs)) * max(spreads[0] ** 2, 1)
        total = max((spreads**2 / softened).sum(), 1)
        projection = as_float32(axes.T / np.sqrt(softened * total) / scale[:, None])
        points = (inputs - centre) @ projection
        kernel = _kernel(points, points).astype(np.float64)
        coefficients, intercepts = np.zeros((len(inputs), classes.max() + 1), np.float32), []
        for index, column in enumerate(coefficients.T):
            machine = SVC(C=COST, kernel="precomputed").fit(kernel, classes == index)
            column[machine.support_] = machine.dual_coef_[0]
            intercepts.append(machine.intercept_[0])
        used = coefficients.any(1)
        return cls(centre, projection, as_float32(points[used]), coefficients[used], as_float32(intercepts))

    def margins(self, inputs: Floats) -> Floats:
        """As [row, class]; the larger, the likelier."""
        return _kernel((inputs - self.centre) @ self.projection, self.vectors) @ self.coefficients + self.intercepts


def _kernel(points: Floats, others: Floats) -> Floats:
    distances = np.square(points).sum(1)[:, None] + np.square(others).sum(1) - 2 * points @ others.T
    return np.exp(-GAMMA * np.maximum(distances, 0))
