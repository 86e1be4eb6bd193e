"""A scorer that kae has never heard of needs nothing but to be imported."""

from dataclasses import dataclass

import numpy as np

from kae import Detector, save_model
from kae.model import Model, Scorer
from kae.search.sounds import Sound, Topology
from kae.spans.frames import Timing
from kae.storage import Stored


@dataclass(frozen=True)
class Loudness(Scorer):
    kind, columns, timing = "loudness", 2, Timing(16000, 1600, (0, 0))

    threshold: float

    def features(self, samples):
        return np.pad(samples, (0, -len(samples) % 1600)).reshape(-1, 1600).std(1, keepdims=True)

    def scores(self, features):
        return np.where(features > self.threshold, [0, -5], [-5, 0]).astype(np.float32)

    def store(self):
        return Stored({"threshold": self.threshold})

    @classmethod
    def restore(cls, stored):
        return cls(stored.header["threshold"])


def test_it_is_stored_described_and_searched(toy, kae, tmp_path):
    sounds = (Sound("loud", False, Topology.single_state(10)), Sound("calm", True, Topology.single_state(10)))
    save_model(Model(Loudness(0.05), sounds), tmp_path / "model")
    events = Detector(tmp_path / "model", exact=True).detect(toy.wav)
    assert [(event.onset, event.offset) for event in events] == [(2, 3.5), (5, 7.5), (10, 12)]
    assert "loudness" in kae("info", "--model", tmp_path / "model")[1]
