import re
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kae.audio import write_audio
from kae.audio.ids import make_ids
from kae.data import DataDir, Utterance, read_data_dir
from kae.data.directory import read_backgrounds
from kae.errors import KaeError


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "my 'audio' $x" / "ä [1].wav"
    write_audio(path, np.zeros(32000), 16000)
    utterances = [Utterance("B", "r", 0.0, 1 / 16000, "car crash", "s1"), Utterance("a", "r", 0.5, 2.0, "NA", "s2")]
    data = DataDir({"r": path}, utterances)
    data.write(tmp_path)
    return data


def test_round_trip(data, tmp_path):
    assert read_data_dir(tmp_path, check_audio=True) == data


def test_kaldi_reads_the_tables(data, tmp_path, kaldi):
    DataDir(data.recordings, data.utterances[1:]).write(tmp_path)
    subprocess.run([kaldi("extract-segments"), "scp:wav.scp", "segments", "ark:cut.ark"], cwd=tmp_path, check=True)
    assert (tmp_path / "cut.ark").stat().st_size == len("a ") + 44 + 2 * 24000


def test_segments_and_speakers_are_optional(data, tmp_path):
    for name in ("segments", "utt2spk", "spk2utt"):
        (tmp_path / name).unlink()
    (tmp_path / "utt2label").write_bytes(b"\xef\xbb\xbfr\tdog \r\n\r\n")
    assert read_data_dir(tmp_path).utterances == [Utterance("r", "r", 0, 2, "dog", "r")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("segments", "a r 0 1\nB r 0 1\n", "segments:2: .*out of order"),
        ("segments", "B r 0 1\nB r 0 1\n", "segments:2: .*already at .*segments:1"),
        ("segments", "B r 0 1\na q 0 1\n", "segments:2: .*'q' is not in wav.scp"),
        ("segments", "B r 0 1\na r 1 0.5\n", "segments:2: .*end after"),
        ("segments", "B r 0 1\na r nan 1\n", "segments:2: .*nan"),
        ("segments", "B r 0 1\na r 0,5 1\n", "segments:2: .*'0,5 1'"),
        ("segments", "B r 0 1\na r 0\n", "segments:2: expected recording, start, end"),
        ("segments", "B r 0 1\na r 1 9\n", "segments:2: .*passes the end"),
        ("utt2label", "B x\n", "segments:2: 'a' is missing from utt2label"),
        ("utt2label", "B x\na x\nc x\n", "utt2label:3: 'c' is missing from segments"),
        ("utt2label", "B x\na\n", "utt2label:2: expected a key"),
        ("utt2label", "B\0 \0x\0", "utt2label:1: .*UTF-8"),
        ("spk2utt", "s1 B a\n", "spk2utt:1: .*'a'"),
        ("spk2utt", "s1 B\n", "utt2spk:2: 'a' is missing from spk2utt"),
        ("wav.scp", "r nowhere.wav\n", "wav.scp:1: there is no file"),
        ("wav.scp", "r echo |\n", "wav.scp:1: is a command"),
    ],
)
def test_the_bad_line_is_named(data, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(KaeError, match=message):
        read_data_dir(tmp_path, check_audio=True)


def test_tables_as_windows_saves_and_joins_them(data, tmp_path):
    (tmp_path / "utt2label").write_text("\ufeffB car crash\r\n\ufeffa NA\r\n", encoding="utf-8")
    (tmp_path / "backgrounds.txt").write_text("\ufeffrain \r\n\r\n car crash\t\r\n", encoding="utf-8")
    assert (read_data_dir(tmp_path), read_backgrounds(tmp_path)) == (data, ["rain", "car crash"])
    (tmp_path / "utt2label").write_text("B x\na café\n", encoding="cp1252")
    with pytest.raises(KaeError, match=r"utt2label:2: .*UTF-8"):
        read_data_dir(tmp_path)


def test_what_would_not_read_back_is_not_written(data, tmp_path):
    for wrong in (
        DataDir({"r": tmp_path / "line\nbreak.wav"}, []),
        DataDir({"r": tmp_path / "looks like a command |"}, []),
        DataDir({"two words": tmp_path}, []),
        DataDir(data.recordings, data.utterances * 2),
    ):
        with pytest.raises(KaeError):
            wrong.write(tmp_path / "other")


def test_ids_take_only_the_folders_that_they_need():
    paths = ["x/a/1.wav", "x/b/1.wav", "x/b/-my dog$.wav", "x/b/c.wav", "x/b/c.ogg", "x/b/犬.wav"]
    assert make_ids(paths) == ["a-1", "b-1", "my_dog_", "c", "c-2", "犬"]


@given(st.lists(st.text("aA2-./ ", min_size=1, max_size=5), max_size=12))
def test_ids_are_unique_and_safe(paths):
    ids = make_ids(paths)
    assert len({key.casefold() for key in ids}) == len(paths)
    assert all(re.fullmatch(r"\w[\w.+-]*", key) for key in ids)


def test_recordings_may_lie_in_an_archive(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wave = data.recordings["r"].read_bytes()
    (tmp_path / "wav.ark").write_bytes(b"q " + wave + b"r " + wave)
    (tmp_path / "wav.scp").write_text(f"r wav.ark:{len(wave) + 4}\n")
    (tmp_path / "segments").write_text("B r 0 1\na r 0.5 -1\n")
    read_data_dir(tmp_path).write(tmp_path / "copy")
    monkeypatch.chdir(tmp_path / "copy")
    assert read_data_dir(tmp_path / "copy", check_audio=True).utterances[1].end == 2
