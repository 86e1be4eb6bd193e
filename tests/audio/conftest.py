import shutil
import subprocess

import numpy as np
import pytest
import soundfile


@pytest.fixture(scope="session")
def sound():
    """Six seconds at 16 kHz, exact in 16 bits. No two stretches are alike, and nothing lies above 3 kHz."""
    rng = np.random.default_rng(0)
    time = np.arange(6 * 16000) / 16000
    tones = sum(np.sin(2 * np.pi * (pitch + 20 * time) * time + pitch) for pitch in rng.uniform(200, 2500, 12))
    return (np.round(tones * np.minimum(1, 20 * np.minimum(time, 6 - time)) * 1500) / 32768).astype(np.float32)


@pytest.fixture(scope="session")
def clean(sound, tmp_path_factory):
    path = tmp_path_factory.mktemp("audio") / "clean.wav"
    soundfile.write(path, (sound * 32768).astype(np.int16), 16000)
    return path


@pytest.fixture
def encode(clean, tmp_path):
    """Makes a file with the ffmpeg program. IN stands for the clean sound as an input, PICTURE for a video."""
    if not shutil.which("ffmpeg"):
        pytest.skip("needs the ffmpeg program")
    inputs = {"IN": ["-i", clean], "PICTURE": ["-f", "lavfi", "-i", "color=s=16x16:r=25:d=6"]}

    def run(name, options):
        words = [part for word in options.split() for part in inputs.get(word, [word])]
        subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *words, tmp_path / name], check=True)
        return tmp_path / name

    return run


@pytest.fixture(scope="session")
def likeness():
    def correlate(found, expected):
        return np.corrcoef(found[: len(expected)], expected)[0, 1]

    return correlate
