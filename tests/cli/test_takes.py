"""Several channels and tracks, each heard apart."""

import csv
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from kae import Detector, KaeError, describe_recording, detect_files, write_labels
from kae.audio import write_audio
from kae.jobs import Runner


@pytest.fixture(autouse=True)
def stereo(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_audio(Path("two.wav"), np.column_stack([toy.audio(), toy.audio(1)[::-1]]), toy.RATE)


@pytest.fixture
def film(toy):
    if not shutil.which("ffmpeg"):
        pytest.skip("needs the ffmpeg program")
    options = "-i two.wav -map 1 -map 0 -c:a flac -metadata:s:a:1 language=deu film.mkv"
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-i", toy.wav, *options.split()], check=True)
    return "film.mkv"


@pytest.fixture
def detect(kae, toy):
    return lambda *words: kae("detect", "--model", toy.folder, "--nj", "1", *words)


def rows(table):
    return list(csv.DictReader(table.splitlines(), delimiter="\t"))


@pytest.mark.parametrize(("choice", "channels"), [("all", "01"), ("1,0,1", "10")])
def test_each_channel_gives_what_it_gives_alone(detect, choice, channels):
    alone = [row | {"channel": each} for each in channels for row in rows(detect("two.wav", "--channel", each)[1])]
    assert len(alone) == 8
    assert rows(detect("two.wav", "--channel", choice)[1]) == alone


def test_tracks_and_channels_from_the_command_and_from_python(detect, toy, film):
    detector = Detector(toy.model)
    takes = detect_files(film, detector, track="all", channel="all", runner=Runner(jobs=2))
    assert [(take.timeline.track, take.timeline.channel) for take in takes] == [(0, 0), (0, 1), (1, 0)]
    assert takes == [detector.detect(film, track=t.timeline.track, channel=t.timeline.channel) for t in takes]
    write_labels("python.tsv", takes)
    assert Path("python.tsv").read_text() == detect(film, "--track", "all", "--channel", "all")[1]


def test_a_format_for_one_recording_gets_a_file_for_each(detect):
    assert detect("two.wav", "--channel", "all", "--format", "audacity")[0] == 2
    assert detect("two.wav", "--channel", "all", "--format", "audacity", "-o", "labels")[0] == 0
    assert Path("labels/two.channel1.txt").read_text() == detect("two.wav", "--channel", 1, "--format", "audacity")[1]


@pytest.mark.parametrize("format", ["tsv", "excel-semicolon", "json", "jsonl"])
def test_a_file_that_fails_keeps_its_rows_with_their_channels_and_dates(detect, format):
    name = shutil.copy("two.wav", "20240501_213005.wav")
    call = name, "two.wav", "--channel", "0,1", "--clock", "--format", format, "-o", "found"
    assert detect(*call)[0] == 0
    before = Path("found").read_text()
    Path(name).write_text("damaged")
    assert (detect(*call)[0], Path("found").read_text()) == (1, before)


def test_a_missing_channel_fails_only_its_file(detect, toy):
    status, out, messages = detect(toy.wav, "two.wav", "--channel", "0,1")
    assert (status, {row["filename"] for row in rows(out)}) == (1, {"two.wav"})
    assert "toy.wav: has no channel 1" in messages
    detector, paths = Detector(toy.model), [toy.wav, "two.wav"]
    assert len(detect_files(paths, detector, channel=[0, 1], skip_bad=True, runner=Runner(jobs=1))) == 2
    with pytest.raises(KaeError, match="has no channel 1"):
        detect_files(paths, detector, channel=[0, 1], runner=Runner(jobs=1))


@pytest.mark.parametrize("choice", [[], [0, -1], "0,1", "both", 1.5])
def test_a_bad_choice_is_refused(toy, choice):
    with pytest.raises(KaeError, match="numbers from 0"):
        detect_files("two.wav", Detector(toy.model), channel=choice)


def test_info_lists_the_tracks(kae, film):
    facts = describe_recording(film)
    tracks = [(track["channels"], track["language"], track["heard"]) for track in facts["tracks"]]
    assert (facts["duration"], tracks) == (14, [(2, None, True), (1, "deu", False)])
    assert json.loads(kae("info", film, "--json")[1]) == facts
    status, out, messages = kae("info", "gone.wav", film)
    assert (status, out.splitlines()[-1]) == (1, "track 1         flac, 16000 Hz, 1 channel, mono, deu")
    assert "gone.wav: No such file" in messages
