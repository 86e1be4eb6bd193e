"""Trains every engine, and settles thresholds, the default engine and revision by cross-validation."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from kae.arrays import Floats, Ints
from kae.contexts.context import Context
from kae.contexts.engines.kinds import LOW_LEVEL, Engine, fit_engine
from kae.contexts.examples import Examples, Heard, effects_inside, scheme_for
from kae.contexts.model import ContextModel
from kae.contexts.revision import revised_scores
from kae.contexts.scheme import Scheme
from kae.contexts.settings import ENGINES, ContextSettings, EngineName
from kae.detection.decoder import Decoder
from kae.errors import KaeError
from kae.model import Model
from kae.scoring import Scores, context_scores, frame_scores, table_text

log = logging.getLogger(__name__)

FOLDS = 4
THRESHOLDS = (0.5, 0.6, 0.4, 0.7, 0.3, 0.8, 0.9, 0.95)
LEAST_GAIN = 0.003  # of F1, for leaving an earlier choice; less is chance
REVISION_FRAMES = 300_000  # enough to tune on
RARITY_FLOOR = 0.02  # no effect counts as rarer than this, beside its category's commonest
REVISIONS = tuple(
    product((0.2, 0.4, 0.8), (0.0, 0.5, 1.0))
)  # the weight of an effect's log rarity, and a bonus for all


@dataclass(frozen=True)
class Training:
    model: ContextModel
    scores: dict[EngineName, Scores]  # cross-validated

    def text(self) -> str:
        rows = [
            [name + " (default)" * (name == self.model.default), f"{scores.macro.f1:.3f}", f"{threshold:g}"]
            for (name, scores), threshold in zip(self.scores.items(), self.model.thresholds.values(), strict=True)
        ]
        return table_text([["Context engine", "cross-validated macro F1", "least posterior"], *rows])


def train_contexts(detector: Model, heard: Sequence[Heard], settings: ContextSettings | None = None) -> Training:
    """`detector` is the model that heard the recordings. The result suits any model with the same sounds."""
    scheme = scheme_for(detector, settings or ContextSettings(), heard)
    examples = Examples.of(scheme, heard)
    named = (examples.truth[:, : len(scheme.categories)] == 1).any(0)
    if not named.any():
        raise KaeError("contexts cannot be learned, since the detector finds no effect in any labelled context")
    for category in np.array(scheme.categories)[~named].tolist():
        log.warning("the category %r has no labelled context in which an effect is found", category)
    engines, thresholds, scores, posteriors = {}, {}, {}, {}
    for name in ENGINES:
        if engine := _fit(name, scheme, examples):
            engines[name], posteriors[name] = engine, _cross_validated(name, scheme, examples)
            tried = [_score(scheme, examples, heard, posteriors[name], threshold) for threshold in THRESHOLDS]
            best = _first_best([result.macro.f1 for result in tried])
            thresholds[name], scores[name] = THRESHOLDS[best], tried[best]
    default = scheme.settings.engine or max(scores, key=lambda name: (name != LOW_LEVEL, scores[name].macro.f1))
    model = ContextModel(scheme, engines, thresholds, default, _log_rarities(scheme, heard))
    contexts = _contexts(scheme, examples, len(heard), posteriors[default], thresholds[default])
    return Training(_with_tuned_revision(model, detector, heard, contexts), scores)


def _fit(name: EngineName, scheme: Scheme, examples: Examples) -> Engine | None:
    try:
        return fit_engine(name, scheme, examples.evidence, examples.truth)
    except ValueError as error:
        if name == scheme.settings.engine:
            raise KaeError(f"the engine {name!r} cannot be trained: {error}") from error
        log.info("  The engine %r is left out: %s.", name, error)
        return None


def _folds(recordings: Ints) -> Ints:
    """By recording; with too few of those, by parts of them."""
    present, ranks = np.unique(recordings, return_inverse=True)
    return ranks % FOLDS if len(present) >= FOLDS else np.arange(len(ranks)) * FOLDS // len(ranks)


def _cross_validated(name: EngineName, scheme: Scheme, examples: Examples) -> Floats:
    folds, posteriors = _folds(examples.recordings), np.zeros(examples.truth.shape)
    for fold in np.unique(folds):
        kept, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        with suppress(ValueError):  # too little is left to learn from, and the fold's contexts count as missed
            engine = fit_engine(name, scheme, examples.evidence.take(kept), examples.truth[kept])
            posteriors[held] = engine.posteriors(examples.evidence.take(held))
    return posteriors


def _contexts(
    scheme: Scheme, examples: Examples, recordings: int, posteriors: Floats, threshold: float
) -> list[list[Context]]:
    contexts: list[list[Context]] = [[] for _ in range(recordings)]
    labels = scheme.verdicts(posteriors, threshold)[0]
    for index, span, label, row in zip(examples.recordings, examples.spans, labels, posteriors.tolist(), strict=True):
        contexts[index].append(Context(*span, label, posteriors=dict(zip(scheme.nodes, row, strict=True))))
    return contexts


def _score(scheme: Scheme, examples: Examples, heard: Sequence[Heard], posteriors: Floats, threshold: float) -> Scores:
    found = _contexts(scheme, examples, len(heard), posteriors, threshold)
    reference = {str(index): each.contexts for index, each in enumerate(heard) if each.contexts is not None}
    return context_scores(reference, {key: found[int(key)] for key in reference}, labels=scheme.categories)


def _first_best(merits: Sequence[float]) -> int:
    return next(index for index, merit in enumerate(merits) if merit >= max(merits) - LEAST_GAIN)


def _log_rarities(scheme: Scheme, heard: Sequence[Heard]) -> Floats:
    """As [category, effect]: in how many of a category's contexts an effect is, against its commonest effect."""
    counts = np.ones((len(scheme.categories), len(scheme.effects)))
    for row, category in zip(counts, scheme.categories, strict=True):
        for events in effects_inside(category, heard, scheme.effects):
            row[[scheme.sounds[label] for label in {event.label for event in events}]] += 1
    return np.log(np.maximum(counts / counts.max(1, keepdims=True), RARITY_FLOOR))


def _with_tuned_revision(
    model: ContextModel, detector: Model, heard: Sequence[Heard], contexts: list[list[Context]]
) -> ContextModel:
    """By frame F1. Without true events to tell, revision stays at its mildest."""
    candidates = [replace(model, revision=weight * model.revision + bonus) for weight, bonus in REVISIONS]
    reference, frames = {}, 0
    for index, each in enumerate(heard):
        if each.events is not None and each.stretch.scores is not None and frames < REVISION_FRAMES:
            reference[str(index)], frames = each.events, frames + len(each.stretch.scores)
    if not any(reference.values()):
        return candidates[0]
    decoder = Decoder(detector)

    def merit(candidate: ContextModel) -> float:
        scores = (revised_scores(heard[int(key)].stretch, contexts[int(key)], candidate, decoder) for key in reference)
        detected = dict(zip(reference, map(decoder.decode, scores), strict=True))
        return frame_scores(reference, detected, labels=detector.effects).macro.f1

    return candidates[_first_best([merit(candidate) for candidate in candidates])]
