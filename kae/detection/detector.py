"""The detector as programs use it: on a file, on an array, or fed live."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, overload

import numpy as np

from kae.arrays import Floats
from kae.audio import AudioOptions, Conditioner
from kae.audio.blocks import Audio, Stream, check_band, open_stream
from kae.audio.downmix import Block
from kae.detection.analyser import Analyser
from kae.detection.announcing import Announcer
from kae.detection.decoder import Decoder, EventStream
from kae.detection.parts import PartScorer
from kae.detection.refining import MinConfidence, Refinement, Refiner
from kae.detection.windows import Window, Windows, in_order
from kae.errors import UsageError
from kae.events import Event, Notice, Vocabulary
from kae.jobs import available_cores
from kae.model import Model, load_model
from kae.model.labels import including, resolve
from kae.spans.posteriors import Posteriors


class Detector(Analyser[Event]):
    """Holds a model, by default the one that ships with kae. Threads may share a detector.

    It drops events under `min_confidence`, joins those of one sound that are at most `merge_gap` seconds apart, and
    then adds `pad` seconds at both ends.
    """

    def __init__(
        self,
        model: Model | Path | str | None = None,
        *,
        sensitivity: float = 0.5,
        labels: Sequence[str] | None = None,
        backgrounds: bool = False,
        exact: bool = False,
        min_confidence: MinConfidence = 0.0,
        merge_gap: float = 0.0,
        pad: float = 0.0,
    ) -> None:
        self.model = load_model(model)
        if labels is not None:
            labels = resolve(labels, self.model)
            self.model = including(self.model, labels)
        self.decoder = Decoder(self.model, sensitivity, labels, backgrounds)
        self.scorer = (replace(self.model, scorer=self.model.scorer.exact()) if exact else self.model).gated_scorer
        self.rate = self.scorer.rate
        self.refinement = Refinement.of(min_confidence, merge_gap, pad, lambda name: resolve([name], self.model))

    @property
    def vocabulary(self) -> Vocabulary:
        return self.model.vocabulary

    @overload
    def stream(self, rate: int, *, channel: int | None = None, notices: Literal[True]) -> LiveStream[Notice]: ...
    @overload
    def stream(self, rate: int, *, channel: int | None = None, notices: bool = False) -> LiveStream[Event]: ...
    def stream(self, rate: int, *, channel: int | None = None, notices: bool = False) -> LiveStream[Any]:
        """With `notices`, it gives a `Notice` as soon as a sound has begun, and another when that has ended."""
        return LiveStream(self, rate, channel, notices)

    def scores(
        self,
        audio: Audio,
        rate: int | None = None,
        *,
        channel: int | None = None,
        track: int | None = None,
        raw: str | None = None,
        threads: int | None = None,
    ) -> Posteriors:
        """Each reported sound's posterior in each frame. It takes what `detect` takes."""
        windows, labels = Windows(self.scorer.timing, live=False), self.decoder.labels
        with open_stream(audio, rate, self.rate, AudioOptions(channel, track, raw)) as stream:
            blocks, _, threads = self._opened(stream, threads or available_cores())
            scored = in_order(_WindowScorer(self), windows.over(blocks), threads)
            parts = [self.decoder.posteriors(scores) for scores, _ in scored]
        values = np.concatenate([np.zeros((0, len(labels)), np.float32), *parts])
        return Posteriors.of_frames(labels, values, self.model.hop_seconds, windows.samples / self.rate)

    def score(self, samples: Floats) -> Floats:
        return self.scorer.scores(self.scorer.features(samples))

    def events(
        self,
        audio: Stream,
        threads: int = 1,
        *,
        notices: bool = False,
        take_posteriors: Callable[[Floats], object] | None = None,
    ) -> Iterator[Event]:
        """`take_posteriors` is given them block by block, as [frame, label]."""
        return self._events(*self._opened(audio, threads), notices, take_posteriors)

    def _events(
        self,
        blocks: Iterable[Block],
        live: bool,
        threads: int,
        notices: bool = False,
        take_posteriors: Callable[[Floats], object] | None = None,
    ) -> Iterator[Event]:
        windows, reporter = Windows(self.scorer.timing, live, foresees=notices), _Reporter(self, notices)
        for scores, foreseen in in_order(_WindowScorer(self), windows.over(blocks), threads):
            if take_posteriors:
                take_posteriors(self.decoder.posteriors(scores))
            yield from reporter.push(scores, foreseen)
        yield from reporter.finish(windows.samples / self.rate)


class _WindowScorer:
    def __init__(self, detector: Detector) -> None:
        self._score = PartScorer(detector.model, detector.score)

    def __call__(self, window: Window) -> list[Floats]:
        """The scores that are final, and those that are foreseen."""
        scores = self._score(window)
        final = len(scores) - window.foreseen
        return [scores[:final], scores[final:]]


class _Reporter:
    """One recording's way from blocks of scores to what the user is told: events, or else notices."""

    def __init__(self, detector: Detector, notices: bool) -> None:
        self._stream, self._refiner = EventStream(detector.decoder), Refiner[Event](detector.refinement)
        self._announcer = Announcer() if notices else None

    def push(self, scores: Floats, foreseen: Floats) -> Sequence[Any]:
        events = self._refiner.push(self._stream.push(scores), self._stream.horizons)
        if not self._announcer:
            return events
        guesses = self._refiner.guesses(self._stream.guesses(foreseen))
        return self._announcer.push(events, guesses, self._stream.horizons())

    def finish(self, duration: float) -> Sequence[Any]:
        events = self._refiner.finish(self._stream.finish(duration), duration)
        return self._announcer.push(events, [], {}) if self._announcer else events


class LiveStream[E: Event]:
    """Push blocks of any size, and get the events that have become certain. They equal those of a file."""

    def __init__(self, detector: Detector, rate: int, channel: int | None, notices: bool = False) -> None:
        self._detector = detector
        self._conditioner = Conditioner(rate, detector.scorer.rate, channel)
        check_band(None, rate, detector.rate)
        self._score = _WindowScorer(detector)
        self._windows = Windows(detector.scorer.timing, live=True, foresees=notices)
        self._reporter = _Reporter(detector, notices)
        self._finished = False

    def push(self, block: Floats) -> list[E]:
        self._check_open()
        # Copied, since audio drivers reuse their buffers.
        return self._decode(self._cut(self._conditioner.push(np.array(block))))

    def finish(self) -> list[E]:
        """End the stream, and get the remaining events."""
        self._check_open()
        self._finished = True
        events = self._decode(self._cut(self._conditioner.flush()) + self._windows.finish())
        return [*events, *self._reporter.finish(self._windows.samples / self._detector.rate)]

    def _check_open(self) -> None:
        if self._finished:
            raise UsageError("the stream is finished; start another with Detector.stream")

    def _cut(self, blocks: list[Block]) -> list[Window]:
        return [window for block in blocks for window in self._windows.push(block)]

    def _decode(self, windows: list[Window]) -> list[E]:
        return [event for window in windows for event in self._reporter.push(*self._score(window))]
