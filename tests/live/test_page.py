"""Runs the commands of docs/live.md as they stand, with a file for the microphone and the camera."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pytest

from kae import Detector
from kae.audio import read_audio, write_audio

RATE = 16000


@pytest.fixture(scope="module")
def examples(root):
    page = (root / "docs/live.md").read_text()
    return {kind: re.findall(f"```{kind}\n(.*?)```", page, re.DOTALL) for kind in ("sh", "json", "python")}


@pytest.fixture(scope="module")
def siren(shared):
    clip = read_audio(shared / "corpus/effects/clips/train/siren/esc50-1-31482-A-42.ogg", RATE)
    samples = np.random.default_rng(0).normal(0, 0.002, 20 * RATE).astype(np.float32)
    samples[5 * RATE :][: 2 * len(clip)] += np.tile(clip, 2) / 2
    return samples


@pytest.fixture
def shell(siren, tmp_path):
    write_audio(tmp_path / "street.wav", siren, RATE)
    (tmp_path / "arecord").write_text("#!/bin/sh\ntail -c +45 street.wav\n")
    (tmp_path / "arecord").chmod(0o755)
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])

    def run(script, **variables):
        environment = os.environ | variables | {"PATH": path}
        subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=tmp_path, env=environment, check=True, timeout=60)

    return run


@pytest.fixture
def broker(tmp_path):
    program = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not (program and shutil.which("mosquitto_sub") and shutil.which("ffmpeg")):
        pytest.skip("needs mosquitto, its clients and ffmpeg, which Debian has as packages")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "broker.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    with subprocess.Popen([program, "-c", tmp_path / "broker.conf"], stderr=PIPE, text=True) as process:
        try:
            assert any("running" in line for line in process.stderr)
            yield f"mqtt://127.0.0.1:{port}"
        finally:
            process.terminate()


def the_siren(lines):
    """The start and the end of the longest."""
    ends = [line for line in lines if line["state"] == "end" and line["event_label"] == "siren"]
    longest = max(ends, key=lambda end: end["offset"] - end["onset"])
    start, end = (line for line in lines if line["id"] == longest["id"])
    assert (start["state"], end["withdrawn"]) == ("start", False)
    assert 4 < end["onset"] < end["offset"] - 3 < 13
    return start, end


def test_the_microphone(examples, shell, tmp_path):
    before = datetime.now(UTC)
    shell(examples["sh"][0])
    start, end = the_siren(list(map(json.loads, (tmp_path / "sounds.jsonl").read_text().splitlines())))
    assert [list(start), list(end)] == [list(json.loads(line)) for line in examples["json"][0].splitlines()]
    began = datetime.fromisoformat(end["onset_datetime"]) - timedelta(seconds=end["onset"])
    assert before <= began <= datetime.now(UTC)


def test_the_camera_alerts_a_broker(examples, shell, broker):
    shell("ffmpeg -v error -f lavfi -i color=s=16x16:r=1:d=20 -i street.wav -c:a aac camera.ts")
    # The broker keeps the messages of a lasting session until its client comes back.
    subscribe = ["mosquitto_sub", "-L", f"{broker}/home/sounds", "-q", "1", "-c", "-i", "listener"]
    subprocess.run([*subscribe, "-E"], check=True, timeout=60)
    shell(examples["sh"][1], CAMERA="camera.ts", BROKER=broker)
    received = subprocess.run([*subscribe, "-C", "2", "-W", "30"], check=True, stdout=PIPE, text=True).stdout
    the_siren(list(map(json.loads, received.splitlines())))


def test_the_shipped_model_announces_soon_and_ends_as_a_file_does(siren):
    detector = Detector()
    stream = detector.stream(RATE, notices=True)
    timed = [((n + 1) / 4, notice) for n, block in enumerate(np.split(siren, 80)) for notice in stream.push(block)]
    ends = [n for n in (*(notice for _, notice in timed), *stream.finish()) if n.state == "end" and not n.withdrawn]
    spans = [sorted((e.onset, e.offset, e.label) for e in events) for events in (ends, detector.detect(siren, RATE))]
    assert spans[0] == spans[1]
    heard, start = next((heard, notice) for heard, notice in timed if notice.label == "siren")
    assert heard - start.onset <= 1.5


def test_the_python_example(examples, siren, capsys):
    exec(examples["python"][0], {"microphone": np.array_split(siren, 40)})
    assert {"start siren", "end siren"} == set(re.findall(r"^\d+ (\w+ \w+)", capsys.readouterr().out, re.MULTILINE))
