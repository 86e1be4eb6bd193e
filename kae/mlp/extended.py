"""A frozen network or perceptron, with a small head on its inner features for each sound that was added to it."""

from dataclasses import dataclass
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np

from kae.arrays import Floats, Ints, as_float32, as_int32
from kae.mlp.perceptron import Perceptron
from kae.model.scorer import Scorer, restore_scorer
from kae.net.sample import InnerSample
from kae.settings import require
from kae.storage import Stored

MOST_LOG_ODDS = 8.0  # so that no single frame decides


@runtime_checkable
class Extensible(Scorer, Protocol):
    @property
    def sample(self) -> InnerSample: ...

    def inner_and_scores(self, features: Floats) -> tuple[Floats, Floats]: ...


@dataclass(frozen=True, eq=False)
class Head:
    perceptron: Perceptron  # from the square roots of the inner features to (anything else, the sound)
    margin: float  # taken off its log odds
    weight: float  # of its log odds, against the scores of the base
    sample: InnerSample  # of the sound, for those that are added after it

    def advantage(self, roots: Floats) -> Floats:
        against, in_favour = self.perceptron.run(roots)[1].T
        return self.weight * np.clip(in_favour - against - self.margin, -MOST_LOG_ODDS, MOST_LOG_ODDS)


@dataclass(frozen=True, eq=False)
class ExtendedScorer:
    """The kept columns of the base, unchanged, then one per head: the best score before it, plus its advantage."""

    kind: ClassVar[str] = "extended"

    base: Extensible
    kept: Ints
    biases: Floats  # that the search adds to the base's columns
    heads: tuple[Head, ...] = ()

    @property
    def rate(self) -> int:
        return self.base.rate

    @property
    def hop(self) -> int:
        return self.base.hop

    @property
    def context(self) -> tuple[int, int]:
        return self.base.context

    @property
    def period(self) -> int:
        return getattr(self.base, "period", 1)

    @property
    def columns(self) -> int:
        return len(self.kept) + len(self.heads)

    def features(self, samples: Floats) -> Floats:
        return self.base.features(samples)

    def scores(self, features: Floats) -> Floats:
        return self.scores_from(*self.base.inner_and_scores(features))

    def scores_from(self, inner: Floats, base_scores: Floats) -> Floats:
        columns, roots = [base_scores[:, self.kept]], np.sqrt(inner)
        best = (columns[0] + self.biases[self.kept]).max(1)
        for head in self.heads:
            columns.append(best + head.advantage(roots))
            best = np.maximum(best, columns[-1])
        return np.column_stack(columns)

    def store(self) -> Stored:
        parts = {"base": self.base.store(), "own": Stored({}, {"kept": self.kept, "biases": self.biases}, {})}
        for index, head in enumerate(self.heads):
            arrays = head.perceptron.arrays("layer") | head.sample.arrays()
            parts[f"head{index}"] = Stored({"margin": head.margin, "weight": head.weight}, arrays, {})
        return Stored.nesting({"base_kind": self.base.kind, "heads": len(self.heads)}, parts)

    @classmethod
    def restore(cls, stored: Stored) -> "ExtendedScorer":
        base, own = restore_scorer(stored.header["base_kind"], stored.part("base")), stored.part("own").arrays
        if not isinstance(base, Extensible):
            raise ValueError("its base has no inner features")
        heads = []
        for index in range(stored.header["heads"]):
            part = stored.part(f"head{index}")
            perceptron, sample = Perceptron.from_arrays(part.arrays, "layer"), InnerSample.from_arrays(part.arrays)
            require(sample.fits(len(base.sample.scale)), "an added sound does not fit its base")
            heads.append(Head(perceptron, float(part.header["margin"]), float(part.header["weight"]), sample))
        scorer = cls(base, as_int32(own["kept"]), as_float32(own["biases"]), tuple(heads))
        trial = scorer.scores(scorer.features(np.zeros(scorer.hop, np.float32)))
        require(trial.shape == (1, scorer.columns) and bool(np.isfinite(trial).all()), "its added sounds do not run")
        return scorer
