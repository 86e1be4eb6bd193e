"""Gathers a codec's small frames into unbroken blocks, each with its time."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import av
import numpy as np

from kae.audio.conditioner import check_format
from kae.audio.decoder import BLOCK_SAMPLES, silence

JITTER = 0.03  # containers round timestamps, so smaller differences mean nothing

_MAX_OVERLAP = 0.5  # a longer step back is a reset of the clock, as where two files were joined
_DOUBT_SECONDS = 1  # one damaged timestamp misplaces less than this
_LIVE_SECONDS = 0.1
_MAX_LAG_SECONDS = 60  # of one track behind another in the file; beyond this it counts as silent
_NUMBER_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "flt": "f4", "dbl": "f8", "s64": "i8"}


class TimedBlock(NamedTuple):
    time: float
    rate: int
    block: np.ndarray  # [frame, channel]


class Gatherer:
    """For one track. `tick` is the seconds of a timestamp, or None if they mean nothing; `origin` is the time of 0."""

    def __init__(self, name: str, tick: float | None, origin: float | None, max_gap: float, live: bool) -> None:
        self.now = 0.0
        self._name = name
        self._tick = tick
        self._origin = origin
        self._max_gap = max_gap
        self._live = live
        self._doubted: list[Any] = []  # the frames since a jump that may yet prove false
        self._fifo = av.AudioFifo()
        self._shape: tuple[int, Any, str] | None = None
        self._begin = 0.0
        self._room = 0

    def add(self, frame: Any, lost_samples: int) -> list[TimedBlock]:
        """Give the runs that this frame ends. Without timestamps, the samples lost before it place it."""
        if self._tick is None:
            return self._append(frame, lost_samples / frame.sample_rate)
        if self._shape is None:
            return self._append(frame, self._take_jump(frame))
        doubted_seconds = sum(held.samples / held.sample_rate for held in self._doubted) if self._doubted else 0.0
        if abs(lead := self._lead_of(frame, doubted_seconds)) > _MAX_OVERLAP or (self._doubted and frame.pts is None):
            self._doubted.append(frame)
            return self._release() if doubted_seconds > _DOUBT_SECONDS else []
        if not self._doubted:
            return self._append(frame, 0.0 if abs(lead) < JITTER else lead)
        for held in self._doubted:  # the clock is back where it was
            held.pts = None
        self._doubted.append(frame)
        return self._release()

    def finish(self) -> list[TimedBlock]:
        """Give all that is held."""
        return self._release() + self._flush()

    def _release(self) -> list[TimedBlock]:
        frames, self._doubted = self._doubted, []
        return [run for frame in frames for run in self._append(frame, self._take_jump(frame))]

    def _append(self, frame: Any, jump: float) -> list[TimedBlock]:
        rate, channels = frame.sample_rate, frame.layout.nb_channels
        shape, ended = (rate, frame.layout, frame.format.name), []
        if jump or self._room <= 0 or shape != self._shape:
            ended = self._flush()
            if shape != self._shape:
                check_format(rate, channels, self._name)
                self._fifo, self._shape = av.AudioFifo(), shape
            self._begin = self.now = self.now + jump
            self._room = int(rate * _LIVE_SECONDS) if self._live else BLOCK_SAMPLES // channels
        frame.pts = None  # or the queue would insist on unbroken timestamps
        self._fifo.write(frame)
        self._room -= frame.samples
        self.now += frame.samples / rate
        return ended

    def _flush(self) -> list[TimedBlock]:
        if not (self._shape and self._fifo.samples):
            return []
        self._room = 0
        return [TimedBlock(self._begin, self._shape[0], _as_array(self._fifo.read()))]

    def _lead_of(self, frame: Any, seconds_ahead: float = 0.0) -> float:
        """How much later it is stamped than it is due."""
        if frame.pts is None or self._tick is None:
            return 0.0
        stamped = float(frame.pts * self._tick)
        self._origin = stamped - self.now if self._origin is None else self._origin
        return stamped - self._origin - self.now - seconds_ahead

    def _take_jump(self, frame: Any) -> float:
        jump = self._lead_of(frame)
        if self._shape is None or self._origin is None:
            return jump
        if not -_MAX_OVERLAP < jump < self._max_gap:
            self._origin += jump
            return 0.0
        return 0.0 if abs(jump) < JITTER else jump


def side_by_side(runs: Iterable[tuple[int, TimedBlock]], channels: int, rate: int) -> Iterator[TimedBlock]:
    """Join the runs of mono tracks, each given with its channel, into runs of all the channels."""
    waiting: list[deque[tuple[int, np.ndarray]]] = [deque() for _ in range(channels)]  # first samples and samples

    def take() -> TimedBlock:
        heads = [queue[0] for queue in waiting if queue]
        begin = min(first for first, _ in heads)
        end = min(begin + BLOCK_SAMPLES // channels, *(first + len(samples) for first, samples in heads))
        block = silence(end - begin, channels, heads[0][1].dtype)
        for channel, queue in enumerate(waiting):
            if queue and queue[0][0] < end:
                first, samples = queue.popleft()
                block[first - begin :, channel] = samples[: end - first]
                if first + len(samples) > end:
                    queue.appendleft((end, samples[end - first :]))
        return TimedBlock(begin / rate, rate, block)

    def longest_wait() -> float:
        return max(sum(len(samples) for _, samples in queue) for queue in waiting) / rate

    for channel, run in runs:
        waiting[channel].append((round(run.time * rate), run.block[:, 0]))
        while all(waiting) or longest_wait() > _MAX_LAG_SECONDS:
            yield take()
    while any(waiting):
        yield take()


def _as_array(frame: Any) -> np.ndarray:
    channels, number_type = frame.layout.nb_channels, _NUMBER_TYPES[frame.format.packed.name]
    if frame.format.is_planar:
        planes: Iterator[Any] = (av.audio.plane.AudioPlane(frame, index) for index in range(channels))
        return np.stack([np.frombuffer(plane, number_type, frame.samples) for plane in planes]).T
    return np.frombuffer(frame.planes[0], number_type, frame.samples * channels).reshape(-1, channels)
