"""Recordings that are not files with names."""

import gzip
import io
from types import SimpleNamespace

import numpy as np
import pytest

from kae.audio import open_audio, probe, read_audio
from kae.errors import KaeError


def trickle(content):
    """It has nothing but `read`, and gives less than it is asked for."""
    file = io.BytesIO(content)
    return SimpleNamespace(read=lambda count: file.read(min(count, 999)))


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.ogg", "a.opus", "a.mp3", "a.m4a"])
def test_file_objects_give_the_samples_of_the_file_and_stay_open(encode, name):
    path = encode(name, "IN")
    content, expected = path.read_bytes(), read_audio(path, 16000)
    inside = io.BytesIO(b"before" + content)
    inside.seek(6)
    with path.open("rb") as opened, gzip.open(io.BytesIO(gzip.compress(content))) as unzipped:
        for file in (opened, io.BytesIO(content), inside, unzipped):
            assert probe(file) == probe(path)
            np.testing.assert_array_equal(read_audio(file, 16000), expected)
            np.testing.assert_array_equal(read_audio(file, 16000, 5, 5.5), read_audio(path, 16000, 5, 5.5))
            assert file.read() == content
    np.testing.assert_allclose(read_audio(trickle(content), 16000)[:95000], expected[:95000], atol=1e-5)


def test_only_a_file_object_that_cannot_seek_is_live(clean):
    with (
        open_audio(trickle(clean.read_bytes()), None) as piped,
        open_audio(io.BytesIO(clean.read_bytes()), None) as held,
    ):
        assert (piped.live, held.live) == (True, False)


def test_unusable_file_objects_are_refused_with_the_cause(clean, tmp_path):
    written = io.BytesIO()
    written.write(clean.read_bytes())
    with clean.open() as text, (tmp_path / "out.wav").open("wb") as output:
        causes = {"open as text": text, "not open for reading": output, r"seek\(0\)": written, "is empty": io.BytesIO()}
        for cause, file in causes.items():
            with pytest.raises(KaeError, match=cause):
                probe(file)
    with pytest.raises(KaeError, match=r"clean\.wav: is closed"):
        probe(text)
