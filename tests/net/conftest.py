from dataclasses import replace

import numpy as np
import pytest

from kae.augment import Clip
from kae.training.network.bank import Bank
from kae.training.network.settings import NetSettings

RATE = 8000
TINY = NetSettings(rate=RATE, channels=8, width=16, steps=60, batch=3, variants=8, sample_rows=60, learning_rate=0.02)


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
def bank():
    """Makes a tiny bank of whistles and buzzes over noise."""
    rng = np.random.default_rng(0)
    clips = [
        Clip(make_sound(label, rng), label, f"{n}", f"{label}{n}")
        for label in ("buzz", "whistle", "noise")
        for n in range(4)
    ]
    return lambda effects=("buzz", "whistle"), **changes: Bank(clips, effects, ["noise"], replace(TINY, **changes))


@pytest.fixture(scope="session")
def network(bank, tmp_path_factory):
    from kae.training.network.fitting import fit_weights

    return fit_weights(bank(), tmp_path_factory.mktemp("net") / "checkpoint")


@pytest.fixture(scope="session")
def scorer(network, bank):
    from kae.training.network.fitting import scorer_of

    return scorer_of(network, bank(), eight_bits=False)


@pytest.fixture(scope="session")
def final_scorer(network, bank):
    """The same network in 8 bits."""
    from kae.training.network.fitting import scorer_of

    return scorer_of(network, bank(), eight_bits=True)
