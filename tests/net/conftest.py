from dataclasses import replace

import numpy as np
import pytest

from kae.augment import Clip
from kae.training.network.settings import NetSettings

RATE = 8000
TINY = NetSettings(
    rate=RATE, channels=8, width=16, steps=60, further_steps=2, batch=3, variants=8, sample_rows=60, learning_rate=0.02
)


def make_sound(label, rng):
    time = np.arange(round(rng.uniform(1, 2) * RATE)) / RATE
    if label == "whistle":
        return np.sin(2 * np.pi * rng.uniform(1800, 2200) * time).astype(np.float32)
    if label == "buzz":
        return np.sign(np.sin(2 * np.pi * rng.uniform(130, 170) * time)).astype(np.float32)
    return rng.standard_normal(4 * len(time), np.float32)


@pytest.fixture(scope="session")
def sound():
    return make_sound


@pytest.fixture(scope="session")
def train():
    """Trains a tiny network on whistles and buzzes over noise."""
    from kae.net.training import train_network

    rng = np.random.default_rng(0)
    clips = [
        Clip(make_sound(label, rng), label, f"{n}", f"{label}{n}")
        for label in ("buzz", "whistle", "noise")
        for n in range(4)
    ]

    def run(folder, start_from=None, final=False, effects=("buzz", "whistle"), **changes):
        return train_network(clips, effects, ["noise"], replace(TINY, **changes), folder, start_from, final)

    return run


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory):
    return tmp_path_factory.mktemp("net")


@pytest.fixture(scope="session")
def scorer(train, checkpoints):
    return train(checkpoints)


@pytest.fixture(scope="session")
def final_scorer(train, checkpoints):
    """The same network in 8 bits."""
    return train(checkpoints, final=True)
