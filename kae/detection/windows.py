"""Cuts a stream of samples into the overlapping windows that a scorer needs."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, Protocol

import numpy as np

from kae.arrays import Floats

WINDOW_SECONDS, WINDOW_FRAMES = 240.0, 16384
LIVE_STEP_SECONDS = 0.25


class Framed(Protocol):
    """One that works on groups of frames also has a `period`, at multiples of which its windows start."""

    @property
    def rate(self) -> int: ...
    @property
    def hop(self) -> int: ...
    @property
    def context(self) -> tuple[int, int]: ...


class Window(NamedTuple):
    samples: Floats
    wanted: slice  # the frames that are new; the others are context


class Windows:
    """A live stream gets a window for every step of new audio; a file waits for large ones, which cost less."""

    def __init__(self, framed: Framed, live: bool) -> None:
        self._hop, (self._before, self._after) = framed.hop, framed.context
        self._period = getattr(framed, "period", 1)
        per_second = framed.rate / framed.hop
        self._most = max(1, min(WINDOW_FRAMES, round(WINDOW_SECONDS * per_second)))
        self._least = min(self._most, max(1, round(LIVE_STEP_SECONDS * per_second))) if live else self._most
        self._blocks: list[Floats] = []
        self._first = 0  # the frame at which the blocks begin
        self._next = 0
        self.samples = 0

    def push(self, block: Floats) -> list[Window]:
        self._blocks.append(block)
        self.samples += len(block)
        return self._cut(self.samples // self._hop - self._after, self._least)

    def finish(self) -> list[Window]:
        return self._cut(-(-self.samples // self._hop), 1)

    def _cut(self, ready: int, least: int) -> list[Window]:
        if ready - self._next < least:
            return []
        held = self._blocks[0] if len(self._blocks) == 1 else np.concatenate(self._blocks)
        windows = []
        while ready - self._next >= least:
            end = min(ready, self._next + self._most)
            windows.append(
                Window(
                    held[: (end + self._after - self._first) * self._hop],
                    slice(self._next - self._first, end - self._first),
                )
            )
            first = max(0, end - self._before) // self._period * self._period
            held = held[(first - self._first) * self._hop :]
            self._first, self._next = first, end
        self._blocks = [held]
        return windows

    def over(self, blocks: Iterable[Floats]) -> Iterator[Window]:
        for block in blocks:
            yield from self.push(block)
        yield from self.finish()


def map_windows(compute: Callable[[Floats], Floats], windows: Iterable[Window], threads: int = 1) -> Iterator[Floats]:
    """Compute each window's new frames, in order, with at most a window in hand for each thread and one to spare."""
    if threads == 1:
        yield from (compute(window.samples)[window.wanted] for window in windows)
        return
    waiting: deque[tuple[Future[Floats], slice]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for window in windows:
            waiting.append((pool.submit(compute, window.samples), window.wanted))
            if len(waiting) > threads:
                result, wanted = waiting.popleft()
                yield result.result()[wanted]
        for result, wanted in waiting:
            yield result.result()[wanted]
