import numpy as np
import pytest

from kae.audio import write_audio
from kae.training.audibility import lies_above_band

RATE = 192_000
TIME = np.arange(RATE) / RATE
NOISE = np.random.default_rng(0).standard_normal(RATE)
CALLS = np.sin(np.pi * TIME / 0.2) ** 40
BAT = 0.2 * CALLS * np.sin(2 * np.pi * 45_000 * TIME)


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        (BAT, True),
        (0.1 * np.sin(2 * np.pi * 20_000 * TIME), True),
        (BAT + 0.02 * NOISE + 0.5 * np.sin(2 * np.pi * 40 * TIME), True),  # in hiss and wind
        (BAT + 0.05 * CALLS * np.sin(2 * np.pi * 3000 * TIME), False),  # a part of it can be heard
        (0.2 * NOISE, False),
        (0.2 * CALLS * NOISE + 0.001 * NOISE[::-1], False),
        (0.2 * np.sin(2 * np.pi * 100 * TIME) + 0.0001 * NOISE, False),
        (0.2 * np.sin(2 * np.pi * 900 * TIME) + BAT / 10, False),  # a siren, with bats about
        (0 * TIME, False),
    ],
)
def test_what_lies_above_a_band_of_8_khz(samples, expected):
    assert lies_above_band(samples, RATE, 16_000) == expected
    assert not lies_above_band(samples, RATE, RATE)


@pytest.mark.parametrize("command", ["add bat clips/bat", "train clips --classifier"])
def test_a_model_that_cannot_hear_a_sound_is_not_made(kae, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    write_audio(tmp_path / "clips/bat/1.wav", BAT, RATE)
    write_audio(tmp_path / "clips/hiss/1.wav", NOISE / 10, RATE)
    status, _, messages = kae(*command.split(), "-o", "model")
    assert status == 1 and "above the 8 kHz" in messages and "kae train" in messages
    assert not (tmp_path / "model").exists()
