"""Finds the contexts of a recording."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from kae.arrays import Bools, Floats, starts_of
from kae.audio import AudioOptions, Source, open_audio
from kae.audio.downmix import Block
from kae.contexts.context import Alternative, Context
from kae.contexts.engines.kinds import LOW_LEVEL
from kae.contexts.grouping import Span, group
from kae.contexts.model import ContextModel
from kae.contexts.scheme import Evidence
from kae.contexts.settings import EngineName
from kae.contexts.stretches import FrameScorer, Stretch
from kae.detection.analyser import Analyser
from kae.detection.detector import Detector
from kae.detection.refining import MinConfidence, Refinement, Refiner
from kae.errors import UsageError, unknown_name
from kae.events import NO_CATEGORY, Event, in_time_order
from kae.model import Model
from kae.search.nbest import BACKGROUND, MAX_N, NBest

BATCH = 256  # contexts that an engine takes at once, unless the audio is live
MARGIN = 1.0  # seconds around a context that its N-best search covers


@dataclass(frozen=True, eq=False)
class _PendingContext:
    """A context that waits for its category. Each reading of it, one or an N-best list, has a row and a weight."""

    span: Span
    effects: list[Event]
    sounds: Floats
    weights: Floats
    frames: Floats | None
    alternatives: list[Alternative] | None


class ContextFinder(Analyser[Context]):
    """Holds a detector or its model, by default the one that ships with kae. Threads may share a finder.

    With `nbest`, each context gets that many alternative sequences of effects, and its category weighs them all.
    `uncategorised` keeps the contexts that fit no category, under the label `none`. The last three options
    are those of a `Detector`, and apply to the contexts.
    """

    event_type = Context

    def __init__(
        self,
        model: Detector | Model | Path | str | None = None,
        *,
        engine: EngineName | None = None,
        gap: float | None = None,
        nbest: int = 0,
        uncategorised: bool = False,
        min_confidence: MinConfidence = 0.0,
        merge_gap: float = 0.0,
        pad: float = 0.0,
    ) -> None:
        self.detector = model if isinstance(model, Detector) else Detector(model)
        self.model, self.rate = ContextModel.of(self.detector.model), self.detector.rate
        self.engine = engine or self.model.default
        if self.engine not in self.model.engines:
            raise UsageError(f"{unknown_name('engine', self.engine, self.model.engines)}, among those of this model")
        if not 0 <= nbest <= MAX_N:
            raise UsageError(f"an N-best list holds 1 to {MAX_N} sequences, not {nbest}")
        scheme, self._backgrounds = self.model.scheme, set(self.detector.model.backgrounds)
        present = {*self.detector.model.effects, *self._backgrounds}
        try:
            self.grouping = scheme.settings.grouping if gap is None else replace(scheme.settings.grouping, gap=gap)
        except ValueError as error:
            raise UsageError(str(error)) from error
        self._nbest, self._uncategorised = nbest, uncategorised
        self._scorer = FrameScorer(self.detector, self.engine == LOW_LEVEL, scheme.effects)
        self._effects = set(scheme.effects)
        # After `kae remove`, a sound is a missing leaf, and a category that has lost all its effects is never named.
        self._removed = np.array([name not in present for name in scheme.sounds])
        self._possible = np.array([not c or bool(present & set(c)) for c in scheme.settings.categories.values()])
        self.refinement = Refinement.of(min_confidence, merge_gap, pad, self._category)

    def _category(self, name: str) -> list[str]:
        names = {category.casefold(): category for category in (*self.model.scheme.categories, NO_CATEGORY)}
        if name.casefold() not in names:
            raise UsageError(unknown_name("context", name, names.values()))
        return [names[name.casefold()]]

    def warm_up(self) -> None:
        """Load what the engine needs now: before processes fork, or live audio starts."""
        if self.engine != LOW_LEVEL:
            self.model.engines[self.engine].posteriors(Evidence(np.zeros((1, len(self._removed), 2))))

    def from_events(self, events: Iterable[Event]) -> list[Context]:
        """The contexts of one recording's events, detected or true. Backgrounds may be left out."""
        return self.from_events_of_each([events])[0]

    def from_events_of_each(self, recordings: Iterable[Iterable[Event]]) -> list[list[Context]]:
        """The same for several recordings, which for short ones takes hardly longer than for one."""
        if self._nbest or self.engine == LOW_LEVEL:
            raise UsageError(f"N-best lists and the engine {LOW_LEVEL!r} need the audio, and not only its events")
        cases = [self._cases(Stretch.of(events)) for events in recordings]
        contexts = self._judge(list(chain.from_iterable(cases)), self.engine)
        found = (list(filter(self._is_wanted, islice(contexts, len(own)))) for own in cases)
        return [in_time_order(Refiner[Context](self.refinement).finish(own)) for own in found]

    def of_recording(self, events: Iterable[Event], source: Source, options: AudioOptions) -> list[Context]:
        """From its events or, where the engine listens to the audio itself, by hearing it again."""
        if self.engine != LOW_LEVEL:
            return self.from_events(events)
        with open_audio(source, self.rate, options) as audio:
            return list(self.events(audio))

    def stretches(self, blocks: Iterable[Block], live: bool, threads: int) -> Iterator[Stretch]:
        return self._scorer.stretches(blocks, self.grouping.gap, live, threads)

    def of_stretches(self, stretches: Iterable[Stretch]) -> Iterator[Context]:
        return chain.from_iterable(self._batches(stretches, BATCH))

    def by_engine(self, stretch: Stretch, engines: Iterable[EngineName]) -> dict[EngineName, list[Context]]:
        """What each of these engines would find, at the cost of one N-best search."""
        cases = self._cases(stretch)
        return {engine: list(self._decide(cases, engine)) for engine in engines}

    def _batches(self, stretches: Iterable[Stretch], batch: int) -> Iterator[Iterable[Context]]:
        """Each holds all that the stretches so far have given."""
        cases: list[_PendingContext] = []
        for stretch in stretches:
            cases += self._cases(stretch)
            if len(cases) >= batch or self.engine == LOW_LEVEL:
                yield self._decide(cases, self.engine)
                cases = []
        yield self._decide(cases, self.engine)

    def _events(self, blocks: Iterable[Block], live: bool, threads: int) -> Iterator[Context]:
        refiner, reached, duration = Refiner[Context](self.refinement), 0.0, None

        def stretches() -> Iterator[Stretch]:
            nonlocal reached, duration
            for stretch in self.stretches(blocks, live, threads):
                reached, duration = stretch.offset, stretch.end
                yield stretch

        def horizons() -> dict[str, float]:
            return dict.fromkeys((*self.model.scheme.categories, NO_CATEGORY), reached)

        for contexts in self._batches(stretches(), 0 if live else BATCH):
            yield from refiner.push(contexts, horizons)
        yield from refiner.finish(duration=duration)

    def _cases(self, stretch: Stretch) -> list[_PendingContext]:
        effects = [event for event in stretch.events if event.label in self._effects]
        missing = self._removed.copy()
        if stretch.scores is None and not any(e.label in self.model.scheme.backgrounds for e in stretch.events):
            missing[len(self._effects) :] = True
        return [self._case(stretch, span, missing) for span in group(effects, self.grouping)]

    def _case(self, stretch: Stretch, span: Span, missing: Bools) -> _PendingContext:
        events = stretch.during(span)
        readings, weights, alternatives = [events], np.ones(1), None
        if self._nbest:
            readings, totals = self._readings(stretch, span)
            weights = np.exp(totals - np.logaddexp.reduce(totals))
            alternatives = [
                Alternative(round(total, 3), round(weight, 6), self._without_backgrounds(reading))
                for reading, total, weight in zip(readings, totals.tolist(), weights.tolist(), strict=True)
            ]
        sounds = np.array([self.model.scheme.describe(reading, span) for reading in readings])
        sounds[:, missing] = np.nan
        frames = None if stretch.frames is None else stretch.frames[stretch.rows(span)]
        return _PendingContext(span, self._without_backgrounds(events), sounds, weights, frames, alternatives)

    def _readings(self, stretch: Stretch, span: Span) -> tuple[list[list[Event]], Floats]:
        assert stretch.scores is not None
        rows, decoder = stretch.rows(span, min(MARGIN, self.grouping.gap / 2)), self._scorer.decoder
        scores, first = decoder.padded(stretch.scores[rows]), stretch.start + rows.start
        readings, totals = [stretch.backgrounds_beneath(span)], np.zeros(1)
        for lane in decoder.lanes:  # which are independent, so the best readings join the best of each
            paths, own_totals = self._lister(lane).search(scores, self._nbest)
            own = [decoder.events(decoder.runs(lane, path, scores, first), stretch.end) for path in paths]
            sums = np.add.outer(totals, own_totals)
            best = np.unravel_index(np.argsort(-sums, axis=None, kind="stable")[: self._nbest], sums.shape)
            readings, totals = [readings[old] + own[new] for old, new in zip(*best, strict=True)], sums[best]
        return list(map(in_time_order, readings)), totals

    def _without_backgrounds(self, events: list[Event]) -> list[Event]:
        return [event for event in events if event.label not in self._backgrounds]

    def _lister(self, lane: int) -> NBest:
        model, decoder = self.detector.model, self._scorer.decoder
        is_effect = decoder.reported & [not sound.background for sound in decoder.sounds]
        effects = np.where(is_effect[decoder.owners], decoder.owners, BACKGROUND)
        return NBest(model.graph(lane), effects, model.decoding.scale, decoder.bonus)

    def _decide(self, cases: Sequence[_PendingContext], engine: EngineName) -> Iterator[Context]:
        return filter(self._is_wanted, self._judge(cases, engine))

    def _is_wanted(self, context: Context) -> bool:
        return context.label != NO_CATEGORY or self._uncategorised

    def _judge(self, cases: Sequence[_PendingContext], engine: EngineName) -> Iterator[Context]:
        """One context for each case."""
        if not cases:
            return
        frames = [case.frames for case in cases for _ in case.weights if case.frames is not None]
        evidence = Evidence(np.concatenate([case.sounds for case in cases]), frames)
        weighted = self.model.engines[engine].posteriors(evidence)
        weighted *= np.concatenate([case.weights for case in cases])[:, None]
        posteriors = np.add.reduceat(weighted, starts_of([len(case.weights) for case in cases])[:-1])
        scheme = self.model.scheme
        posteriors[:, : len(self._possible)] *= self._possible
        labels, confidences = scheme.decisions(posteriors, self.model.thresholds[engine])
        for case, label, confidence, row in zip(cases, labels, confidences, posteriors.round(4).tolist(), strict=True):
            caused = scheme.settings.categories.get(label, [])
            yield Context(
                *case.span,
                label,
                round(confidence, 4),
                posteriors=dict(zip(scheme.nodes, row, strict=True)),
                effects=[effect for effect in case.effects if effect.label in caused],
                other_effects=[effect for effect in case.effects if effect.label not in caused],
                alternatives=case.alternatives,
            )
