"""Three toy sounds at 8 kHz, and settings under which training them takes a moment."""

import numpy as np
import pytest

import kae
from kae.audio import write_audio
from kae.events import Event
from kae.jobs import Runner

RATE = 8000
QUICK = {
    "mlp": {
        "variants": 1,
        "pretrained": False,
        "frames": 3000,
        "perceptron": {"hidden": [24], "steps": 150, "learning_rate": 0.01},
    },
    "gmm": {"effects": {"gaussians": 2, "iterations": 1}, "backgrounds": {"states": 2, "gaussians": 2}},
    "features": {"hop": 0.016},
    "tuning": {"mlp": {"rounds": 0}, "gmm": {"rounds": 0}},
}


class Toys:
    rate = RATE
    quick = QUICK

    @staticmethod
    def sound(label, rng):
        time = np.arange(round(rng.uniform(0.5, 0.7) * RATE)) / RATE
        pitch = rng.uniform(0.95, 1.05)
        shapes = {
            "beep": lambda: np.sin(2 * np.pi * 700 * pitch * time),
            "bleep": lambda: np.sin(2 * np.pi * 700 * pitch * time) + np.sin(2 * np.pi * 2900 * time) / 5,
            "rise": lambda: np.sin(2 * np.pi * (1500 + 700 * time) * pitch * time),
            "buzz": lambda: np.sign(np.sin(2 * np.pi * 110 * pitch * time)) * (1.2 + np.sin(2 * np.pi * 14 * time)) / 3,
            "noise": lambda: rng.normal(0, 0.01, 3 * RATE),
        }
        return (0.2 * shapes[label]()).astype(np.float32)

    @classmethod
    def scene(cls, labels, seed, pause=0.8):
        rng, parts, events = np.random.default_rng(seed), [np.zeros(RATE)], []
        for label in labels:
            onset = sum(map(len, parts)) / RATE
            parts += [cls.sound(label, rng), np.zeros(round(pause * RATE))]
            events.append(Event(onset, round(onset + len(parts[-2]) / RATE, 6), label))
        samples = np.concatenate([*parts, np.zeros(RATE)])
        return (samples + rng.normal(0, 0.002, len(samples))).astype(np.float32), events

    @classmethod
    def write_clips(cls, folder, labels, count=3):
        rng = np.random.default_rng(0)
        for label in labels:
            for index in range(count):
                write_audio(folder / label / f"{index}.wav", cls.sound(label, rng), RATE)
        return folder

    @classmethod
    def write_scenes(cls, folder, count=4, labels=("beep", "rise") * 3):
        truth = {}
        for index in range(count):
            samples, truth[f"take{index}.wav"] = cls.scene(labels, index)
            write_audio(folder / f"take{index}.wav", samples, RATE)
        return truth

    @classmethod
    def heard(cls, model, labels, **choices):
        return [event.label for event in kae.Detector(model, **choices).detect(cls.scene(labels, 99)[0], RATE)]


@pytest.fixture(scope="session")
def toys():
    return Toys


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    from kae.labels import write_labels

    folder = tmp_path_factory.mktemp("scenes")
    write_labels(folder / "events.tsv", Toys.write_scenes(folder))
    return folder


@pytest.fixture(scope="session", params=["mlp", "gmm"])
def trained(request, scenes):
    return kae.train(scenes, acoustic=request.param, settings=QUICK, runner=Runner(jobs=1))
