"""Trains every engine, and settles thresholds, the default engine and revision by cross-validation."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from kae.arrays import Floats, Ints
from kae.contexts.context import Context
from kae.contexts.engines.kinds import KINDS, LOW_LEVEL, Engine
from kae.contexts.model import ContextModel
from kae.contexts.revision import revised_scores
from kae.contexts.scheme import Scheme
from kae.contexts.settings import ENGINES, ContextSettings, EngineName
from kae.corpus.splits import deal_folds
from kae.detection.decoder import Decoder
from kae.errors import KaeError
from kae.events import NO_CATEGORY
from kae.jobs import Runner
from kae.messages import log
from kae.model import Model
from kae.scoring import Scores, context_scores, frame_scores, table_text
from kae.training.contexts.examples import ContextExamples, Decoded, effects_inside, scheme_for

FOLDS = 4
THRESHOLDS = (0.5, 0.6, 0.4, 0.7, 0.3, 0.8, 0.9, 0.95)
LEAST_GAIN = 0.003  # of F1, for leaving an earlier choice; less is chance
FALSE_ALARM_COST, MOST_FALSE_ALARMS = 0.005, 20  # F1 given up for one false context less an hour, up to that many
REVISION_FRAMES = 300_000  # enough to tune on
RARITY_FLOOR = 0.02  # no effect counts as rarer than this, beside its category's commonest
REVISIONS = tuple(product((0.2, 0.4, 0.8), (0.0, 0.5, 1.0)))  # the weight of a log rarity, and a bonus for all

Found = dict[int, list[Context]]  # by the index of the recording


@dataclass(frozen=True)
class EngineTrial:
    """How an engine does in cross-validation, at one threshold."""

    threshold: float
    found: Found
    scores: Scores
    false_alarms: float | None  # contexts an hour in the recordings that have none, if there are such

    @property
    def merit(self) -> float:
        return self.scores.macro.f1 - FALSE_ALARM_COST * min(self.false_alarms or 0, MOST_FALSE_ALARMS)


@dataclass(frozen=True)
class TrainedContexts:
    model: ContextModel
    trials: dict[EngineName, EngineTrial]

    def text(self) -> str:
        rows = [["Context engine", "cross-validated macro F1", "false contexts an hour", "least posterior"]]
        for name, trial in self.trials.items():
            title = f"{name} (default)" if name == self.model.default else name
            alarms = "-" if trial.false_alarms is None else f"{trial.false_alarms:.1f}"
            rows.append([title, f"{trial.scores.macro.f1:.3f}", alarms, f"{trial.threshold:g}"])
        return table_text(rows)


def fit_contexts(
    detector: Model, decoded: Sequence[Decoded], settings: ContextSettings | None = None, threads: int = 1
) -> TrainedContexts:
    """`detector` is the model that heard the recordings. The result suits any model with the same sounds."""
    scheme = scheme_for(detector, settings or ContextSettings(), decoded)
    examples = ContextExamples.of(scheme, decoded)
    named = (examples.truth[examples.detected, : len(scheme.categories)] == 1).any(0)
    if not named.any():
        raise KaeError("contexts cannot be learned, since the detector finds no effect in any labelled context")
    for category in np.array(scheme.categories)[~named].tolist():
        log.warning("the category %r has no labelled context in which an effect is found", category)
    folds = _folds(examples, decoded)
    judged_rows = np.flatnonzero(examples.detected & (folds >= 0))
    judged, engines, trials = examples.take(judged_rows), {}, {}
    separate = any(each.fold is not None for each in decoded)
    unseen = {index: each for index, each in enumerate(decoded) if each.fold is not None or not separate}
    for name in ENGINES:
        if engine := _fit(name, scheme, examples):
            posteriors = _cross_validated(name, scheme, examples, folds)[judged_rows]
            tried = [_trial(scheme, unseen, judged, posteriors, threshold) for threshold in THRESHOLDS]
            engines[name], trials[name] = engine, tried[_first_best([trial.merit for trial in tried])]
    default = scheme.settings.engine or max(trials, key=lambda name: (name != LOW_LEVEL, trials[name].merit))
    thresholds = {name: trial.threshold for name, trial in trials.items()}
    model = ContextModel(scheme, engines, thresholds, default, _log_rarities(scheme, decoded))
    return TrainedContexts(_with_tuned_revision(model, detector, unseen, trials[default].found, threads), trials)


def _fit(name: EngineName, scheme: Scheme, examples: ContextExamples) -> Engine | None:
    try:
        return KINDS[name].fit(scheme, examples.evidence, examples.truth)
    except ValueError as error:
        if name == scheme.settings.engine:
            raise KaeError(f"the engine {name!r} cannot be trained: {error}") from error
        log.info("  The engine %r is left out: %s.", name, error)
        return None


def _folds(examples: ContextExamples, decoded: Sequence[Decoded]) -> Ints:
    """By sets of sources where those are known, and then -1 for the other recordings, which may share any source.

    Else by recording, or with too few of those by their parts.
    """
    given = np.array([-1 if each.fold is None else each.fold for each in decoded])
    if given.max() >= 0:
        return given[examples.recordings]
    ends = np.array([span.offset for span in examples.spans])
    parts = np.minimum(ends / ends.max() * FOLDS, FOLDS - 1).astype(int)
    sources = examples.recordings if len(set(examples.recordings)) >= FOLDS else parts
    return deal_folds([0] * len(sources), sources.tolist(), FOLDS)


def _cross_validated(name: EngineName, scheme: Scheme, examples: ContextExamples, folds: Ints) -> Floats:
    posteriors = np.zeros(examples.truth.shape)
    for fold in np.unique(folds[folds >= 0]):
        kept, held = np.flatnonzero((folds != fold) & (folds >= 0)), np.flatnonzero(folds == fold)
        with suppress(ValueError):  # too little is left to learn from, and the fold's contexts count as missed
            engine = KINDS[name].fit(scheme, examples.evidence.take(kept), examples.truth[kept])
            posteriors[held] = engine.posteriors(examples.evidence.take(held))
    return posteriors


def _trial(
    scheme: Scheme, decoded: Mapping[int, Decoded], examples: ContextExamples, posteriors: Floats, threshold: float
) -> EngineTrial:
    found: Found = defaultdict(list)
    labels = scheme.decisions(posteriors, threshold)[0]
    for index, span, label, row in zip(examples.recordings, examples.spans, labels, posteriors.tolist(), strict=True):
        found[index].append(Context(*span, label, posteriors=dict(zip(scheme.nodes, row, strict=True))))
    reference = {str(index): each.truth.contexts for index, each in decoded.items() if each.truth.contexts is not None}
    scores = context_scores(
        reference, {key: found[int(key)] for key in reference}, labels=scheme.categories, allow_absent=True
    )
    quiet = [int(key) for key, contexts in reference.items() if not contexts]
    hours = sum(decoded[index].stretch.end or 0 for index in quiet) / 3600
    alarms = sum(context.label != NO_CATEGORY for index in quiet for context in found[index])
    return EngineTrial(threshold, found, scores, alarms / hours if hours else None)


def _first_best(merits: Sequence[float]) -> int:
    return next(index for index, merit in enumerate(merits) if merit >= max(merits) - LEAST_GAIN)


def _log_rarities(scheme: Scheme, decoded: Sequence[Decoded]) -> Floats:
    """As [category, effect]: in how many of a category's contexts an effect is, against its commonest effect."""
    counts = np.ones((len(scheme.categories), len(scheme.effects)))
    for row, category in zip(counts, scheme.categories, strict=True):
        for events in effects_inside(category, decoded, scheme.effects):
            row[[scheme.sounds[label] for label in {event.label for event in events}]] += 1
    return np.log(np.maximum(counts / counts.max(1, keepdims=True), RARITY_FLOOR))


def _with_tuned_revision(
    model: ContextModel, detector: Model, decoded: Mapping[int, Decoded], found: Found, threads: int
) -> ContextModel:
    """By frame F1. Without true events to tell, revision stays at its mildest."""
    candidates = [replace(model, revision=weight * model.revision + bonus) for weight, bonus in REVISIONS]
    reference, frames = {}, 0
    for index, each in decoded.items():
        if each.true_events is not None and each.stretch.scores is not None and frames < REVISION_FRAMES:
            reference[str(index)], frames = each.true_events, frames + len(each.stretch.scores)
    if not any(reference.values()):
        return candidates[0]
    decoder = Decoder(detector, labels=model.scheme.effects)

    def merit(candidate: ContextModel) -> float:
        scores = (revised_scores(decoded[int(key)].stretch, found[int(key)], candidate, decoder) for key in reference)
        detected = dict(zip(reference, map(decoder.decode, scores), strict=True))
        return frame_scores(reference, detected, labels=model.scheme.effects, allow_absent=True).macro.f1

    return candidates[_first_best(Runner(jobs=threads).map(merit, candidates, "tuning revision"))]
