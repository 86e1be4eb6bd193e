"""The detector as programs use it: on a file, on an array, or fed live."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kae.arrays import Floats
from kae.audio import Conditioner
from kae.audio.blocks import check_band
from kae.audio.downmix import Block
from kae.detection.analyser import Analyser
from kae.detection.decoder import Decoder, EventStream
from kae.detection.parts import PartScorer
from kae.detection.windows import Window, Windows, in_order
from kae.errors import UsageError
from kae.events import Event
from kae.model import Model, load_model
from kae.model.labels import including, resolve


class Detector(Analyser[Event]):
    """Holds a model, by default the one that ships with kae. Threads may share a detector."""

    def __init__(
        self,
        model: Model | Path | str | None = None,
        *,
        sensitivity: float = 0.5,
        labels: Sequence[str] | None = None,
        backgrounds: bool = False,
        exact: bool = False,
    ) -> None:
        self.model = load_model(model)
        if labels is not None:
            labels = resolve(labels, self.model)
            self.model = including(self.model, labels)
        self.decoder = Decoder(self.model, sensitivity, labels, backgrounds)
        self.scorer = (replace(self.model, scorer=self.model.scorer.exact()) if exact else self.model).gated_scorer
        self.rate = self.scorer.rate

    def stream(self, rate: int, *, channel: int | None = None) -> "LiveStream":
        return LiveStream(self, rate, channel)

    def score(self, samples: Floats) -> Floats:
        return self.scorer.scores(self.scorer.features(samples))

    def _events(self, blocks: Iterable[Block], live: bool, threads: int) -> Iterator[Event]:
        windows, events = Windows(self.scorer.timing, live), EventStream(self.decoder)
        for scores in in_order(PartScorer(self.model, self.score), windows.over(blocks), threads):
            yield from events.push(scores)
        yield from events.finish(windows.samples / self.scorer.rate)


class LiveStream:
    """Push blocks of any size, and get the events that have become certain. They equal those of a file."""

    def __init__(self, detector: Detector, rate: int, channel: int | None) -> None:
        self._detector = detector
        self._conditioner = Conditioner(rate, detector.scorer.rate, channel)
        check_band(None, rate, detector.rate)
        self._score = PartScorer(detector.model, detector.score)
        self._windows = Windows(detector.scorer.timing, live=True)
        self._events = EventStream(detector.decoder)
        self._finished = False

    def push(self, block: Floats) -> list[Event]:
        self._check_open()
        # Copied, since audio drivers reuse their buffers.
        return self._decode(self._cut(self._conditioner.push(np.array(block))))

    def finish(self) -> list[Event]:
        """End the stream, and get the remaining events."""
        self._check_open()
        self._finished = True
        events = self._decode(self._cut(self._conditioner.flush()) + self._windows.finish())
        return events + self._events.finish(self._windows.samples / self._detector.scorer.rate)

    def _check_open(self) -> None:
        if self._finished:
            raise UsageError("the stream is finished; start another with Detector.stream")

    def _cut(self, blocks: list[Block]) -> list[Window]:
        return [window for block in blocks for window in self._windows.push(block)]

    def _decode(self, windows: list[Window]) -> list[Event]:
        return [event for window in windows for event in self._events.push(self._score(window))]
