"""However a run is disturbed, the next one gives the undisturbed result. KAE_KILLS sets the kills per stage."""

import os
import random
import resource
import signal
import subprocess
import time
from contextlib import suppress

import pytest

pytestmark = pytest.mark.slow

STAGES = range(7)
RESULTS = ("gmm/model/model.json", "gmm/decode/events.tsv", "gmm/score/score.txt", "gmm/contexts/score.txt")


def results(work):
    assert not [
        path for path in work.rglob(".*") if path.name.startswith((".draft", ".lock")) or ".partial" in path.name
    ]
    return {name: (work / name).read_text().replace(str(work), "") for name in RESULTS}


@pytest.fixture(scope="module")
def undisturbed(checkout):
    """The results, and each stage's seconds."""
    work, seconds = checkout.shrink().root / "calm", []
    for stage in STAGES:
        start = time.monotonic()
        checkout.run("--work", work, "--stage", stage, "--stop-stage", stage)
        seconds.append(time.monotonic() - start)
    return results(work), seconds


def test_kills_and_failed_writes_in_every_stage(checkout, undisturbed):
    (expected, seconds), work, rng = undisturbed, checkout.root / "rough", random.Random(0)
    for stage in STAGES:
        words = ("--work", work, "--stage", stage, "--stop-stage", stage)
        checkout.run(*words, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)))
        for _ in range(int(os.environ.get("KAE_KILLS", "1"))):
            process = checkout.start(*words)
            with suppress(subprocess.TimeoutExpired):
                process.wait(seconds[stage] * rng.uniform(0.3, 1))
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.communicate()
            if process.returncode == 0:  # too late; make the stage due again
                next(work.glob(f"**/.stages/{stage}.json")).unlink()
        checkout.run(*words)
    assert results(work) == expected


def test_two_runs_at_once_with_other_job_counts(checkout, undisturbed):
    work = checkout.root / "crowded"
    processes = [checkout.start("--work", work, "--nj", jobs) for jobs in (1, 3)]
    messages = "".join(process.communicate()[1] for process in processes)
    assert [process.returncode for process in processes] == [0, 0], messages
    assert "Waiting for another run" in messages
    assert results(work) == undisturbed[0]


def test_slurm_gives_the_local_results(slurm, checkout, undisturbed):
    checkout.run("--work", checkout.root / "cluster", "--cmd", "slurm", "--nj", 2)
    assert results(checkout.root / "cluster") == undisturbed[0]
