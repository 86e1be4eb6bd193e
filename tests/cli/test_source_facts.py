"""Outputs say what their recording and their model say."""

import json
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from kae import Detector, load_model, save_model, write_labels
from kae.audio import write_audio
from kae.report import Findings, write_timeline


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ffmpeg(*words):
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *map(str, words)], check=True)


def first_marker(edl):
    return re.search(r"\d\d:\d\d:\d\d[:;]\d\d", edl)[0]


@pytest.mark.parametrize(
    ("name", "words", "marker"),
    [
        ("take.wav", f"-write_bext 1 -metadata time_reference={int(36000.5 * 16000)}", "10:00:02:12"),
        ("take.mov", "-f lavfi -i color=s=32x32:r=30000/1001:d=14 -c:a pcm_s16le -timecode 01:00:00;00", "01:00:01;29"),
    ],
)
def test_markers_count_from_the_recordings_own_clock(kae, toy, name, words, marker):
    ffmpeg("-i", toy.wav, *words.split(), name)
    found = Detector(toy.folder).detect(name)
    by_command = kae("detect", "--model", toy.folder, name, "--format", "edl")[1]
    for events in (found, {name: found}, {name: list(found)}):
        write_labels("out.edl", events)
        assert Path("out.edl").read_text() == by_command
    write_labels("out.edl", {name: toy.EVENTS})  # the first begins at 2 s
    assert first_marker(Path("out.edl").read_text()) == marker


def test_a_resumed_batch_keeps_the_channel(kae, toy):
    write_audio(Path("two.wav"), np.column_stack([0 * toy.audio(), toy.audio()]), toy.RATE)
    words = ["detect", "--model", toy.folder, "two.wav", "late.wav", "--channel", 1, "--format", "raven", "-o", "out"]
    assert kae(*words)[0] == 1
    shutil.copy("two.wav", "late.wav")
    assert "Resuming" in kae(*words)[2]
    rows = Path("out/two.Table.1.selections.txt").read_text().splitlines()[1:]
    assert {row.split("\t")[2] for row in rows} == {"2"}


@pytest.mark.parametrize(("rate", "top"), [(8000, 3.0), (192000, 51.5)])
def test_a_spectrogram_shows_the_band_of_the_model(rate, top):
    write_audio(Path("a.wav"), np.random.default_rng(0).normal(0, 0.1, rate), rate)
    write_timeline(Path("a.html"), "a.wav", Findings([]), rate=rate)
    marks = [float(mark) for mark in re.findall(r"<span>([\d.]+) kHz", Path("a.html").read_text())]
    assert marks[0] == pytest.approx(top, abs=0.1)  # seven eighths of the way up the mel scale


def test_a_report_takes_contexts_from_an_engine_that_needs_the_audio(kae, root, toy):
    model = load_model(root / "tests/contexts/stored")
    contexts = replace(model.contexts, header=model.contexts.header | {"default": "gmm"})
    save_model(replace(model, contexts=contexts), "model")
    assert '"engine": "gmm"' in kae("contexts", "--model", "model", toy.wav, "--format", "json")[1]
    assert kae("report", "--model", "model", toy.wav, "-o", "page.html")[0] == 0


def says_non_commercial(kae, *model):
    in_text = "non-commercial" in kae("info", *model)[1]
    assert json.loads(kae("info", *model, "--json")[1])["non_commercial"] == in_text
    return in_text


@pytest.mark.parametrize(("name", "expected"), [("mlp-pretrained", True), ("net-svm", True), ("net-added", False)])
def test_released_models_say_whether_they_carry_the_caveat(kae, root, name, expected):
    assert says_non_commercial(kae, "--model", root / "tests/model/format1" / name) == expected


def test_the_caveat_passes_from_the_shipped_model(kae):
    assert says_non_commercial(kae)
    assert "non-commercial" in kae("remove", "siren", "-o", "fewer")[2]
    assert json.loads(Path("fewer/model.json").read_text())["non_commercial"] is True


@pytest.mark.parametrize(("words", "expected"), [(["net-svm"], True), (["--from-scratch"], False)])
def test_a_classifier_from_scratch_is_free_of_the_caveat(kae, words, expected):
    for label, step in (("low", 0.1), ("high", 0.9)):  # one clip each, for which the usual choice is net-svm
        write_audio(Path(f"clips/{label}/1.wav"), 0.3 * np.sin(step * np.arange(8000)), 16000)
    status, _, messages = kae("train", "clips", "-o", "model", "--classifier", *words)
    assert (status, "non-commercial" in messages) == (0, expected)
    assert says_non_commercial(kae, "--model", "model") == expected
    assert kae("train", "clips", "-o", "model", "--classifier", "net-svm", "--from-scratch")[0] == 2
