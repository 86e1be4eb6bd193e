"""Jobs as Slurm arrays, submitted through submitit.

submitit follows jobs with `sacct`, so without accounting it waits for ever on a cancelled one. Here a job is over
when its result is there or `squeue` no longer lists it.
"""

import getpass
import os
import shutil
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kae.errors import KaeError
from kae.files import digest, remove
from kae.jobs.job import Outcome, log_to, one_thread, run_job
from kae.messages import log

ATTEMPTS = 3
JOB_MINUTES = 240  # SBATCH_TIMELIMIT overrides it
MAX_ARRAY = 1000  # Slurm's default limit
MAX_QUEUE_SECONDS = 24 * 3600  # with none of our jobs running
QUEUE_WARNING_SECONDS = 600
MAX_SILENCE_SECONDS = 600  # with no answer from the controller
_RESULT_DELAY_SECONDS = 5  # a shared file system may show a result after its job has left the queue
_COMMAND_SECONDS = 120
# Reasons for waiting that time does not cure. InvalidAccount and InvalidQOS pass when the accounting catches up.
_HOPELESS = ("PartitionTimeLimit", "PartitionNodeLimit", "PartitionConfig", "BadConstraints")


@dataclass
class _Attempt:
    index: int
    job: Any
    last_seen: float


def run_on_slurm(
    function: Callable[[Any], Any], tasks: Sequence[Any], title: str, parallel: int, logs: Sequence[Path]
) -> Generator[tuple[int, Outcome]]:
    """Yield each task's index and outcome as it ends. Closing this cancels the jobs that are left."""
    if not tasks:
        return
    queue = _Queue(logs[0].absolute(), parallel)
    fresh = list(range(len(tasks)))
    again: list[int] = []
    active: list[_Attempt] = []
    attempts: Counter[int] = Counter()
    for path in logs:
        path.write_bytes(b"")
    try:
        while fresh or again or active:
            if not (again or active):
                again, fresh = fresh[:MAX_ARRAY], fresh[MAX_ARRAY:]
            calls = [(function, tasks[i], f"{title}, job {i + 1}", logs[i].absolute()) for i in again]
            active += [_Attempt(i, job, time.monotonic()) for i, job in zip(again, queue.submit(calls), strict=True)]
            attempts.update(again)
            again = []
            for attempt, outcome in queue.wait(active):
                active.remove(attempt)
                index = attempt.index
                if outcome is None:
                    _copy_slurm_messages(attempt.job, logs[index])
                    outcome = Outcome(None, [], _Lost(f"{title}: job {index + 1} was cancelled, killed or timed out"))
                # Bad input stays bad; anything else may be the node's fault.
                lasting = isinstance(outcome.error, KaeError) and not isinstance(outcome.error, _Lost)
                if outcome.error and not lasting and attempts[index] < ATTEMPTS:
                    log.warning("%s: job %d did not finish and starts again; see %s", title, index + 1, logs[index])
                    again.append(index)
                else:
                    yield index, outcome
    finally:
        queue.clear()


class _Lost(KaeError):
    """A job left the queue without a result."""


class _Queue:
    """The jobs of one call. Their name follows from their first log, so a rerun finds those of a killed run."""

    def __init__(self, first_log: Path, parallel: int) -> None:
        if not shutil.which("sbatch"):
            raise KaeError("--cmd slurm needs Slurm's commands, and sbatch is not on the PATH")
        if "%" in str(first_log):
            raise KaeError(f"{first_log.parent}: Slurm cannot log to a path with a % in it")
        try:
            from submitit import SlurmExecutor
        except ModuleNotFoundError as error:
            raise KaeError("--cmd slurm needs submitit, which comes with kae's `recipe` extra") from error

        name = "kae-" + digest(str(first_log))
        self._ours = [f"--name={name}", f"--user={getpass.getuser()}"]
        self._folder = first_log.with_name(f".{name}")
        self.clear()
        self._folder.mkdir(mode=0o700)  # submitit passes work and results as pickles, which nobody else may write
        self._executor = SlurmExecutor(self._folder)
        self._executor.update_parameters(
            job_name=name,
            time=JOB_MINUTES,
            array_parallelism=parallel,
            stderr_to_stdout=True,
            use_srun=False,
            wckey=None,
            setup=["export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1"],
            additional_parameters={"no-requeue": True},
        )
        self._began = self._answered = self._moved = time.monotonic()
        self._warned = False

    def submit(self, calls: list[tuple[Any, ...]]) -> list[Any]:
        from submitit.core.utils import FailedJobError

        try:
            return list(self._executor.map_array(_work_on_node, *zip(*calls, strict=True))) if calls else []
        except FailedJobError as error:
            raise KaeError(f"Slurm refused the jobs: {' '.join(str(error).split())}") from error

    def wait(self, active: list[_Attempt]) -> list[tuple[_Attempt, Outcome | None]]:
        """Pause, then give the attempts that are over; the outcome of a lost one is None."""
        time.sleep(min(10.0, 0.25 + (time.monotonic() - self._began) / 50))
        listed, now = self._list(), time.monotonic()
        present = {path.name for path in self._folder.iterdir()}  # a listing also refreshes an NFS cache
        over: list[tuple[_Attempt, Outcome | None]] = []
        for attempt in active:
            if attempt.job.paths.result_pickle.name in present:
                over.append((attempt, _read_outcome(attempt.job)))
            elif listed is None or attempt.job.job_id in listed:
                attempt.last_seen = now
            elif now - attempt.last_seen > _RESULT_DELAY_SECONDS:
                over.append((attempt, None))
        if over:
            self._moved = now
        return over

    def clear(self) -> None:
        _ask_slurm("scancel", *self._ours)
        remove(self._folder)

    def _list(self) -> set[str] | None:
        """The ids of our jobs in the queue; None if the controller does not answer."""
        # Without --all, a job in a hidden partition would seem to be lost.
        answer = _ask_slurm("squeue", "--all", "--noheader", "--array", "--format=%i %t %r", *self._ours)
        now = time.monotonic()
        if answer is None:
            if now - self._answered > MAX_SILENCE_SECONDS:
                raise KaeError(f"Slurm has not answered for {MAX_SILENCE_SECONDS} s; run again to resume")
            return None
        self._answered = now
        rows = [line.split(maxsplit=2) for line in answer.splitlines()]
        for _, state, reason in rows:
            if state == "R":
                self._moved = now
            elif state == "PD" and (reason.startswith(_HOPELESS) or "PerJob" in reason):
                raise KaeError(f"Slurm will never start the jobs ({reason}); set SBATCH_TIMELIMIT or SBATCH_PARTITION")
        if rows and now - self._moved > MAX_QUEUE_SECONDS:
            raise KaeError(f"Slurm has run none of the jobs for {MAX_QUEUE_SECONDS} s ({rows[0][2]})")
        if rows and now - self._moved > QUEUE_WARNING_SECONDS and not self._warned:
            log.warning("Slurm has run none of the jobs for %d s (%s); waiting", QUEUE_WARNING_SECONDS, rows[0][2])
            self._warned = True
        return {row[0] for row in rows}


def _work_on_node(function: Callable[[Any], Any], task: Any, title: str, log_path: Path) -> Outcome:
    # submitit would ignore a cancellation, and answer the warning of a time limit with a retry of its own.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGUSR2, signal.SIG_IGN)
    log_to(log_path, "a")
    with one_thread:
        return run_job(function, task, title, logged=True)


def _read_outcome(job: Any) -> Outcome | None:
    from submitit.core.utils import pickle_load

    status, outcome = pickle_load(job.paths.result_pickle)
    return outcome if status == "success" else None


def _copy_slurm_messages(job: Any, log_path: Path) -> None:
    with log_path.open("ab") as file:
        file.write(job.paths.stdout.read_bytes() if job.paths.stdout.exists() else b"")
        file.write(f"# Slurm job {job.job_id} ended without a result\n".encode())


def _ask_slurm(*words: str) -> str | None:
    # The user's own filters, such as SQUEUE_PARTITION, would hide our jobs.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        return subprocess.run(
            words, env=environment, capture_output=True, text=True, check=True, timeout=_COMMAND_SECONDS
        ).stdout
    except subprocess.SubprocessError:
        return None
