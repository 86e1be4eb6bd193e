"""Nothing leaves the machine, and no library keeps a record of its own in the user's folders."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from kae.audio import write_audio

OFFLINE = ["unshare", "--map-root-user", "--net"]
CALLS = [
    "detect toy.wav clips --nj 2 -o events.tsv",
    "contexts toy.wav",
    "report toy.wav -o page.html",
    "segment toy.wav",
    "train clips -o detector --nj 2 --steps 5 --hold-out 0 --settings quick.toml",
    "train clips -o classifier --classifier net-svm",
    "classify --model classifier toy.wav",
]
SCRIPT = """
import json, shutil, sys
from kae.cli import main

for call in json.loads(sys.argv[1]):
    assert main(call.split()) == 0, call
shutil.copyfile("/proc/net/snmp", "counters")
"""


def test_a_program_that_loaded_onnxruntime_first_has_its_events_turned_off():
    script = "import onnxruntime; onnxruntime.disable_telemetry_events = exit; import kae; kae.Detector(); exit(1)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_runs_leave_the_home_folder_empty_and_try_no_connection(toy, tmp_path):
    if not shutil.which("unshare") or subprocess.run([*OFFLINE, "true"]).returncode:
        pytest.skip("needs a network namespace of its own")
    shutil.copy(toy.wav, tmp_path)
    for seed in range(3):
        for event in toy.EVENTS[:2]:
            samples = toy.audio(seed)[round(event.onset * toy.RATE) : round(event.offset * toy.RATE)]
            write_audio(tmp_path / "clips" / event.label / f"{seed}.wav", samples, toy.RATE)
    (tmp_path / "quick.toml").write_text("[mlp]\nvariants = 1\nframes = 1000\n")
    folders = {"HOME": tmp_path / "home", "TMPDIR": tmp_path / "temporary"}
    for folder in folders.values():
        folder.mkdir()

    # None of our variables is passed on, since CI or ORT_DISABLE_TELEMETRY would silence a library in kae's place.
    command = [*OFFLINE, sys.executable, "-c", SCRIPT, json.dumps(CALLS)]
    subprocess.run(command, cwd=tmp_path, env={"PATH": os.environ["PATH"], **folders}, check=True)

    assert [path for folder in folders.values() for path in folder.rglob("*")] == []
    # The kernel counts every packet and connection for which the namespace had no route.
    names, counts = (line.split() for line in (tmp_path / "counters").read_text().splitlines()[:2])
    assert counts[names.index("OutNoRoutes")] == "0"
