"""Gates tell a small model's own sounds from all others, which its few clips never showed it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np

from kae.arrays import Floats, as_float32, starts_of
from kae.encoders import Encoder, restore_encoder
from kae.encoders.perceptron import Perceptron
from kae.encoders.pretrained import Pretrained
from kae.scorers.base import Scorer
from kae.search.sounds import Sound, by_column
from kae.settings import parse
from kae.spans.frames import Timing
from kae.storage import Stored


@dataclass(frozen=True, eq=False)
class Gate:
    encoder: Encoder
    perceptron: Perceptron  # from an embedding to (any other sound, one of its own)
    sounds: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class GatedScorer(Scorer):
    """A gate's sounds may lead the ungated ones of their lane only as far as it finds the audio familiar."""

    base: Scorer
    gates: Sequence[Gate]
    sounds: Sequence[Sound]
    scale: float  # that the search gives the scores

    @cached_property
    def _further(self) -> list[Pretrained]:
        """The gates' encoders that the base does not run itself."""
        return [Pretrained.beside(encoder, self.base.timing) for encoder in _encoders(self.gates, self.base)]

    @cached_property
    def timing(self) -> Timing:
        return reduce(Timing.joined, (each.timing for each in self._further), self.base.timing)

    @property
    def columns(self) -> int:
        return self.base.columns

    def features(self, samples: Floats) -> Floats:
        own = self.base.features(samples)
        return np.hstack([own, *(each.extract(samples) for each in self._further)]) if self._further else own

    def scores(self, features: Floats) -> Floats:
        starts = starts_of([each.encoder.width + 1 for each in self._further])
        own, *further = np.split(features, features.shape[1] - starts[-1] + starts[:-1], axis=1)
        heard = {each.encoder.digest: (each, part) for each, part in zip(self._further, further, strict=True)}
        if shared := self.base.pretrained:
            heard[shared.encoder.digest] = shared, own[:, -shared.encoder.width - 1 :]
        scores = self.base.scores(own)
        for gate in self.gates:
            pretrained, part = heard[gate.encoder.digest]
            leads = gate.perceptron.log_odds(part[:: pretrained.frames_per_row, :-1]) / self.scale
            self._hold_down(scores, gate, np.repeat(leads, pretrained.frames_per_row)[: len(scores)])
        return scores

    def _hold_down(self, scores: Floats, gate: Gate, leads: Floats) -> None:
        """All of a lane's sounds by the same amount, so that the best among them stays the best."""
        gated = {name for each in self.gates for name in each.sounds}
        is_own = by_column(self.sounds, [sound.name in gate.sounds for sound in self.sounds])
        is_free = by_column(self.sounds, [sound.name not in gated for sound in self.sounds])
        lanes = by_column(self.sounds, [sound.lane for sound in self.sounds])
        biased = scores + as_float32(by_column(self.sounds, [sound.bias for sound in self.sounds]))
        for lane in np.unique(lanes[is_own]):
            own, free = is_own & (lanes == lane), is_free & (lanes == lane)
            if lane or free.any():
                rival = biased[:, free].max(1, initial=0 if lane else -np.inf)
                scores[:, own] -= np.maximum(biased[:, own].max(1) - rival - leads, 0)[:, None]

    def store(self) -> Stored:
        raise TypeError("a model stores its gates beside its scorer")

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        raise TypeError("a model stores its gates beside its scorer")


def _encoders(gates: Sequence[Gate], scorer: Scorer) -> list[Encoder]:
    shared = scorer.pretrained.encoder.digest if scorer.pretrained else None
    return list({gate.encoder.digest: gate.encoder for gate in gates if gate.encoder.digest != shared}.values())


def store_gates(gates: Sequence[Gate], scorer: Scorer) -> Stored:
    """Each encoder is stored once. A gate that names none stands on the scorer's."""
    encoders = _encoders(gates, scorer)
    numbers = {encoder.digest: number for number, encoder in enumerate(encoders)}
    parts = {f"encoder{number}": encoder.store() for number, encoder in enumerate(encoders)}
    for number, gate in enumerate(gates):
        header = {"sounds": gate.sounds, "encoder": numbers.get(gate.encoder.digest)}
        parts[f"gate{number}"] = Stored(header, gate.perceptron.arrays())
    return Stored.nesting({"encoders": len(encoders), "count": len(gates)}, parts)


def restore_gates(stored: Stored, scorer: Scorer) -> tuple[Gate, ...]:
    encoders: dict[int | None, Encoder] = {None: scorer.pretrained.encoder} if scorer.pretrained else {}
    encoders |= {n: restore_encoder(stored.part(f"encoder{n}")) for n in range(stored.header["encoders"])}
    return tuple(
        Gate(
            encoders[part.header["encoder"]],
            Perceptron.from_arrays(part.arrays),
            parse(tuple[str, ...], part.header["sounds"], "a gate's sounds"),
        )
        for part in (stored.part(f"gate{number}") for number in range(stored.header["count"]))
    )
