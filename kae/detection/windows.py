"""Cuts a stream of samples into the overlapping windows that a scorer needs."""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from kae.arrays import Floats
from kae.audio.downmix import Block, Mix
from kae.features.front_end import FrontEnd
from kae.scorers import Scorer
from kae.spans.frames import Timing, to_frames

WINDOW_SECONDS, WINDOW_FRAMES = 240.0, 16384
LIVE_STEP_SECONDS = 0.25
MAX_THREADS = 6  # each needs about 70 MB with the network
MAX_BYTES_IN_HAND = 160 << 20  # of the samples of the windows that threads work on
_FULL_PARTS, _MOST_SHORTENING = 4, 8  # more parts than these shorten a window, by at most this factor


class Window(NamedTuple):
    samples: Floats  # [sample], or [sample, part]
    wanted: slice  # the frames that are new; the others are context
    powers: Floats | None = None  # [new frame, part], if there are parts; 0 where one is not in use
    foreseen: int = 0  # how many of the last new frames have made-up context, and will come again


class Windows:
    """A live stream gets a window for every step of new audio; a file waits for large ones, which cost less.

    If it `foresees`, the frames that are heard as the context of earlier ones count among the new.
    """

    def __init__(self, timing: Timing, live: bool, foresees: bool = False) -> None:
        rate, self._hop, (self._before, self._after), self._period = timing
        self._foresight = self._after if foresees else 0
        per_second = rate / self._hop
        self._most = max(1, min(WINDOW_FRAMES, round(WINDOW_SECONDS * per_second)))
        self._live_step = max(1, round(LIVE_STEP_SECONDS * per_second)) if live else self._most
        self._blocks: list[Floats] = []
        self._powers: list[tuple[int, Floats | None]] = []  # of each block with new frames, after its first sample
        self._parts = 0  # the most so far, since a broadcast may change between mono, stereo and surround
        self._first = 0  # the frame at which the blocks begin
        self._next = 0
        self.samples = 0

    def push(self, block: Block) -> list[Window]:
        samples, powers = (block.parts, block.powers) if isinstance(block, Mix) else (block, None)
        self._blocks.append(samples)
        self._powers.append((self.samples, powers))
        self._parts = max(self._parts, 0 if powers is None else len(powers))
        self.samples += len(samples)
        return self._cut(self.samples // self._hop - self._after, self._live_step, self._foresight)

    def finish(self) -> list[Window]:
        return self._cut(-(-self.samples // self._hop), 1, 0)

    def _cut(self, ready: int, least: int, foreseen: int) -> list[Window]:
        most = max(1, round(self._most / min(max(1, self._parts / _FULL_PARTS), _MOST_SHORTENING)))
        least = min(least, most)
        if ready - self._next < least:
            return []
        blocks = [self._widened(block) for block in self._blocks] if self._parts else self._blocks
        held = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
        windows = []
        while ready - self._next >= least:
            end = min(ready, self._next + most)
            samples = held[: (end + self._after - self._first) * self._hop]
            windows.append(
                Window(
                    _mirrored_on(samples, foreseen * self._hop) if foreseen else samples,
                    slice(self._next - self._first, end + foreseen - self._first),
                    self._frame_powers(end + foreseen) if self._parts else None,
                    foreseen,
                )
            )
            first = max(0, end - self._before) // self._period * self._period
            held = held[(first - self._first) * self._hop :]
            self._first, self._next = first, end
        self._blocks = [held]
        del self._powers[: bisect_right(self._powers, self._next * self._hop, key=lambda entry: entry[0]) - 1]
        return windows

    def _frame_powers(self, end: int) -> Floats:
        """A frame goes by the block in which it begins. A mono block is the first part."""
        table = np.zeros((len(self._powers), self._parts), np.float32)
        for row, (_, powers) in zip(table, self._powers, strict=True):
            row[: 1 if powers is None else len(powers)] = 1 if powers is None else powers
        starts = [start for start, _ in self._powers]
        return table[np.searchsorted(starts, np.arange(self._next, end) * self._hop, "right") - 1]

    def _widened(self, block: Floats) -> Floats:
        block = block[:, None] if block.ndim == 1 else block
        missing = self._parts - block.shape[1]
        return np.pad(block, ((0, 0), (0, missing))) if missing else block

    def over(self, blocks: Iterable[Block]) -> Iterator[Window]:
        for block in blocks:
            yield from self.push(block)
        yield from self.finish()


def _mirrored_on(samples: Floats, count: int) -> Floats:
    """A better stand-in for the audio to come than silence, in which a sound that has just begun would seem to stop."""
    return np.pad(samples, [(0, count), (0, 0)][: samples.ndim], "reflect")


def map_windows(compute: Callable[[Floats], Floats], windows: Iterable[Window], threads: int = 1) -> Iterator[Floats]:
    """Compute the new frames of each window of mono audio."""
    return in_order(lambda window: compute(window.samples)[window.wanted], windows, threads)


def extract_all(front_end: FrontEnd, blocks: Iterable[Floats]) -> Floats:
    """The features of a whole recording."""
    return np.concatenate(list(map_windows(front_end.extract, Windows(front_end.timing, live=False).over(blocks))))


def score_blocks(scorer: Scorer, features: Floats) -> Iterator[Floats]:
    """The scores of a whole recording, from its features."""
    by_frame = scorer.timing._replace(rate=max(1, to_frames(1, scorer.timing.hop_seconds)), hop=1)
    return map_windows(scorer.scores, Windows(by_frame, live=False).over([features]))


def score_audio(scorer: Scorer, blocks: Iterable[Floats]) -> Iterator[Floats]:
    """The same from its samples."""
    windows = Windows(scorer.timing, live=False).over(blocks)
    return map_windows(lambda samples: scorer.scores(scorer.features(samples)), windows)


def in_order[T](compute: Callable[[Window], T], windows: Iterable[Window], threads: int = 1) -> Iterator[T]:
    """Compute on threads, with at most a window in hand for each and one to spare."""
    if threads == 1:
        yield from map(compute, windows)
        return
    threads = min(threads, MAX_THREADS)
    waiting: deque[Future[T]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for window in windows:
            waiting.append(pool.submit(compute, window))
            while len(waiting) > min(threads, max(1, MAX_BYTES_IN_HAND // window.samples.nbytes)):
                yield waiting.popleft().result()
        for result in waiting:
            yield result.result()
