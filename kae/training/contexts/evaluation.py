"""Compares the engines, and measures revision, on labelled recordings."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

from kae.contexts.engines.kinds import LOW_LEVEL
from kae.contexts.finder import ContextFinder
from kae.contexts.model import ContextModel
from kae.contexts.revision import Reviser
from kae.contexts.settings import EngineName
from kae.detection.detector import Detector
from kae.jobs import Runner
from kae.labels import Labels
from kae.scoring import Scores, context_scores, frame_scores, scores_text, table_text
from kae.training.contexts.examples import Decoded

NBEST = 10
RESAMPLES = 1000
AUDIO, TRUE_EVENTS = "from audio", "from true events"


@dataclass(frozen=True)
class EngineComparison:
    default: EngineName
    scores: dict[str, dict[EngineName, Scores]]  # by what the engines were given
    frame_f1: dict[str, float]  # of the effects, without and with revision

    def text(self) -> str:
        engines = list(self.scores[AUDIO])
        summary = [["Context macro F1", *self.scores]] + [
            [name, *(f"{column[name].macro.f1:.3f}" if name in column else "-" for column in self.scores.values())]
            for name in engines
        ]
        by_category = [[f"F1 {AUDIO}", *self.scores[AUDIO][self.default].classes]] + [
            [name, *(f"{measure.f1:.3f}" for measure in self.scores[AUDIO][name].classes.values())] for name in engines
        ]
        revision = [["Frame macro F1", *self.frame_f1], ["effects", *(f"{f1:.3f}" for f1 in self.frame_f1.values())]]
        default = f"The default engine, {self.default}, {AUDIO}:\n{scores_text(self.scores[AUDIO][self.default])}"
        return "\n".join([table_text(summary), table_text(by_category), default, table_text(revision)])


def compare(detector: Detector, recordings: Sequence[Decoded], threads: int = 1) -> tuple[EngineComparison, Labels]:
    """The detector has heard the recordings. Also gives the contexts that its default engine finds."""
    model, decoded = ContextModel.of(detector.model), {str(each.truth.audio): each for each in recordings}
    reference = {name: each.truth.contexts or [] for name, each in decoded.items()}
    true_events = {name: each.true_events or [] for name, each in decoded.items()}

    def find(engines: Collection[EngineName], nbest: int = 0) -> dict[EngineName, Labels]:
        find_in = partial(ContextFinder(detector, nbest=nbest).by_engine, engines=engines)
        found = Runner(jobs=threads).map(find_in, (each.stretch for each in decoded.values()), "finding contexts")
        return {engine: dict(zip(decoded, (list(own[engine]) for own in found), strict=True)) for engine in engines}

    def from_truth(engine: EngineName) -> Labels:
        finder = ContextFinder(detector, engine=engine)
        return {name: finder.from_events(events) for name, events in true_events.items()}

    def score(found: Labels) -> Scores:
        return context_scores(reference, found, labels=model.scheme.categories, resamples=RESAMPLES, allow_absent=True)

    found = find(model.engines)
    by_effects = [engine for engine in model.engines if engine != LOW_LEVEL]
    scores = {
        AUDIO: {engine: score(contexts) for engine, contexts in found.items()},
        f"with {NBEST}-best lists": {engine: score(contexts) for engine, contexts in find(by_effects, NBEST).items()},
        TRUE_EVENTS: {engine: score(from_truth(engine)) for engine in by_effects},
    }
    reviser = Reviser(ContextFinder(detector))
    detected = {
        "as detected": {name: each.stretch.events for name, each in decoded.items()},
        "revised": {name: list(reviser.of_stretches([each.stretch])) for name, each in decoded.items()},
    }
    effects = model.scheme.effects
    frame_f1 = {
        way: frame_scores(true_events, events, labels=effects, allow_absent=True).macro.f1
        for way, events in detected.items()
    }
    return EngineComparison(model.default, scores, frame_f1), found[model.default]
