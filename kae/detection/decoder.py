"""From frame scores to events."""

from collections.abc import Iterable
from itertools import compress, starmap

import numpy as np

from kae import _core
from kae.arrays import Floats, Ints, as_float32, as_int32
from kae.detection.smoother import Smoother, SoundRun
from kae.errors import UsageError
from kae.events import Event, in_time_order
from kae.model import Model
from kae.model.labels import resolve
from kae.search.lanes import with_rest
from kae.search.viterbi import SearchTables, Viterbi
from kae.spans.frames import to_frames

CHECK_SECONDS = 0.25  # how often the search looks for what has become certain
SENSITIVITY_RANGE = 8.0  # log prior given to the effects, from the lowest sensitivity to the highest
# A guess counts once its age, as a share of this, and its confidence add up to 1.
RIPE_SECONDS = 1.6
_REFUND_SECONDS = 1.3  # the least time in which a guess wins back its sound's penalty; both suit the training streams


class Decoder:
    """A model made ready for searching, and the choice of what to report. It does not change, so threads share it.

    Its `lanes` are the indices of those that hold a reported sound. The others are not searched.
    """

    def __init__(
        self, model: Model, sensitivity: float = 0.5, labels: Iterable[str] | None = None, backgrounds: bool = False
    ) -> None:
        if not 0 <= sensitivity <= 1:
            raise UsageError(f"the sensitivity must lie between 0 and 1, not {sensitivity}")
        self.model, self.sensitivity = model, sensitivity
        self.sounds, self.owners = model.lanes[0].sounds, model.lanes[0].owners
        wanted = {
            *(model.reported if labels is None else resolve(labels, model)),
            *(model.backgrounds if backgrounds else ()),
        }
        self.reported = np.array([sound.name in wanted for sound in self.sounds])
        self.lanes = [index for index, lane in enumerate(model.lanes) if self.reported[lane.members].any()]
        is_effect = np.array([not sound.background for sound in self.sounds])
        self.bonus = (model.decoding.scale * SENSITIVITY_RANGE * (sensitivity - 0.5) * is_effect)[self.owners]
        self._tables = {lane: SearchTables(model.graph(lane), len(self.owners), self.bonus) for lane in self.lanes}
        layout = model.lanes[0].first_columns, self.owners, as_float32([sound.bias for sound in self.sounds])
        scale = min(model.decoding.scale, 1)
        self._rivalries = {lane: _core.Rivalry(*layout, model.lanes[lane].members, scale) for lane in self.lanes}
        self._judged, self._repeats = as_int32(self.reported), as_int32([sound.repeats for sound in self.sounds])
        penalties = as_float32([sound.penalty / model.decoding.scale for sound in self.sounds])
        self._penalties = (penalties * is_effect)[self.owners]
        self._beam = model.decoding.beam + max(0, model.decoding.penalty + max(sound.penalty for sound in model.sounds))

    def search(self, lane: int = 0) -> Viterbi:
        decoding, hop = self.model.decoding, self.model.hop_seconds
        interval = max(1, to_frames(CHECK_SECONDS, hop))
        return Viterbi(self._tables[lane], decoding.scale, self._beam, to_frames(decoding.max_delay, hop), interval)

    def padded(self, scores: Floats) -> Floats:
        """A scorer's scores, as the searches take them."""
        return as_float32(with_rest(scores, len(self.owners)))

    def eager(self, padded: Floats) -> Floats:
        """With each sound's own penalty given back over these frames, since a high one would hold its start back."""
        frames = max(1, len(padded), to_frames(_REFUND_SECONDS, self.model.hop_seconds))
        return padded + self._penalties / frames

    def decode(self, scores: Floats, duration: float | None = None, start: int = 0) -> list[Event]:
        """The events of a whole recording, or of its frames from `start` on."""
        stream = EventStream(self, start=start)
        return in_time_order(stream.push(scores) + stream.finish(duration))

    def runs(self, lane: int, path: Ints, padded: Floats, start: int) -> list[SoundRun]:
        """Cut a stretch of a lane's path, which begins at frame `start`, where its sound changes or starts again."""
        runs = self._rivalries[lane].runs(as_int32(path), padded, self._judged, self._repeats, start)
        return list(starmap(SoundRun, runs))

    @property
    def labels(self) -> list[str]:
        """Those that are reported."""
        return [sound.name for sound in compress(self.sounds, self.reported)]

    def posteriors(self, scores: Floats) -> Floats:
        """As [frame, label]: each sound's share of its lane's probability, before the search."""
        padded, posteriors = self.padded(scores), np.zeros((len(scores), len(self.sounds)), np.float32)
        for lane in self.lanes:
            self._rivalries[lane].add_posteriors(padded, posteriors)
        return np.minimum(posteriors[:, self.reported], 1)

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
            events.append(Event(onset, offset, self.sounds[run.sound].name, confidence, log_prob))
        return events


class EventStream:
    """One recording's way from blocks of scores to events. Each comes once it is certain, whatever other lanes await.

    `alignments` collects the columns of each lane's path.
    """

    def __init__(self, decoder: Decoder, alignments: dict[int, list[Ints]] | None = None, start: int = 0) -> None:
        hop, neighbourhood = decoder.model.hop_seconds, decoder.model.decoding.neighbourhood
        self._decoder, self._alignments = decoder, alignments
        self._searches = [decoder.search(lane) for lane in decoder.lanes]
        self._smoothers = [Smoother(decoder.sounds, hop, neighbourhood) for _ in decoder.lanes]
        self._held: Floats = np.empty((0, len(decoder.owners)), np.float32)  # scores that some lane has yet to decide
        self._first_held = start
        self._decided = [start] * len(decoder.lanes)

    @property
    def settled(self) -> int:
        """The frame before which no reported effect begins that is still to come."""
        open_runs = (run for smoother in self._smoothers for run in smoother.open_effects)
        return min([self._first_held, *(run.start for run in open_runs if self._decoder.reported[run.sound])])

    def horizons(self) -> dict[str, float]:
        """For each reported sound, the time before which no event of it begins that is still to come."""
        decoder, frames = self._decoder, dict[int, int]()
        for lane, smoother, decided in zip(decoder.lanes, self._smoothers, self._decided, strict=True):
            frames |= dict.fromkeys(decoder.model.lanes[lane].members.tolist(), decided)
            frames |= {run.sound: run.start for run in reversed(smoother.open_runs)}
        hop = decoder.model.hop_seconds
        return {decoder.sounds[sound].name: frame * hop for sound, frame in frames.items() if decoder.reported[sound]}

    def guesses(self, foreseen: Floats) -> list[Event]:
        """The ripe events that would still come, if the next frames had these scores and the best path then held."""
        decoder, runs, foreseen = self._decoder, [], self._decoder.padded(foreseen)
        scores, eager = np.concatenate([self._held, foreseen]), decoder.eager(foreseen)
        for lane, search, smoother, start in zip(
            decoder.lanes, self._searches, self._smoothers, self._decided, strict=True
        ):
            undecided = decoder.runs(lane, search.guess(eager), scores[start - self._first_held :], start)
            runs += smoother.guesses(undecided)
        now = (self._first_held + len(scores)) * decoder.model.hop_seconds
        return [e for e in decoder.events(runs) if (now - e.onset) / RIPE_SECONDS + (e.confidence or 0) >= 1]

    def push(self, scores: Floats) -> list[Event]:
        scores = self._decoder.padded(scores)
        self._held = np.concatenate([self._held, scores]) if len(self._held) else scores
        return self._events(self._take(Viterbi.push_all(self._searches, scores)))

    def finish(self, duration: float | None = None) -> list[Event]:
        runs = self._take([search.finish() for search in self._searches])
        return self._events(runs + [run for smoother in self._smoothers for run in smoother.finish()], duration)

    def _events(self, runs: list[SoundRun], duration: float | None = None) -> list[Event]:
        return self._decoder.events(sorted(runs, key=lambda run: run.end), duration)

    def _take(self, paths: list[Ints]) -> list[SoundRun]:
        finished = []
        for index, (lane, path) in enumerate(zip(self._decoder.lanes, paths, strict=True)):
            if self._alignments is not None:
                self._alignments.setdefault(lane, []).append(path)
            if not len(path):
                continue
            start = self._decided[index]
            runs = self._decoder.runs(lane, path, self._held[start - self._first_held :], start)
            finished += self._smoothers[index].push(runs)
            self._decided[index] += len(path)
        first = min(self._decided, default=self._first_held + len(self._held))
        self._held, self._first_held = self._held[first - self._first_held :], first
        return finished
