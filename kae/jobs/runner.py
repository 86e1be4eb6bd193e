"""The one way to run parallel jobs, wherever they go."""

import heapq
import os
import re
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from kae.errors import KaeError, UsageError, check_known
from kae.jobs.job import Crash, Outcome, log_to, one_thread, run_job
from kae.jobs.machine import available_cores
from kae.jobs.scratch import once
from kae.messages import log
from kae.progress import progress

COMMANDS = ("local", "slurm")
Finished = Generator[tuple[int, Outcome]]


def balance[T](items: Sequence[T], weights: Sequence[float], shards: int) -> list[list[T]]:
    """Deal the items into at most `shards` lists of nearly equal weight. None is empty, and each keeps their order."""
    loads = [(0.0, 0, shard) for shard in range(min(shards, len(items)))]
    dealt: list[list[int]] = [[] for _ in loads]
    for index in sorted(range(len(items)), key=lambda index: -weights[index]):
        load, count, shard = loads[0]
        dealt[shard].append(index)
        heapq.heapreplace(loads, (load + weights[index], count + 1, shard))
    return [[items[index] for index in sorted(indices)] for indices in dealt]


@dataclass(frozen=True)
class Runner:
    """Runs at most `jobs` tasks at a time. Slurm needs `log_dir`, on a file system that the nodes share.

    Local tasks run on threads. Only a program that has no other threads may ask for `forks`, which are faster, have a
    log each, and survive a task's crash.
    """

    cmd: str = "local"
    jobs: int = field(default_factory=available_cores)
    log_dir: Path | None = None
    forks: bool = False

    def __post_init__(self) -> None:
        check_known("", "--cmd", [self.cmd], COMMANDS, UsageError)
        if self.jobs < 1:
            raise UsageError(f"--nj must be at least 1, not {self.jobs}")

    def map[T, R](self, function: Callable[[T], R], tasks: Iterable[T], title: str) -> list[R]:
        """Give `function(task)` for each task, in order. The first error is raised here, and no further job begins."""
        tasks = list(tasks)
        results: list[Any] = [None] * len(tasks)
        if self.log_dir:
            self.log_dir.mkdir(parents=True, exist_ok=True)
        start = self._on_slurm if self.cmd == "slurm" else self._locally
        with progress(title, len(tasks), "job") as advance, closing(start(function, tasks, title)) as finished:
            for index, outcome in finished:
                for warning in outcome.warnings:
                    log.warning("%s", warning)
                if outcome.error:
                    if self.log_dir:
                        log.error("%s: job %d failed; its log is %s", title, index + 1, self._log(title, index))
                    raise outcome.error
                results[index] = outcome.result
                advance(1)
        return results

    def map_once[T](self, make: Callable[[T, Path], object], tasks: Mapping[Path, T], title: str) -> None:
        """Make each missing piece of a scratch folder from its task, as `once` does."""
        missing = [(piece, task) for piece, task in tasks.items() if not piece.exists()]
        self.map(partial(_make_piece, make), missing, title)

    def pool[R](self, work: Callable[[int], R], count: int) -> Generator[tuple[int, R | Crash]]:
        """Yield `(index, work(index))` for each index below `count`, as they finish on this machine."""
        from kae.jobs.pool import run_forked, run_threaded  # slow to import, and one recording needs no pool

        return (run_forked if self.forks else run_threaded)(work, count, self.jobs)

    def _locally[T, R](self, function: Callable[[T], R], tasks: list[T], title: str) -> Finished:
        logged, parent = self.forks and bool(self.log_dir), os.getpid()

        def work(index: int) -> Outcome:
            if os.getpid() != parent:
                os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for libraries loaded later
            if logged:
                log_to(self._log(title, index), "w")
            return run_job(function, tasks[index], f"{title}, job {index + 1}", logged)

        alone = min(self.jobs, len(tasks)) == 1 and not logged
        finished = ((index, work(index)) for index in range(len(tasks))) if alone else self.pool(work, len(tasks))
        with one_thread, closing(finished):
            for index, outcome in finished:
                if isinstance(outcome, Crash):
                    outcome = Outcome(None, [], KaeError(f"{title}: job {index + 1}: {outcome.cause}"))
                yield index, outcome

    def _on_slurm[T, R](self, function: Callable[[T], R], tasks: list[T], title: str) -> Finished:
        from kae.jobs.slurm import run_on_slurm

        if not self.log_dir:
            raise UsageError("--cmd slurm needs a folder for its logs, on a file system that the nodes share")
        return run_on_slurm(function, tasks, title, self.jobs, [self._log(title, i) for i in range(len(tasks))])

    def _log(self, title: str, index: int) -> Path:
        assert self.log_dir
        stem = re.sub(r"\W+", "_", title)
        return self.log_dir / f"{stem}.{index + 1}.log"


def _make_piece[T](make: Callable[[T, Path], object], job: tuple[Path, T]) -> None:
    piece, task = job
    once(piece, partial(make, task))
