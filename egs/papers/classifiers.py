"""Compares the kinds of clip classifier, as in the third table of Sainath and Zue (2007)."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from kae.classification.examples import ClipFeatures
from kae.classification.features import FEATURE_SETS, RATE, FeatureSet
from kae.classification.rules import PUBLISHED_KINDS, Kind
from kae.jobs import Runner
from kae.model.folder import foundation
from kae.recipe.sets import DataSet
from kae.scoring import table_text
from kae.training.classifier import TrainingSet, fit_classifier


class System(NamedTuple):
    kinds: Sequence[Kind]  # among several, held-out training clips choose
    per_class_d: bool = False


PUBLISHED_SYSTEMS = {str(kind): System([kind]) for kind in PUBLISHED_KINDS}
PUBLISHED_SYSTEMS["ebw-f, a D per class"] = System(["ebw-f"], per_class_d=True)


def accuracy_table(
    parts: Sequence[DataSet], tested: Iterable[int], systems: Mapping[str, System], runner: Runner, title: str
) -> str:
    """Each tested part is classified by what was trained, and tuned, on all the other parts."""
    tested = list(tested)
    by_features = runner.map(partial(_outcomes, parts, tested, list(systems.values())), FEATURE_SETS, title)
    rows = [["classifier", "MFCCs", "with perceptual", "the latter by fold" if len(tested) > 1 else ""]]
    for name, *outcomes in zip(systems, *by_features, strict=True):
        folds = " ".join(f"{np.mean(fold):.3f}" for fold in outcomes[-1]) if len(tested) > 1 else ""
        rows.append([name, *(f"{np.concatenate(outcome).mean():.3f}" for outcome in outcomes), folds])
    return table_text(rows)


def _outcomes(
    parts: Sequence[DataSet], tested: list[int], systems: list[System], features: FeatureSet
) -> list[list[list[bool]]]:
    """Whether each clip was right, by system and tested part."""
    kinds = {kind for system in systems for kind in system.kinds}
    sets = [TrainingSet.of(part.clips(RATE), features, foundation() if "net-svm" in kinds else None) for part in parts]
    outcomes: list[list[list[bool]]] = [[] for _ in systems]
    for index in tested:
        train, test = _joined(sets[:index] + sets[index + 1 :]), sets[index]
        for system, outcome in zip(systems, outcomes, strict=True):
            classifier = fit_classifier(train, *system)
            answers = np.array(classifier.facts.labels)[classifier.rule.scores(test.examples)[:, 0].argmax(1)]
            outcome.append((answers == test.labels).tolist())
    return outcomes


def _joined(parts: Sequence[TrainingSet]) -> TrainingSet:
    labels, sources = np.concatenate([p.labels for p in parts]), np.concatenate([p.sources for p in parts])
    return replace(parts[0], examples=ClipFeatures.joined([p.examples for p in parts]), labels=labels, sources=sources)
