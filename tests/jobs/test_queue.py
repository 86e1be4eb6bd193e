"""States of a cluster that the one-node Slurm cannot show, played by scripts under the names of Slurm's commands."""

import os

import pytest

from kae.errors import KaeError
from kae.jobs import Runner

# The job lies in a hidden partition. It waits for two looks at the queue, then runs with none of our environment.
SCRIPTS = {
    "sbatch": 'cp "$1" "$CLUSTER/job"; echo Submitted batch job 7',
    "scancel": "",
    "srun": "",
    "squeue": """
        [[ " $* " == *" --all "* && -z $SQUEUE_PARTITION ]] || exit 0
        echo >>"$CLUSTER/looks"
        case $(($(wc -l <"$CLUSTER/looks"))) in
            1 | 2) echo 7 PD InvalidAccount ;;
            3) env -i PATH="$PATH" SLURM_JOB_ID=7 bash "$CLUSTER/job" >&2 ;;
        esac
    """,
}


@pytest.fixture
def runner(tmp_path, monkeypatch):
    for name, text in SCRIPTS.items():
        (tmp_path / name).write_text(f"#!/usr/bin/env bash\n{text}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("CLUSTER", str(tmp_path))
    monkeypatch.setenv("SQUEUE_PARTITION", "another")
    monkeypatch.setattr("kae.jobs.slurm._RESULT_DELAY_SECONDS", 0)
    return Runner("slurm", 1, tmp_path / "log")


def test_a_hidden_job_is_awaited_while_its_account_is_unknown(runner, monkeypatch, caplog):
    monkeypatch.setattr("kae.jobs.slurm.QUEUE_WARNING_SECONDS", 0)
    assert runner.map(abs, [-2], "work") == [2]
    assert caplog.messages == ["Slurm has run none of the jobs for 0 s (InvalidAccount); waiting"]


def test_an_account_that_stays_unknown_is_named_in_the_end(runner, monkeypatch):
    monkeypatch.setattr("kae.jobs.slurm.MAX_QUEUE_SECONDS", 0)
    with pytest.raises(KaeError, match=r"has run none of the jobs.*InvalidAccount"):
        runner.map(abs, [-2], "work")


def test_a_node_has_telemetry_off_though_it_inherits_no_environment(runner):
    assert runner.map(os.getenv, ["ORT_DISABLE_TELEMETRY"], "work") == ["1"]
