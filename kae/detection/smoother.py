"""The Smoother, which drops isolated events that are too short."""

from collections import deque
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass

from kae.search.sounds import Sound
from kae.spans.frames import to_frames


@dataclass(slots=True)
class SoundRun:
    """Consecutive frames of one sound."""

    sound: int
    start: int
    end: int
    posterior_sum: float
    score_sum: float
    first_column: int = 0
    last_column: int = 0

    def absorb(self, later: SoundRun) -> None:
        self.end, self.last_column = later.end, later.last_column
        self.posterior_sum += later.posterior_sum
        self.score_sum += later.score_sum


class Smoother:
    """Takes runs in order, perhaps in pieces, and gives each back once nothing later can change it.

    A dropped event's time goes to the background before it.
    """

    def __init__(self, sounds: Sequence[Sound], hop: float, neighbourhood: float) -> None:
        self._sounds, self._hop = sounds, hop
        self._reach = to_frames(neighbourhood, hop)
        self._last_end = [-self._reach - 1] * len(sounds)
        self._waiting: deque[SoundRun] = deque()  # the last may still grow
        self._held: SoundRun | None = None  # a background, which grows if the next event is dropped

    def push(self, runs: Sequence[SoundRun]) -> list[SoundRun]:
        done: list[SoundRun] = []
        for run in runs:
            if self._waiting and self._goes_on(self._waiting[-1], run):
                self._waiting[-1].absorb(run)
            else:
                self._waiting.append(run)
            while len(self._waiting) > 1 and (keep := self._verdict(run.end)) is not None:
                self._release(keep, done)
        return done

    def finish(self) -> list[SoundRun]:
        done: list[SoundRun] = []
        while self._waiting:
            self._release(bool(self._verdict(self._waiting[-1].end)), done)
        return done + ([self._held] if self._held else [])

    def _goes_on(self, earlier: SoundRun, run: SoundRun) -> bool:
        restarts = self._sounds[run.sound].repeats and run.first_column < earlier.last_column
        return earlier.sound == run.sound and not restarts

    @property
    def open_runs(self) -> list[SoundRun]:
        """Those that have not been given back."""
        return [self._held, *self._waiting] if self._held else [*self._waiting]

    @property
    def open_effects(self) -> list[SoundRun]:
        return [run for run in self._waiting if not self._sounds[run.sound].background]

    def guesses(self, undecided: Sequence[SoundRun]) -> list[SoundRun]:
        """What it would give back if the recording ended with these runs. It stays as it is."""
        trial = copy(self)
        trial._last_end, trial._held = [*self._last_end], copy(self._held)
        trial._waiting = deque(map(copy, self._waiting))
        return trial.push(undecided) + trial.finish()

    def _verdict(self, now: int) -> bool | None:
        """Whether to keep the oldest run; None while a neighbour may still come."""
        run = self._waiting[0]
        sound = self._sounds[run.sound]
        is_long = sound.background or run.end - run.start >= to_frames(sound.min_duration, self._hop)
        if is_long or run.start - self._last_end[run.sound] <= self._reach:
            return True
        if any(other.sound == run.sound and 0 <= other.start - run.end <= self._reach for other in self._waiting):
            return True
        return False if now - run.end > self._reach else None

    def _release(self, keep: bool, done: list[SoundRun]) -> None:
        run, held = self._waiting.popleft(), self._held
        self._last_end[run.sound] = run.end
        if not keep:
            if held:
                frames = (run.end - run.start) / (held.end - held.start)
                held.absorb(SoundRun(held.sound, run.start, run.end, 0.0, held.score_sum * frames))
        elif held and held.sound == run.sound:
            held.absorb(run)
        else:
            done += [held] if held else []
            self._held = run if self._sounds[run.sound].background else None
            done += [] if self._held else [run]
