import numpy as np
import pytest

from kae import Clip


def _sound(label, seed, seconds=0.8):
    rng = np.random.default_rng([seed, len(label)])
    time = np.arange(round(seconds * 16000)) / 16000
    hiss = rng.normal(0, 0.1, len(time))
    shapes = {
        "hiss": hiss,
        "whistle": 0.3 * np.sin(2 * np.pi * rng.uniform(900, 1100) * time) + hiss / 20,
        "clicks": hiss * np.exp(-60 * (time % rng.uniform(0.15, 0.2))) + hiss / 300,
    }
    return shapes[label].astype(np.float32)


@pytest.fixture(scope="session")
def sound():
    """Gives a clip of hiss, a whistle or clicks, which differs with the seed."""
    return _sound


@pytest.fixture(scope="session")
def clips():
    labels = ("clicks", "hiss", "whistle")
    return [Clip(_sound(label, n), label, f"{label}{n}", f"{label}{n}.wav") for label in labels for n in range(4)]
