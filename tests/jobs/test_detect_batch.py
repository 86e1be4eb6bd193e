"""`kae detect` over an archive, whatever happens to the run."""

import multiprocessing
import random
import shutil
import subprocess
import sys
import time

import pytest

from kae.audio import write_audio
from kae.cli import main

FILES = 24
KILLS = 20


@pytest.fixture(scope="module")
def archive(toy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("an archive")
    samples = toy.audio()
    for number in range(FILES):
        write_audio(folder / f"{number % 2}" / f"{number // 2}.wav", samples[number * 3999 :][: 3 * toy.RATE], toy.RATE)
    return folder


@pytest.fixture
def words(toy, archive):
    return ["detect", "--model", str(toy.folder), str(archive), "--nj", "2"]


@pytest.mark.slow
def test_kills_at_random_points_lose_nothing(kae, words, tmp_path):
    output = tmp_path / "events.json"
    words += ["-o", str(output)]

    def run_for(seconds):
        process = multiprocessing.get_context("fork").Process(target=main, args=(words,))
        process.start()
        process.join(seconds)
        process.kill()
        process.join()

    assert kae(*words)[0] == 0
    expected, began = output.read_text(), time.monotonic()
    run_for(None)
    whole, rng, resumed = time.monotonic() - began, random.Random(0), 0
    for _ in range(KILLS):
        output.unlink()
        run_for(rng.uniform(0, whole))
        assert not output.exists() or output.read_text() == expected
        status, _, messages = kae(*words)
        assert (status, output.read_text(), list(tmp_path.iterdir())) == (0, expected, [output])
        resumed += "Resuming" in messages
    assert resumed


def test_a_rerun_after_the_disk_was_full(kae, words, tmp_path):
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*mount, 'mount -t tmpfs none "$0"', tmp_path]).returncode:
        pytest.skip("needs a mount namespace of its own for a tiny disk")
    script = """
        mount -t tmpfs -o size=8k none "$0"
        "$@" -o "$0/events.tsv"; echo "status $?"; ls "$0"
        mount -o remount,size=1m "$0"
        "$@" -o "$0/events.tsv" && cat "$0/events.tsv"
    """
    done = subprocess.run(
        [*mount, script, tmp_path, sys.executable, "-m", "kae", *words], capture_output=True, text=True
    )
    assert done.stdout == "status 1\n" + kae(*words)[1]
    full, resuming = done.stderr.splitlines()
    assert full == f"kae: error: {tmp_path}/events.tsv: No space left on device"
    assert resuming.startswith("Resuming")


@pytest.mark.parametrize("command", ["detect", "segment"])
def test_one_core_many_cores_and_slurm_agree(kae, archive, cmd, tmp_path, command):
    files = sorted(archive.glob("*/*.wav"))[::6]
    options = ["--backgrounds"] * (command == "detect")
    assert kae(command, *files, *options, "--nj", 3, "--cmd", cmd, "-o", tmp_path / "out.json")[0] == 0
    assert (tmp_path / "out.json").read_text() == kae(command, *files, *options, "--nj", 1, "--format", "json")[1]
