"""`kae detect` on the forms that a recording comes in."""

import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from kae.audio import read_audio


@pytest.fixture
def clean(toy):
    return toy.wav


@pytest.fixture
def detect(kae, toy):
    def run(path, *words):
        status, output, messages = kae("detect", "--model", toy.folder, "--format", "json", path, *words)
        assert status == 0, messages
        return [(e["event_label"], e["onset"], e["offset"]) for e in json.loads(output)["events"]], messages

    return run


def near(events, shift=0.0):
    return [
        (e.label, pytest.approx(e.onset + shift, abs=0.15), pytest.approx(e.offset + shift, abs=0.15)) for e in events
    ]


@pytest.mark.parametrize(
    "options",
    [
        "-c:a pcm_s24le -ar 192000 -rf64 always",
        "-c:a pcm_s32le -ar 22050 -ac 8",
        "-c:a pcm_f64le -ar 44100 -af pan=stereo|c0=c0|c1=-1*c0",
        "-ar 48000 -af pan=stereo|c1=c0",
        "-c:a pcm_mulaw",
        "-af dcshift=0.3",
        "-f flac",
    ],
)
def test_encodings_give_the_clean_files_events(encode, detect, toy, options):
    assert detect(encode("a.wav", f"IN {options}")) == (near(toy.EVENTS), "")


def test_late_audio_in_a_video_keeps_the_videos_times_and_clips(encode, detect, toy, tmp_path):
    path = encode("a.mkv", "PICTURE -itsoffset 3 IN -c:a flac -ar 48000")
    events, messages = detect(path, "--clips", tmp_path / "clips")
    assert events[-4:] == near(toy.EVENTS, 3)
    assert messages.count("3.00 s of audio are missing") == 1
    _, onset, offset = events[-2]
    clip = read_audio(max((tmp_path / "clips/beep").iterdir()), None)
    np.testing.assert_array_equal(clip, read_audio(path, None)[round(onset * 48000) : round(offset * 48000)])


def test_bad_samples_and_truncation_leave_the_other_events(detect, toy, tmp_path):
    samples, path = toy.audio(), tmp_path / "a.wav"
    samples[[16000, 40000, 90000]] = np.nan, np.inf, -1e30
    soundfile.write(path, samples, toy.RATE, "FLOAT")
    path.write_bytes(path.read_bytes()[: 9 * 4 * toy.RATE])
    events, messages = detect(path)
    assert events == near(toy.EVENTS[:3])
    assert "NaN" in messages and "truncated" in messages


@pytest.mark.parametrize("command", ["detect", "segment"])
@pytest.mark.parametrize(("frames", "rate"), [(1, 16000), (1, 48000), (100, 44100), (16001, 16000)])
def test_tiny_files_have_times_inside_them(kae, tmp_path, command, frames, rate):
    soundfile.write(tmp_path / "a.wav", np.full((frames, 2), 0.5), rate)
    status, output, _ = kae(command, tmp_path / "a.wav", "--format", "json", *["--backgrounds"] * (command == "detect"))
    assert status == 0
    assert all(0 <= e["onset"] <= e["offset"] <= frames / rate + 1e-4 for e in json.loads(output)["events"])


def test_a_live_pipe_prints_early_and_equals_the_file(encode, kae, toy):
    path = encode("a.wav", "IN -ar 44100 -af pan=stereo|c0=c0|c1=-1*c0")
    wav = path.read_bytes()
    command = [sys.executable, "-m", "kae", "detect", "--model", toy.folder, "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(wav[: len(wav) * 3 // 4])
        process.stdin.flush()
        early = process.stdout.readline() + process.stdout.readline()
        assert b"beep" in early
        process.stdin.write(wav[len(wav) * 3 // 4 :])
        process.stdin.close()
        table = early + process.stdout.read()
    assert table.decode() == kae("detect", "--model", toy.folder, path)[1].replace(str(path), "-")
