"""Cuts what a detector hears into stretches that no context crosses, so that memory does not grow with a recording."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate

import numpy as np

from kae.arrays import Floats
from kae.audio.blocks import Audio, open_stream
from kae.audio.downmix import Block
from kae.contexts.engines.baseline import frame_features
from kae.contexts.grouping import Span
from kae.detection.decoder import Decoder, EventStream
from kae.detection.detector import Detector
from kae.detection.parts import PartScorer
from kae.detection.windows import Windows, in_order
from kae.events import Event, in_time_order
from kae.spans.frames import to_frames

MAX_SECONDS = 1800.0  # effects that go on for longer without a gap are cut into several contexts


@dataclass(frozen=True, eq=False)
class Stretch:
    events: list[Event]  # effects and backgrounds, in order of onset
    hop: float = 1.0
    start: int = 0  # the frame of the first row
    scores: Floats | None = None  # [frame, column]
    frames: Floats | None = None  # [frame, feature], for the low-level baseline
    end: float | None = None  # the recording's duration, in its last stretch
    beneath: Decoder | None = (
        None  # finds the backgrounds, where they go on beneath the effects and so are not in `events`
    )

    @classmethod
    def of(cls, events: Iterable[Event]) -> Stretch:
        return cls(sorted(events, key=lambda event: event.onset))

    @property
    def offset(self) -> float:
        assert self.scores is not None
        return (self.start + len(self.scores)) * self.hop

    def during(self, span: Span) -> list[Event]:
        first = bisect_right(self._reaches, span.onset)
        last = bisect_left(self.events, span.offset, key=lambda event: event.onset)
        return [event for event in self.events[first:last] if event.offset > span.onset] + self.backgrounds_beneath(
            span
        )

    def backgrounds_beneath(self, span: Span) -> list[Event]:
        """They are searched for in the span alone, since a context cannot wait for them to end."""
        if self.beneath is None or self.scores is None:
            return []
        rows = self.rows(span)
        return self.beneath.decode(self.scores[rows], self.end, self.start + rows.start)

    def rows(self, span: Span, margin: float = 0.0) -> slice:
        """One row at least."""
        assert self.scores is not None
        first, last = (to_frames(time, self.hop) - self.start for time in (span.onset - margin, span.offset + margin))
        first = max(0, min(first, len(self.scores) - 1))
        return slice(first, max(first + 1, last))

    @cached_property
    def _reaches(self) -> list[float]:
        return list(accumulate((event.offset for event in self.events), max))


class FrameScorer:
    """Runs a detector, and keeps the backgrounds and frame scores that contexts need."""

    def __init__(self, detector: Detector, with_frames: bool, effects: Collection[str] | None = None) -> None:
        """The `effects` are those that form contexts; by default all that the model reports."""
        model, sensitivity = detector.model, detector.decoder.sensitivity
        self._effects = set(model.reported if effects is None else effects) & set(model.effects)
        if len(model.lanes) == 1:
            self.decoder, self._beneath = Decoder(model, sensitivity, model.effects, backgrounds=True), None
        else:
            self.decoder = Decoder(model, sensitivity, self._effects)
            self._beneath = Decoder(model, sensitivity, model.backgrounds)
        self._scorer = detector.scorer
        compute = partial(_scores_and_frames, detector) if with_frames else detector.score
        self._score = PartScorer(detector.model, compute)

    def score(self, audio: Audio, rate: int | None = None) -> tuple[Floats, float]:
        """All the rows of a recording, and its duration."""
        windows = Windows(self._scorer.timing, live=False)
        with open_stream(audio, rate, self._scorer.rate) as stream:
            rows = np.concatenate(list(map(self._score, windows.over(stream.parts()))))
        return rows, windows.samples / self._scorer.rate

    def whole(self, rows: Floats, duration: float) -> Stretch:
        """From what `score` gave, here or for another model with the same scorer."""
        return self._stretch(self.decoder.decode(rows[:, : self._scorer.columns], duration), rows, 0, duration)

    def _stretch(self, events: list[Event], rows: Floats, start: int, end: float | None) -> Stretch:
        scores, frames = np.split(rows, [self._scorer.columns], axis=1)
        hop = self._scorer.timing.hop_seconds
        return Stretch(events, hop, start, scores, frames if frames.shape[1] else None, end, self._beneath)

    def stretches(
        self, blocks: Iterable[Block], gap: float, live: bool, threads: int, longest: float = MAX_SECONDS
    ) -> Iterator[Stretch]:
        """They tile the recording. Each ends half a gap or more away from any effect, unless it is too long."""
        hop, columns = self._scorer.timing.hop_seconds, self._scorer.columns
        windows, stream = Windows(self._scorer.timing, live), EventStream(self.decoder)
        events: list[Event] = []
        held: list[Floats] = []
        start = scored = 0

        def stretch(end: int, duration: float | None = None) -> Stretch:
            rows = np.concatenate(held) if held else np.empty((0, columns), np.float32)
            rows, held[:] = rows[: end - start], [rows[end - start :]]
            inside = in_time_order(event for event in events if event.offset <= (end + 0.5) * hop)
            events[:] = [event for event in events if event.offset > (end + 0.5) * hop]
            return self._stretch(inside, rows, start, duration)

        for rows in in_order(self._score, windows.over(blocks), threads):
            held.append(rows)
            scored += len(rows)
            events += stream.push(rows[:, :columns])
            quiet = _last_gap([event for event in events if event.label in self._effects], stream.settled * hop, gap)
            end = int(max(quiet - gap / 2, 0) / hop)
            if (scored - max(start, end)) * hop > longest:
                end = stream.settled if (scored - stream.settled) * hop < longest / 2 else scored - 1
            if end > start:
                yield stretch(end)
                start = end
        duration = windows.samples / self._scorer.rate
        events += stream.finish(duration)
        yield stretch(scored, duration)


def _scores_and_frames(detector: Detector, samples: Floats) -> Floats:
    return np.hstack([detector.score(samples), frame_features(detector.model, samples)])


def _last_gap(effects: list[Event], settled: float, gap: float) -> float:
    """The time at which the last silence of over `gap` ends, as far as it is known."""
    end = settled
    for effect in sorted(effects, key=lambda effect: effect.offset, reverse=True):
        if end - effect.offset > gap:
            break
        end = min(end, effect.onset)
    return end
