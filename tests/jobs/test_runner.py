import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

from kae.errors import KaeError, UsageError
from kae.jobs import Runner, balance
from kae.jobs.job import one_thread
from kae.messages import log

# The jobs are nested functions, which reach a Slurm node by value; this module cannot be imported there.


@given(st.lists(st.integers(0, 100), max_size=30), st.integers(1, 8))
def test_shards_are_balanced_and_lose_nothing(weights, count):
    shards = balance(range(len(weights)), weights, count)
    assert sorted(index for shard in shards for index in shard) == list(range(len(weights)))
    assert len(shards) == min(count, len(weights))
    assert all(shard and shard == sorted(shard) for shard in shards)
    loads = [sum(weights[index] for index in shard) for shard in shards] or [0]
    assert max(loads) - min(loads) <= max(weights, default=0)


def test_results_in_order_with_warnings_and_a_log_per_job(cmd, tmp_path, caplog):
    def square(number):
        print("working on", number)
        if number == 2:
            log.warning("two is odd")
        time.sleep(0.1 if number == 1 else 0)
        return number**2

    logs = tmp_path / "the 'logs' $x"
    assert Runner(cmd, 2, logs, forks=True).map(square, [1, 2, 3], "some squares") == [1, 4, 9]
    assert Runner(cmd, 2, logs, forks=True).map(square, [], "nothing") == []
    assert caplog.messages == ["two is odd"]
    assert sorted(path.name for path in logs.iterdir()) == [f"some_squares.{n}.log" for n in (1, 2, 3)]
    assert all(part in (logs / "some_squares.2.log").read_text() for part in ("working on 2", "two is odd", "finished"))


def test_the_pool_is_bounded():
    assert len(set(Runner("local", 2, forks=True).map(lambda _: os.getpid(), range(20), "pids")) - {os.getpid()}) == 2


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_job_multiplies_matrices_on_one_thread(jobs):
    def blas_threads(size):
        np.eye(size) @ np.eye(size)
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2):
        assert Runner("local", jobs, forks=True).map(blas_threads, [2, 3], "threads") == [{1}, {1}]
        assert Runner("local", jobs).map(blas_threads, [2, 3], "threads") == [{1}, {1}]


def test_the_first_error_stops_the_others_and_names_its_log(cmd, tmp_path, caplog, wait_until):
    def work(number):
        if number == 2:
            raise KaeError("a.wav: is empty")
        time.sleep(600)

    with pytest.raises(KaeError, match=r"^a\.wav: is empty$"):
        Runner(cmd, 2, tmp_path, forks=True).map(work, [1, 2, 3], "work")
    assert caplog.messages == [f"work: job 2 failed; its log is {tmp_path / 'work.2.log'}"]
    assert "Traceback" in (tmp_path / "work.2.log").read_text()
    if cmd == "slurm":
        wait_until(lambda: not subprocess.check_output(["squeue", "--noheader"]))


def test_a_killed_worker_is_an_error():
    with pytest.raises(KaeError, match=r"job \d: its process was ended by SIGKILL"):
        Runner("local", 2, forks=True).map(lambda _: os.kill(os.getpid(), signal.SIGKILL), [1, 2], "work")


def test_wrong_calls():
    with pytest.raises(UsageError, match="nearest is 'slurm'"):
        Runner("slrum")
    with pytest.raises(UsageError, match="--nj"):
        Runner("local", 0)


def test_slurm_retries_only_the_jobs_that_were_cancelled_or_failed(slurm, tmp_path, wait_until):
    def work(name):
        record = tmp_path / name
        first = not record.exists()
        with record.open("a") as file:
            print(*(os.environ.get(f"SLURM_ARRAY_{part}_ID") for part in ("JOB", "TASK")), sep="_", file=file)
        if first and name == "failed":
            raise OSError("the node's disk is gone")
        if first and name == "cancelled":
            time.sleep(600)
        return name

    names = ["fine", "cancelled", "failed"]
    with ThreadPoolExecutor() as thread:
        results = thread.submit(Runner("slurm", 2, tmp_path / "log").map, work, names, "work")
        wait_until(lambda: (tmp_path / "cancelled").exists() and (tmp_path / "cancelled").read_text())
        subprocess.run(["scancel", (tmp_path / "cancelled").read_text().strip()], check=True)
        assert results.result() == names
    assert [len((tmp_path / name).read_text().split()) for name in names] == [1, 2, 2]
    assert "CANCELLED" in (tmp_path / "log/work.2.log").read_text()


def test_slurm_gives_up_on_a_job_that_always_dies(slurm, tmp_path, monkeypatch):
    monkeypatch.setattr("kae.jobs.slurm._RESULT_DELAY_SECONDS", 0)
    with pytest.raises(KaeError, match="job 1 was cancelled, killed or timed out"):
        Runner("slurm", 1, tmp_path).map(os._exit, [9], "work")
    assert (tmp_path / "work.1.log").read_text().count("started") == 3


@pytest.mark.parametrize(("partition", "message"), [("brief", "never start"), ("absent", "refused.*partition")])
def test_slurm_does_not_wait_for_what_cannot_start(slurm, tmp_path, monkeypatch, partition, message):
    monkeypatch.setenv("SBATCH_PARTITION", partition)
    with pytest.raises(KaeError, match=message):
        Runner("slurm", 1, tmp_path).map(abs, [1, 2], "work")


def test_slurm_does_not_wait_for_ever_in_the_queue(slurm, tmp_path, monkeypatch):
    monkeypatch.setattr("kae.jobs.slurm.MAX_QUEUE_SECONDS", 1)
    subprocess.run(["scontrol", "update", "PartitionName=main", "State=DOWN"], check=True)
    try:
        with pytest.raises(KaeError, match="has run none of the jobs"):
            Runner("slurm", 1, tmp_path).map(abs, [1, 2], "work")
    finally:
        subprocess.run(["scontrol", "update", "PartitionName=main", "State=UP"], check=True)


def test_the_limit_of_threads_holds_until_its_last_user_leaves():
    def limits():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2):
        first, second = ExitStack(), ExitStack()
        first.enter_context(one_thread)
        second.enter_context(one_thread)
        first.close()
        assert limits() == {1}
        second.close()
        assert limits() == {2}
