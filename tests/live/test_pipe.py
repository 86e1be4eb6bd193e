"""KAE_TEST_HOURS=168 pipes a whole week."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE

import pytest

from kae import Detector

HOURS = float(os.environ.get("KAE_TEST_HOURS", 0.5))


@pytest.fixture
def listener(toy):
    options = ["--model", toy.folder, "--raw", "s16le,16000,1", "--format", "jsonl", "--clock", "--merge-gap", "0.5"]
    with subprocess.Popen([sys.executable, "-m", "kae", "detect", "-", *options], stdin=PIPE, stdout=PIPE) as process:
        yield process
        process.kill()


def as_bytes(samples):
    return (samples * 32768).astype("<i2").tobytes()


def test_a_start_is_printed_while_the_sound_goes_on(listener, toy):
    listener.stdin.write(as_bytes(toy.audio()[: 3 * toy.RATE]))
    listener.stdin.flush()
    with ThreadPoolExecutor() as pool:
        try:
            start = json.loads(pool.submit(listener.stdout.readline).result(timeout=60))
        finally:
            listener.stdin.close()
    end = json.loads(listener.stdout.readline())
    assert (start["state"], start["event_label"], start["offset"]) == ("start", "beep", None)
    assert (end["id"], end["state"], end["offset"], end["withdrawn"]) == (start["id"], "end", 3, False)


def test_memory_stays_flat_and_times_exact(listener, toy):
    period = 13.5  # a whole number of frames
    samples = toy.audio()[: round(period * toy.RATE)]
    once = Detector(toy.model).detect(samples, toy.RATE)
    rounds, peaks = round(HOURS * 3600 / period), []

    def feed():
        with listener.stdin:
            for block in [as_bytes(samples)] * rounds:
                listener.stdin.write(block)
                peaks.append(int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{listener.pid}/status").read_text())[1]))

    with ThreadPoolExecutor() as pool:
        feeding = pool.submit(feed)
        ends = (line for line in map(json.loads, listener.stdout) if line.get("withdrawn") is False)
        found = [(end["onset"], end["offset"], end["event_label"]) for end in ends]
        feeding.result()
    starts = [number * period for number in range(rounds)]
    assert sorted(found) == [(round(t + e.onset, 6), round(t + e.offset, 6), e.label) for t in starts for e in once]
    print(f"{len(found)} events; peak memory {peaks[rounds // 4]} kB after a quarter, and {peaks[-1]} kB at the end")
    assert peaks[-1] < 1.1 * peaks[rounds // 4]
