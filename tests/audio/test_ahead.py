"""Decoding on a thread of its own."""

import threading

import numpy as np
import pytest

from kae.audio import open_audio, write_audio
from kae.messages import collected_warnings


@pytest.fixture(scope="module")
def samples():
    return np.random.default_rng(0).uniform(-0.5, 0.5, 400 * 16000).astype(np.float32)


@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_a_cut_file_gives_the_same_samples_and_warnings(samples, tmp_path, suffix):
    write_audio(path := tmp_path / f"cut.{suffix}", samples, 16000)
    path.write_bytes(path.read_bytes()[:-100_000])

    def read(threads):
        with collected_warnings() as warnings, open_audio(path, 8000) as audio:
            return np.concatenate(list(audio.parts(threads=threads))), warnings

    (alone, expected), (ahead, warnings) = read(1), read(2)
    assert np.array_equal(alone, ahead)
    assert warnings == expected != []


def test_the_thread_ends_with_a_file_that_is_abandoned(samples, tmp_path):
    write_audio(path := tmp_path / "long.flac", samples, 16000)
    before = set(threading.enumerate())
    with open_audio(path, 16000) as audio:
        next(parts := audio.parts(threads=2))
        assert set(threading.enumerate()) - before
    assert not set(threading.enumerate()) - before
    parts.close()
