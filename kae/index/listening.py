"""What an index keeps of one recording."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from kae.arrays import Floats
from kae.audio import AudioOptions, AudioStream, Recording, open_audio
from kae.audio.blocks import check_band
from kae.audio.tape import pieces
from kae.contexts.engines.kinds import LOW_LEVEL
from kae.contexts.finder import ContextFinder
from kae.detection.decoder import EventStream
from kae.detection.detector import Detector
from kae.detection.parts import PartScorer
from kae.detection.windows import Windows, in_order, map_windows
from kae.events import Event
from kae.index.vectors import Vectoriser
from kae.model import Model
from kae.scorers import EncoderScorer, ExtendedScorer

STEPS_AT_ONCE = 250
SHORT_SECONDS = 120.0  # inferring contexts has a fixed cost, which shorter recordings share


@dataclass(frozen=True)
class Heard:
    events: list[Event]
    contexts: list[Event]
    vectors: bytes
    unexplained: list[Event] | None = None  # effects and backgrounds, whose contexts are still to be inferred


class Listener:
    def __init__(self, model: Model, vectoriser: Vectoriser, options: AudioOptions) -> None:
        self._detector = Detector(model, backgrounds=bool(model.contexts))
        self._vectoriser, self._options, self.rate = vectoriser, options, self._detector.rate
        self._finder = ContextFinder(self._detector) if model.contexts else None
        if self._finder:
            self._finder.warm_up()
        self._reported = set(model.reported)

    @cached_property
    def _sharing_scorer(self) -> EncoderScorer | ExtendedScorer | None:
        """The model's, if it runs the very encoder that makes the vectors."""
        scorer = self._detector.scorer
        base = scorer.base if isinstance(scorer, ExtendedScorer) else scorer
        shares = isinstance(base, EncoderScorer) and base.encoder.digest == self._vectoriser.encoder.digest
        return scorer if shares and isinstance(scorer, EncoderScorer | ExtendedScorer) else None

    def __call__(self, recording: Recording, audio: AudioStream, threads: int) -> Heard:
        events: list[Event] = []
        if self._sharing_scorer:
            rows = self._with_events(self._sharing_scorer, audio, threads, events)
        else:
            events += self._detector.events(audio, threads)
            rows = self._apart(recording, threads)
        codes = [self._vectoriser.codes(piece) for piece in pieces(rows, STEPS_AT_ONCE * self._vectoriser.step)]
        effects = [event for event in events if event.label in self._reported]
        vectors = np.concatenate(codes).tobytes()
        if self._finder and self._finder.engine != LOW_LEVEL and audio.position < SHORT_SECONDS:
            return Heard(effects, [], vectors, events)
        return Heard(effects, self._contexts(recording, events), vectors)

    def completed(self, recordings: Sequence[Heard]) -> list[Heard]:
        """With the contexts that were left for later."""
        waiting = [each.unexplained for each in recordings if each.unexplained]
        found = iter(self._finder.from_events_of_each(waiting) if self._finder and waiting else ())
        return [Heard(e.events, _as_events(next(found)), e.vectors) if e.unexplained else e for e in recordings]

    def _with_events(
        self, scorer: EncoderScorer | ExtendedScorer, audio: AudioStream, threads: int, events: list[Event]
    ) -> Iterator[Floats]:
        def scores_and_rows(samples: Floats) -> Floats:
            encoding = self._vectoriser.encoder.encode(samples)
            return np.hstack([scorer.scores_from(encoding), *self._vectoriser.rows(encoding)])

        check_band(audio.name, audio.source_rate, audio.rate)
        windows, stream = Windows(scorer.timing, live=False), EventStream(self._detector.decoder)
        compute = PartScorer(self._detector.model, scores_and_rows)
        for rows in in_order(compute, windows.over(audio.parts(threads=threads)), threads):
            events += stream.push(rows[:, : scorer.columns])
            yield rows[:, scorer.columns :]
        events += stream.finish(audio.position)

    def _apart(self, recording: Recording, threads: int) -> Iterator[Floats]:
        encoder = self._vectoriser.encoder
        with open_audio(recording.source, encoder.timing.rate, self._options) as audio:
            windows = Windows(encoder.timing, live=False).over(audio)
            yield from map_windows(
                lambda part: np.hstack(self._vectoriser.rows(encoder.encode(part))), windows, threads
            )

    def _contexts(self, recording: Recording, events: list[Event]) -> list[Event]:
        if not self._finder:
            return []
        if self._finder.engine == LOW_LEVEL:  # which listens to the audio itself
            options, path = self._options, Path(str(recording.source))
            return _as_events(self._finder.detect(path, channel=options.channel, track=options.track))
        return _as_events(self._finder.from_events(events))


def _as_events(contexts: Iterable[Event]) -> list[Event]:
    return [Event(context.onset, context.offset, context.label, context.confidence) for context in contexts]
