"""Trains a classifier. Held-out clips choose its kind and D, and calibrate its confidence."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kae.arrays import Bools, Floats, Ints
from kae.classification.classifier import SILENCE, Classifier, ClassifierHeader, softmax
from kae.classification.examples import ClipFeatures, pieces
from kae.classification.features import FEATURE_SETS, RATE, FeatureSet
from kae.classification.rules import KINDS, PUBLISHED_KINDS, DecisionRule, Kind
from kae.corpus import Clip, DataSet
from kae.corpus.data_set import LEAST_BACKGROUND
from kae.corpus.splits import deal_folds
from kae.errors import KaeError, UsageError, check_known, unknown_name
from kae.messages import log
from kae.model.folder import COMMERCIAL, FOUNDATIONS, Foundation, foundation
from kae.progress import progress
from kae.training.audibility import check_audible
from kae.training.gates import fit_gate

MAX_PIECES = 20_000  # an SVM's kernel matrix grows with the square
MAX_CLASSES = 1000
FOLDS = 4
ENOUGH_HELD_OUT = 250  # pieces; further folds are skipped
GATE_LENIENCE = 2.0  # more than a detector's, since it judges the mean of a whole clip
UNTESTED_KINDS: tuple[Kind, ...] = ("net-svm", "svm")  # preferred where the data is too thin to hold any out


@dataclass(frozen=True, eq=False)
class TrainingSet:
    examples: ClipFeatures
    labels: NDArray[np.str_]  # one for each example
    sources: NDArray[np.str_]
    foundation: Foundation | None

    @classmethod
    def of(cls, clips: Iterable[Clip], features: FeatureSet, foundation: Foundation | None = None) -> Self:
        """Takes one clip at a time. `net-svm` needs a foundation."""
        encoder = foundation.encoder if foundation else None
        parts, labels, sources, silent = [], [], [], set()
        for clip in clips:
            if clip.samples.ndim != 1 or not np.isfinite(clip.samples).all():
                raise KaeError(f"{clip.name}: a clip's samples must be mono and finite")
            own = [ClipFeatures.of(piece, features, encoder) for piece in pieces([clip.samples])]
            if not own:
                log.warning("%s: is digital silence, and is left out", clip.name)
                silent.add(clip.label)
            parts += own
            labels += [clip.label] * len(own)
            sources += [clip.source] * len(own)
            if len(parts) > MAX_PIECES:
                raise KaeError(f"{clip.name}: passes a classifier's limit of {MAX_PIECES:,} clips or pieces of 10 s")
        for label in sorted(silent - set(labels)):
            raise KaeError(f"{label}: has only digital silence, which needs no class: it is always called {SILENCE!r}")
        if not 2 <= len(set(labels)) <= MAX_CLASSES:
            raise KaeError(f"a classifier needs clips of 2 to {MAX_CLASSES} classes, and these have {len(set(labels))}")
        return cls(ClipFeatures.joined(parts), np.array(labels), np.array(sources), foundation)


class _RuleTrial(NamedTuple):
    accuracy: float
    loss: float
    sharpness: float
    choices: Ints  # of D, for each class


def train_classifier(
    clips: Iterable[Clip],
    kind: Kind | None = None,
    *,
    features: FeatureSet = "perceptual",
    per_class_d: bool = False,
    from_scratch: bool = False,
    encoder: str = "shipped",
    reject_unknown: bool = True,
) -> Classifier:
    """Learn from mono clips at 16 kHz. With no `kind`, take the one that does best on held-out sources.

    `from_scratch` leaves out the kind that holds the `encoder`, and so its licence terms.
    """
    if kind not in (None, *KINDS):
        raise UsageError(unknown_name("kind of classifier", str(kind), KINDS))
    if features not in FEATURE_SETS:
        raise UsageError(unknown_name("feature set", features, FEATURE_SETS))
    if per_class_d and kind not in (None, "ebw-f"):
        raise UsageError(f"a D for each class is for ebw-f, not for {kind}")
    if from_scratch and kind == "net-svm":
        raise UsageError("net-svm holds the shipped network, so it cannot be trained from scratch")
    candidates = KINDS if features == "perceptual" and not from_scratch else PUBLISHED_KINDS
    kinds = (kind,) if kind else candidates
    check_known("", "encoder", [encoder], FOUNDATIONS, UsageError)
    base = foundation(FOUNDATIONS[encoder] if "net-svm" in kinds else COMMERCIAL)
    data = TrainingSet.of(clips, features, base if reject_unknown or "net-svm" in kinds else None)
    classifier = fit_classifier(data, kinds, per_class_d)
    if not reject_unknown:
        return classifier
    by_class = (np.concatenate(data.examples.rows[data.labels == label]) for label in classifier.facts.labels)
    return replace(
        _holding(classifier, base), gate=fit_gate(by_class, base.sample, GATE_LENIENCE, np.random.default_rng(0))
    )


def _holding(classifier: Classifier, base: Foundation) -> Classifier:
    return replace(classifier, encoder=base.encoder, trained_on=base.encoder.digest, non_commercial=base.non_commercial)


def clips_of(data: DataSet) -> Iterator[Clip]:
    """Each labelled event on its own, and the longer stretches of background between them."""
    check_audible(data, RATE)
    for example, clip in zip(data.filled.examples, data.filled.clips(RATE), strict=True):
        if clip.label != data.rest or example.event.duration >= LEAST_BACKGROUND or example.recording.is_clip:
            yield clip


def fit_classifier(data: TrainingSet, kinds: Sequence[Kind], per_class_d: bool = False) -> Classifier:
    labels, classes = np.unique(data.labels, return_inverse=True)
    folds = _held_out(classes, data.sources) or _held_out(classes, np.arange(len(classes)))
    trials: dict[Kind, _RuleTrial] = {}
    with progress("classifiers", len(kinds) * len(folds), "fold") as advance:
        for kind in kinds if folds else ():
            scores = []
            for held in folds:
                scores.append(DecisionRule.fit(kind, data.examples[~held], classes[~held]).scores(data.examples[held]))
                advance(1)
            trials[kind] = _judge(np.vstack(scores), np.concatenate([classes[held] for held in folds]), per_class_d)
    untested = next(kind for kind in (*UNTESTED_KINDS, *kinds) if kind in kinds)
    kind = max(trials, key=lambda kind: (trials[kind].accuracy, -trials[kind].loss), default=untested)
    rule = DecisionRule.fit(kind, data.examples, classes)
    if not trials:
        log.warning("no class has a second clip to hold out, so the classifier is untested and its confidence a guess")
    trial = trials.get(kind) or _judge(rule.scores(data.examples), classes, per_class_d)
    if kind == "ebw-f":
        rule = replace(rule, dampings=np.take_along_axis(rule.dampings, trial.choices[None], 0))
    accuracies = {str(kind): round(trial.accuracy, 4) for kind, trial in trials.items()}
    facts = ClassifierHeader(kind, data.examples.features, tuple(labels.tolist()), trial.sharpness, accuracies)
    classifier = Classifier(facts, rule)
    return _holding(classifier, data.foundation) if kind == "net-svm" and data.foundation else classifier


def _held_out(classes: Ints, sources: NDArray[Any]) -> list[Bools]:
    """The examples of each fold that is worth trying."""
    dealt = deal_folds(classes.tolist(), sources.tolist(), FOLDS)
    folds = [dealt == fold for fold in np.unique(dealt[dealt >= 0])]
    return folds[: 1 + np.searchsorted(np.cumsum([held.sum() for held in folds]), ENOUGH_HELD_OUT)]


def _judge(scores: Floats, classes: Ints, per_class_d: bool) -> _RuleTrial:
    """From held-out scores as [clip, choice of D, class]."""
    choices = choose_dampings(scores, classes, per_class_d)
    chosen = scores[:, choices, np.arange(len(choices))]
    # Softened targets keep a few clips, all right, from teaching certainty.
    doubt = 1 / (len(classes) + 2)
    targets = np.where(np.arange(len(choices)) == classes[:, None], 1 - doubt, doubt / (len(choices) - 1))
    lead = max(float(np.median(np.diff(np.sort(chosen)[:, -2:]))), 1e-6)
    loss, sharpness = min(
        (float(np.square(softmax(chosen * sharpness) - targets).sum(1).mean()), sharpness)
        for sharpness in (np.geomspace(0.01, 100, 60) / lead).tolist()
    )
    return _RuleTrial(float((chosen.argmax(1) == classes).mean()), loss, sharpness, choices)


def choose_dampings(scores: Floats, classes: Ints, per_class: bool) -> Ints:
    """The choice that is best for all classes; then, if wanted, each class's own where that gets more clips right."""
    right = (scores.argmax(2) == classes[:, None]).sum(0)
    choices, most = np.full(scores.shape[2], right.argmax()), right.max()
    for index in range(len(choices) if per_class else 0):
        for choice in range(scores.shape[1]):
            tried = choices.copy()
            tried[index] = choice
            if (count := (scores[:, tried, np.arange(len(tried))].argmax(1) == classes).sum()) > most:
                choices, most = tried, count
    return choices
