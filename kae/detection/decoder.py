"""From frame scores to events."""

from collections.abc import Iterable
from itertools import starmap

import numpy as np

from kae import _core
from kae.arrays import Floats, Ints, as_float32, as_int32, starts_of
from kae.detection.smoother import Smoother, SoundRun
from kae.errors import UsageError, check_known
from kae.events import Event
from kae.labels.names import respellings
from kae.model import Model
from kae.search.sounds import column_owners
from kae.search.viterbi import SearchTables, Viterbi
from kae.spans.frames import to_frames

CHECK_SECONDS = 0.25  # how often the search looks for what has become certain
SENSITIVITY_RANGE = 8.0  # log prior given to the effects, from the lowest sensitivity to the highest


class Decoder:
    """A model made ready for searching, and the choice of what to report. It does not change, so threads share it."""

    def __init__(
        self, model: Model, sensitivity: float = 0.5, labels: Iterable[str] | None = None, backgrounds: bool = False
    ) -> None:
        if not 0 <= sensitivity <= 1:
            raise UsageError(f"the sensitivity must lie between 0 and 1, not {sensitivity}")
        self.model, self.sensitivity = model, sensitivity
        self.owners = column_owners(model.sounds)
        is_effect = np.array([not sound.background for sound in model.sounds])
        offered = model.effects + model.backgrounds
        self.reported = is_effect.copy() if labels is None else np.isin(model.names, _resolve(labels, offered))
        self.reported |= ~is_effect & backgrounds
        self.bonus = (model.decoding.scale * SENSITIVITY_RANGE * (sensitivity - 0.5) * is_effect)[self.owners]
        self._tables = SearchTables(model.graph, model.scorer.columns, self.bonus)
        self._layout = (
            starts_of([sound.states for sound in model.sounds]),
            as_int32(self.owners),
            as_float32([sound.bias for sound in model.sounds]),
            as_int32(self.reported),
            as_int32([sound.repeats for sound in model.sounds]),
            min(model.decoding.scale, 1),
        )
        self._beam = model.decoding.beam + max(0, model.decoding.penalty + max(sound.penalty for sound in model.sounds))

    def search(self) -> Viterbi:
        decoding, hop = self.model.decoding, self.model.hop_seconds
        interval = max(1, to_frames(CHECK_SECONDS, hop))
        return Viterbi(self._tables, decoding.scale, self._beam, to_frames(decoding.max_delay, hop), interval)

    def decode(self, scores: Floats, duration: float | None = None) -> list[Event]:
        """The events of a whole recording."""
        stream = EventStream(self)
        return stream.push(scores) + stream.finish(duration)

    def runs(self, path: Ints, scores: Floats, start: int) -> list[SoundRun]:
        """Cut a stretch of path, which begins at frame `start`, where its sound changes or starts again."""
        return list(starmap(SoundRun, _core.path_runs(as_int32(path), as_float32(scores), *self._layout, start)))

    def events(self, runs: Iterable[SoundRun], duration: float | None = None) -> list[Event]:
        """The reported ones among finished runs. `duration` keeps the last frame inside the recording."""
        runs = [run for run in runs if self.reported[run.sound]]
        if not runs:
            return []
        hop = self.model.hop_seconds
        frames, posteriors, scores = np.array([(r.end - r.start, r.posterior_sum, r.score_sum) for r in runs]).T
        confidences = self.model.calibration.confidences(posteriors / frames, frames * hop).round(4).tolist()
        events = []
        for run, confidence, log_prob in zip(runs, confidences, (scores / frames).round(3).tolist(), strict=True):
            onset, offset = round(run.start * hop, 6), round(run.end * hop, 6)
            offset = offset if duration is None else min(offset, duration)
            events.append(Event(onset, offset, self.model.sounds[run.sound].name, confidence, log_prob))
        return events


class EventStream:
    """One recording's way from blocks of scores to events. `alignment` collects the columns of the path."""

    def __init__(self, decoder: Decoder, alignment: list[Ints] | None = None) -> None:
        model = decoder.model
        self._alignment = alignment
        self._decoder = decoder
        self._search = decoder.search()
        self._smoother = Smoother(model.sounds, model.hop_seconds, model.decoding.neighbourhood)
        self._undecided = np.empty((0, model.scorer.columns), np.float32)
        self._decided = 0

    @property
    def settled(self) -> int:
        """The frame before which no effect begins that is still to come."""
        frame = self._smoother.first_open_effect
        return self._decided if frame is None else frame

    def push(self, scores: Floats) -> list[Event]:
        self._undecided = np.concatenate([self._undecided, scores]) if len(self._undecided) else scores
        return self._decoder.events(self._take(self._search.push(scores)))

    def finish(self, duration: float | None = None) -> list[Event]:
        return self._decoder.events(self._take(self._search.finish()) + self._smoother.finish(), duration)

    def _take(self, path: Ints) -> list[SoundRun]:
        if self._alignment is not None:
            self._alignment.append(path)
        runs = self._decoder.runs(path, self._undecided, self._decided)
        self._undecided, self._decided = self._undecided[len(path) :], self._decided + len(path)
        return self._smoother.push(runs)


def _resolve(labels: Iterable[str], names: list[str]) -> list[str]:
    labels = [labels] if isinstance(labels, str) else list(labels)
    usual = respellings(dict.fromkeys(labels, 0) | dict.fromkeys(names, 1))
    chosen = [label if label in names else usual.get(label, label) for label in labels]
    check_known("", "label", chosen, names, UsageError)
    return chosen
