"""SVMs, one against all, with Platt's sigmoids for probabilities."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kae.arrays import Floats
from kae.classification.svm import Svm
from kae.contexts.scheme import Evidence, Scheme
from kae.settings import require
from kae.storage import Stored

WHITENING = 1.0
FOLDS = 4
MAX_CONTEXTS = 4000  # the kernel matrix grows with the square


@dataclass(frozen=True, eq=False)
class SvmEngine:
    scheme: Scheme
    svm: Svm
    sigmoids: Floats  # [slope or intercept, class that was seen]
    classes: Floats  # [class that was seen, category]; the row of `none` is zero

    def __post_init__(self) -> None:
        seen = len(self.svm.intercepts)
        shapes = (self.svm.centre.shape, self.sigmoids.shape, self.classes.shape)
        expected = ((2 * len(self.scheme.sounds),), (2, seen), (seen, len(self.scheme.categories)))
        require(shapes == expected, "the SVMs do not fit the sounds and categories")

    @classmethod
    def fit(cls, scheme: Scheme, evidence: Evidence, truth: Floats) -> Self:
        from sklearn.linear_model import LogisticRegression

        rows, labels = scheme.classes(truth)
        chosen = np.random.default_rng(0).permutation(len(rows))[:MAX_CONTEXTS]
        chosen = chosen[np.argsort(labels[chosen], kind="stable")]
        seen, classes, counts = np.unique(labels[chosen], return_inverse=True, return_counts=True)
        require(len(seen) > 1 and counts.min() > 1, "it needs two kinds of context or more, each at least twice")
        inputs, folds = _inputs(scheme, evidence, 0.0)[rows[chosen]], np.arange(len(chosen)) % FOLDS
        # A machine is too sure of its own examples, so the sigmoids are fitted to those that it has not seen.
        margins = np.zeros((len(inputs), len(seen)))
        for fold in range(FOLDS):
            held = folds == fold
            margins[held] = Svm.fit(inputs[~held], classes[~held], WHITENING).margins(inputs[held])
        weights = np.full(len(classes), 10.0)  # the same as C=10, a parameter that scikit-learn is dropping
        fits = [LogisticRegression().fit(margins[:, [index]], classes == index, weights) for index in range(len(seen))]
        sigmoids = np.array([(fit.coef_.item(), fit.intercept_.item()) for fit in fits]).T
        return cls(scheme, Svm.fit(inputs, classes, WHITENING), sigmoids, np.eye(len(scheme.categories) + 1)[seen, :-1])

    def posteriors(self, evidence: Evidence) -> Floats:
        slopes, intercepts = self.sigmoids
        margins = self.svm.margins(_inputs(self.scheme, evidence, self.svm.centre))
        chances = np.exp(-np.logaddexp(0, -(margins * slopes + intercepts)))
        # Where all machines say no, what is left of the probability goes to no category.
        return self.scheme.with_broader(chances / np.maximum(chances.sum(1, keepdims=True), 1) @ self.classes)

    def store(self) -> Stored:
        return Stored(arrays={**vars(self.svm), "sigmoids": self.sigmoids, "classes": self.classes})

    @classmethod
    def restore(cls, scheme: Scheme, stored: Stored) -> Self:
        arrays = dict(stored.arrays)
        sigmoids, classes = arrays.pop("sigmoids"), arrays.pop("classes")
        return cls(scheme, Svm(**arrays), sigmoids, classes)


def _inputs(scheme: Scheme, evidence: Evidence, usual: Floats | float) -> Floats:
    """A missing effect is taken for absent, and a missing background for as usual."""
    inputs = evidence.root_shares.reshape(len(evidence), -1)
    return np.where(np.isnan(inputs), usual * (np.arange(inputs.shape[1]) >= 2 * len(scheme.effects)), inputs)
