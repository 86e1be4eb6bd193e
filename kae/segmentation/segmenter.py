"""The segmenter as programs use it."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from kae.arrays import Floats
from kae.audio.blocks import Audio
from kae.audio.downmix import Block, mono
from kae.audio.tape import Tape
from kae.classification.classifier import Classifier, load_classifier
from kae.detection.analyser import Analyser
from kae.detection.windows import Windows, map_windows
from kae.events import Event
from kae.labels import UNLABELLED
from kae.segmentation.blocks import FRAMING, OVERLAP, cepstra, settle
from kae.segmentation.changes import Method, SegmentSettings
from kae.spans.frames import Timing

_TIMING = Timing(FRAMING.rate, FRAMING.hop, (2 * OVERLAP, 2 * OVERLAP))


class Segmenter(Analyser[Event]):
    """With a `model`, that classifier labels each segment. Threads may share a segmenter."""

    rate = FRAMING.rate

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
        self.has_model = bool(self.classifier)

    def segment(
        self, audio: Audio, rate: int | None = None, *, channel: int | None = None, track: int | None = None
    ) -> list[Event]:
        """The segments that tile the recording."""
        return self.detect(audio, rate, channel=channel, track=track, threads=1)

    def _events(self, blocks: Iterable[Block], live: bool, threads: int) -> Iterator[Event]:
        # The samples wait until it is known to which segment they belong.
        arrived: deque[Floats] = deque()

        def recorded() -> Iterator[Floats]:
            for block in map(mono, blocks):
                arrived.append(block)
                yield block

        def replayed() -> Iterator[Floats]:
            while arrived:
                yield arrived.popleft()

        tape, windows = Tape(replayed()), Windows(_TIMING, live).over(recorded())
        marks = settle(map_windows(cepstra, windows, threads), self.settings)

        def next_segment() -> Iterator[Floats]:
            for frame, is_boundary in marks:
                yield from tape.play(frame * FRAMING.hop)
                if is_boundary:
                    return
            yield from tape.play()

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
