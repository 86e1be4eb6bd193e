"""Chooses each sound's mix of opinions, bias and penalty, by searching its lane as the detector does."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kae.arrays import Bools, Floats, Ints, as_float32
from kae.detection.decoder import Decoder
from kae.model import Model
from kae.scoring import table_text
from kae.spans.frames import frames_of
from kae.training.tuning import ScoredSet, calibrate
from sounds.evidence import HOP, Evidence
from sounds.real_clips import JUDGED, cross_validated, precision_recall_f1

SHIFTS = np.arange(-2, 3.1, 0.5)  # from a mix's usual bias
PENALTIES = (-4.0, 0.0, 6.0, 14.0)  # a higher one loses short events, and delays live alerts
RAISES = (0.0, 0.5, 1.0)  # of the bias, which a penalty makes up for
LEAST_PRECISION, LEAST_RECALL = 0.7, 0.4


class Mix(NamedTuple):
    shares: tuple[float, ...]  # of each opinion
    bias: float  # the usual one


class Choice(NamedTuple):
    mix: Mix
    bias: float
    penalty: float


@dataclass(frozen=True)
class Weights:
    """Of a sound's measures, against its frame F1 on the development streams."""

    real_f1: float = 1.0
    false_clips: float = 10.0  # the share of the real clips without a key effect that it is said of
    other_clips: float = 3.0  # the share of the held-out clips of other sounds that a key effect is said of
    clip_f1: float = 0.6  # on held-out clips, for a sound that the streams do not judge
    hard_cases: float = 0.3  # the share found in overlaps and under speech, and of the time in loops
    beds: float = 6.0  # the share of held-out speech, music and steady signals that it is said of
    key_beds: float = 20.0  # the same for a key effect, with ambience too
    steady: float = 2.0  # the share of the steady signals in which it has an event, however short
    fragments: float = 0.02  # each event beyond the first in a clip
    shift: float = 0.01  # the square of its distance from the usual bias, since the evidence is thin


class _Outcome(NamedTuple):
    """For each recording."""

    events: Ints
    rows: Ints
    right_rows: Ints


class Chooser:
    def __init__(self, model: Model, evidence: Evidence, mixes: Sequence[Mix], weights: Weights) -> None:
        """A sound that neither real clips nor streams judge keeps the first of the `mixes`."""
        self.model, self.evidence, self._mixes, self._weights = model, evidence, mixes, weights
        self.choices = {name: Choice(mixes[0], mixes[0].bias, 0.0) for name in model.effects}
        self._scores = np.zeros((evidence.truth.shape[1], len(evidence.sounds) + 1), np.float32)
        self._kinds, self._mixed = np.array(evidence.kinds), dict[str, Mix]()
        self._true_rows = dict(zip(evidence.sounds, map(evidence.by_recording, evidence.truth), strict=True))
        self._tried: dict[str, dict[Choice, dict[str, _Outcome]]] = {}

    def choose(self) -> None:
        """The sounds that real clips or streams judge get a second turn, once their rivals have had one."""
        main = [name for name in self.model.effects if name in (*self.evidence.key, *JUDGED)]
        for name in [*main, *(name for name in self.model.effects if name not in main), *main]:
            self.choose_for(name)

    def choose_for(self, name: str) -> None:
        mixes = self._mixes if name in (*self.evidence.key, *JUDGED) else self._mixes[:1]
        penalty, self._tried[name] = self.choices[name].penalty, {}
        self._try(name, (Choice(mix, mix.bias + shift, penalty) for mix in mixes for shift in SHIFTS.tolist()))
        best = self.choices[name]
        self._try(name, (Choice(best.mix, best.bias + more, other) for more in RAISES for other in PENALTIES))

    def calibrated(self) -> Model:
        """The model with the choices, and with its confidence fitted to what they find in the streams."""
        evidence, scores = self.evidence, self._mixed_scores(self.choices, self.model.effects)
        spans = pairwise(evidence.starts[evidence.kinds.index("stream") :])
        streams = {str(number): scores[first:end] for number, (first, end) in enumerate(spans)}
        return calibrate(
            self._with(self.choices), ScoredSet(streams, dict(zip(streams, evidence.streams, strict=True)))
        )

    def is_good_enough(self, name: str) -> bool:
        """On the held-out clips."""
        precision, recall, _ = self._clip_ratios(name, self._outcomes(self.choices, name)[name])
        return precision >= LEAST_PRECISION and recall >= LEAST_RECALL

    def text(self) -> str:
        """With the figures on real clips when each sound's choice is made again without each fifth of them."""
        real, key = self.evidence.real, self.evidence.key
        rows, said = (
            [["sound", "shares", "bias", "penalty", "clip precision", "recall", "stream F1", "real F1", "crossed"]],
            {},
        )
        for name, (mix, bias, penalty) in self.choices.items():
            outcome, figures = self._outcomes(self.choices, name)[name], dict[int, float]()
            if name in (*key, *JUDGED):
                said[name] = cross_validated(lambda kept, name=name: self._real_answers(name, kept), len(real))  # type: ignore[misc]
            if name in key:
                figures[0] = self._stream_f1(name, outcome)
            if name in JUDGED:
                figures[1] = self._real_f1(name, outcome.events[: len(real)] > 0)
                figures[2] = float(np.mean([self._real_f1(name, own) for own in said[name]]))
            ratios = (f"{ratio:.2f}" for ratio in self._clip_ratios(name, outcome)[:2])
            cells = (f"{figures[place]:.3f}" if place in figures else "" for place in range(3))
            rows.append(
                [name, " ".join(f"{share:g}" for share in mix.shares), f"{bias:+g}", f"{penalty:+g}", *ratios, *cells]
            )
        means = (np.mean([float(row[place]) for row in rows[1:] if row[place]]) for place in (-3, -2, -1))
        false_clips = np.any([said[name] for name in key], 0)[:, self._clean].mean()
        rows.append(["mean", *[""] * 5, *(f"{mean:.3f}" for mean in means)])
        return f"{table_text(rows)}False clips, cross-validated: {false_clips:.1%}"

    def _try(self, name: str, choices: Iterable[Choice]) -> None:
        tried = self._tried[name]
        tried |= {new: self._outcomes(self.choices | {name: new}, name) for new in choices if new not in tried}
        self.choices[name] = self._best(name, np.ones(len(self.evidence.real), bool))

    def _real_answers(self, name: str, kept: Bools) -> Bools:
        return self._tried[name][self._best(name, kept)][name].events[: len(kept)] > 0

    def _best(self, name: str, kept: Bools) -> Choice:
        """By the merit of the whole lane, on those of the real clips that are `kept`."""

        def merit(choice: Choice) -> float:
            lane = sum(self._merit(other, outcome, kept) for other, outcome in self._tried[name][choice].items())
            return lane - self._weights.shift * (choice.bias - choice.mix.bias) ** 2

        return max(self._tried[name], key=merit)

    def _merit(self, name: str, outcome: _Outcome, kept: Bools) -> float:
        weights, count = self._weights, len(outcome.events)
        kinds, true_rows, said = self._kinds[:count], self._true_rows[name][:count], outcome.events > 0
        is_whole = (true_rows > 0) & said & np.isin(kinds, ("clip", "hard", "loop"))
        merit = -weights.fragments * (outcome.events[is_whole] - 1).sum() / max(1, int(is_whole.sum()))
        weight, beds = (weights.key_beds, self._key_beds) if name in self.evidence.key else (weights.beds, self._beds)
        merit -= weight * outcome.rows[beds[:count] > 0].sum() / beds.sum()
        merit -= weights.steady * said[kinds == "steady"].mean()
        if name in JUDGED:
            merit += weights.real_f1 * self._real_f1(name, said[: len(kept)], kept)
        if name not in self.evidence.key:
            precision, recall, f1 = self._clip_ratios(name, outcome)
            return float(
                merit + weights.clip_f1 * (f1 + 0.1 * (precision >= LEAST_PRECISION and recall >= LEAST_RECALL))
            )
        hard, loops = ((kinds == kind) & (true_rows > 0) for kind in ("hard", "loop"))
        found = [*(outcome.right_rows[hard] > 0), *(outcome.right_rows[loops] / true_rows[loops])]
        merit += weights.hard_cases * np.mean(found) - weights.other_clips * said[self._others[:count]].mean()
        merit -= weights.false_clips * said[: len(kept)][kept & self._clean].mean()
        return float(merit + self._stream_f1(name, outcome))

    @cached_property
    def _beds(self) -> Ints:
        """The rows of each held-out clip of speech or music, and of each steady signal."""
        rows, kinds = self._true_rows, self._kinds
        return (rows["speech"] + rows["music"]) * (kinds == "clip") + rows["noise"] * (kinds == "steady")

    @cached_property
    def _key_beds(self) -> Ints:
        """Ambience may truly hold any sound but a key effect."""
        return self._beds + self._true_rows["noise"] * (self._kinds == "clip")

    @cached_property
    def _others(self) -> Bools:
        return (self._kinds == "clip") & (sum(self._true_rows[name] for name in self.evidence.key) == 0)

    @cached_property
    def _clean(self) -> Bools:
        return np.array([clip.lacks_all(self.evidence.key) for clip in self.evidence.real])

    @cached_property
    def _judged(self) -> dict[str, Bools]:
        return {name: np.array([clip.judges(name) for clip in self.evidence.real]) for name in JUDGED}

    def _real_f1(self, name: str, said: Bools, kept: Bools | bool = True) -> float:
        judged = self._judged[name] & kept
        return precision_recall_f1(said[judged], self._true_rows[name][: len(said)][judged] > 0)[2]

    def _clip_ratios(self, name: str, outcome: _Outcome) -> tuple[float, float, float]:
        clips = np.flatnonzero(self._kinds == "clip")
        return precision_recall_f1(outcome.events[clips] > 0, self._true_rows[name][clips] > 0)

    def _stream_f1(self, name: str, outcome: _Outcome) -> float:
        streams = self._kinds == "stream"
        return float(2 * outcome.right_rows[streams].sum() / (outcome.rows + self._true_rows[name])[streams].sum())

    def _with(self, choices: Mapping[str, Choice]) -> Model:
        sounds = (
            replace(sound, bias=choice.bias, penalty=choice.penalty) if (choice := choices.get(sound.name)) else sound
            for sound in self.model.sounds
        )
        return replace(self.model, sounds=tuple(sounds))

    def _mixed_scores(self, choices: Mapping[str, Choice], names: Iterable[str]) -> Floats:
        """Of all the rows, with the columns of `names` mixed as chosen."""
        for name in names:
            if self._mixed.get(name) != (mix := choices[name].mix):
                column, self._mixed[name] = self.evidence.sounds.index(name), mix
                self._scores[:, column] = as_float32(mix.shares) @ self.evidence.opinions[:, column]
        return self._scores

    def _outcomes(self, choices: Mapping[str, Choice], name: str) -> dict[str, _Outcome]:
        """Of each sound in the lane of `name`."""
        evidence, lane = self.evidence, next(lane for lane in self.model.effects_by_lane if name in lane)
        count = len(evidence.kinds) if set(lane) & set(evidence.key) else evidence.kinds.index("hard")
        rows = evidence.starts[count]
        heard, onsets = {each: np.zeros(rows, bool) for each in lane}, {each: list[int]() for each in lane}
        for event in Decoder(self._with(choices), labels=lane).decode(self._mixed_scores(choices, lane)[:rows]):
            heard[event.label][frames := frames_of(event.onset, event.offset, HOP)] = True
            onsets[event.label].append(frames.start)
        return {
            each: _Outcome(
                np.bincount(evidence.starts.searchsorted(onsets[each], "right") - 1, minlength=count),
                evidence.by_recording(heard[each]),
                evidence.by_recording(heard[each] & evidence.truth[evidence.sounds.index(each), :rows]),
            )
            for each in lane
        }
