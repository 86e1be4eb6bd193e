"""The segmenter as programs use it."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from kae.arrays import Floats
from kae.audio import AudioOptions
from kae.audio.blocks import Audio, Stream, blocks_for_model, open_stream
from kae.audio.downmix import mono
from kae.classification.classifier import Classifier, load_classifier
from kae.detection.windows import Windows, map_windows
from kae.events import Event
from kae.labels import UNLABELLED
from kae.segmentation.blocks import FRAMING, OVERLAP, cepstra, settle
from kae.segmentation.changes import Method, SegmentSettings


class Segmenter:
    """With a `model`, that classifier labels each segment. Threads may share a segmenter."""

    rate, hop = FRAMING.rate, FRAMING.hop
    context = (2 * OVERLAP, 2 * OVERLAP)

    def __init__(
        self,
        method: Method = "ebw",
        *,
        sensitivity: float = 0.5,
        refine: bool = True,
        merge: bool = True,
        model: Classifier | Path | str | None = None,
    ) -> None:
        self.settings = SegmentSettings(method, sensitivity, refine, merge)
        self.classifier = model if isinstance(model, Classifier | None) else load_classifier(model)

    def segment(
        self, audio: Audio, rate: int | None = None, *, channel: int | None = None, track: int | None = None
    ) -> list[Event]:
        """The segments that tile a file, given by path or as an object, or samples at `rate`."""
        with open_stream(audio, rate, self.rate, AudioOptions(channel, track)) as stream:
            return list(self.events(stream))

    def events(self, audio: Stream, threads: int = 1) -> Iterator[Event]:
        """Yield each segment of an open stream, which is at the segmenter's rate, once its end is certain."""
        blocks = blocks_for_model(audio) if self.classifier else audio.parts()
        return self._events(map(mono, blocks), audio.live, 1 if audio.live else threads)

    def _events(self, blocks: Iterable[Floats], live: bool, threads: int) -> Iterator[Event]:
        tape = _Tape()
        marks = settle(map_windows(cepstra, Windows(self, live).over(tape.record(blocks)), threads), self.settings)

        def next_segment() -> Iterator[Floats]:
            for frame, is_boundary in marks:
                yield from tape.play(frame * self.hop)
                if is_boundary:
                    return
            yield from tape.play(tape.length)

        while True:
            start = tape.position
            if self.classifier:
                event = self.classifier.label(next_segment())
            else:
                deque(next_segment(), maxlen=0)
                event = Event(0.0, 0.0, UNLABELLED)
            if tape.position == start:
                return
            yield replace(event, onset=start / self.rate, offset=tape.position / self.rate)


class _Tape:
    """Keeps the samples that have arrived until it is known to which segment they belong."""

    def __init__(self) -> None:
        self._blocks: deque[Floats] = deque()
        self.position = self.length = 0

    def record(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        for block in blocks:
            self._blocks.append(block)
            self.length += len(block)
            yield block

    def play(self, end: int) -> Iterator[Floats]:
        while self.position < end:
            block, wanted = self._blocks.popleft(), end - self.position
            if len(block) > wanted:
                self._blocks.appendleft(block[wanted:])
            self.position += min(len(block), wanted)
            yield block[:wanted]
