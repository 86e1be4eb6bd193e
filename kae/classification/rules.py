"""The kinds of classifier. Each is a rule that scores every class for a clip."""

from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np

from kae.arrays import Floats, Ints
from kae.classification.ebw import ClassMixtures
from kae.classification.examples import ClipFeatures
from kae.classification.features import clip_statistics, split_streams
from kae.classification.svm import Svm

Kind = Literal["gmm", "svm", "ebw-t", "ebw-f", "ebw-svm", "net-svm"]
KINDS: tuple[Kind, ...] = get_args(Kind)
PUBLISHED_KINDS = KINDS[:5]

# An SVM learns from the scores of the very clips that trained the mixtures. Single Gaussians fit those little better
# than new clips, so what it learns carries over.
GAUSSIANS = {"gmm": 8, "ebw-t": 8, "ebw-f": 8, "ebw-svm": 1}
# D counts in clips: at 1, the update weighs the clip as much as the model.
DAMPINGS = {"ebw-f": (0.01, 0.03, 0.1, 0.3, 1.0, 3.0), "ebw-svm": (0.3, 3.0)}
WHITENING = {"svm": 0.1, "ebw-svm": 0.003, "net-svm": 0.1}


@dataclass(frozen=True, eq=False)
class DecisionRule:
    kind: Kind
    mixtures: tuple[ClassMixtures, ...]  # one per stream, for the kinds that have any
    dampings: Floats  # [damping, class]
    svm: Svm | None = None

    @classmethod
    def fit(cls, kind: Kind, examples: ClipFeatures, classes: Ints) -> Self:
        """An `ebw-f` rule comes with all the values of D to choose from."""
        streams = split_streams(examples.frames, examples.features) if kind in GAUSSIANS else []
        mixtures = tuple(ClassMixtures.fit(stream, classes, GAUSSIANS[kind]) for stream in streams)
        rule = cls(kind, mixtures, np.outer(DAMPINGS.get(kind, ()), np.ones(classes.max() + 1)))
        if kind not in WHITENING:
            return rule
        return replace(rule, svm=Svm.fit(rule._svm_inputs(examples), classes, WHITENING[kind]))

    def scores(self, examples: ClipFeatures) -> Floats:
        """As [clip, choice of D, class]; the larger, the likelier. Only `ebw-f` may have more than one choice."""
        if self.svm:
            return self.svm.margins(self._svm_inputs(examples))[:, None]
        return -np.sum(self._misfits(examples), 0)

    def _misfits(self, examples: ClipFeatures) -> list[Floats]:
        pairs = zip(self.mixtures, split_streams(examples.frames, examples.features), strict=True)
        if self.kind == "gmm":
            return [mixtures.negative_log_likelihoods(stream)[:, None] for mixtures, stream in pairs]
        if self.kind == "ebw-t":
            return [mixtures.steepness(stream)[:, None] for mixtures, stream in pairs]
        return [mixtures.gains(stream, list(self.dampings)) for mixtures, stream in pairs]

    def _svm_inputs(self, examples: ClipFeatures) -> Floats:
        if self.kind == "ebw-svm":
            # A gain is like a squared distance, and its root has the lighter tails.
            return np.sqrt(np.maximum(np.hstack(self._misfits(examples)), 0)).reshape(len(examples.frames), -1)
        statistics = clip_statistics(examples.frames, examples.features)
        return np.hstack([statistics, examples.embeddings]) if self.kind == "net-svm" else statistics
