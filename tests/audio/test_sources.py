"""Recordings that are not files with names."""

import gzip
import io
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from kae.audio import find_recordings, open_audio, probe, read_audio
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


def test_entries_of_a_kaldi_archive_end_where_they_say(sound, tmp_path):
    archive, table, expected = tmp_path / "wav.ark", [], {"a": sound[:9001], "b": sound[20000:], "c": sound[500:7000]}
    with archive.open("wb") as file:
        for key, samples in expected.items():
            encoded = io.BytesIO()
            soundfile.write(encoded, samples, 16000, format="FLAC" if key == "b" else "WAV")
            file.write(f"{key} ".encode())
            table.append(f"{key} {archive}:{file.tell()}\n")
            file.write(b"AUDIO\3" + len(encoded.getvalue()).to_bytes(3, "little") if key == "b" else b"")
            file.write(encoded.getvalue())
    soundfile.write(tmp_path / "take:12", expected.setdefault("d", sound[:800]), 16000, format="WAV")
    (tmp_path / "wav.scp").write_text("".join(table) + f"d {tmp_path}/take:12\nwrong {archive}:3\n")
    *recordings, wrong = find_recordings([tmp_path / "wav.scp"])
    for (_, source), samples in zip(recordings, expected.values(), strict=True):
        np.testing.assert_array_equal(read_audio(source, None), samples)
    with pytest.raises(KaeError, match=r"wav\.ark:3: no audio begins at this offset"):
        probe(wrong.source)
