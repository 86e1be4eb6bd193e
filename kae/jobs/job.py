"""One job, as it runs in a local worker and on a Slurm node alike."""

import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kae.errors import KaeError
from kae.messages import collected_warnings


@dataclass(frozen=True)
class Outcome:
    result: Any
    warnings: list[str]
    error: Exception | None = None


@dataclass(frozen=True)
class Crash:
    """Stands for the result of a task whose process died."""

    cause: str


def run_job(function: Callable[[Any], Any], task: Any, title: str, logged: bool) -> Outcome:
    """If `logged`, standard error is the job's log, and gets its times and how it ended."""

    def note(text: str) -> None:
        if logged:
            print(text, file=sys.stderr, flush=True)

    began = time.monotonic()
    note(f"# {title}: started {time.ctime()} on {os.uname().nodename}")
    with collected_warnings() as warnings:
        try:
            outcome = Outcome(function(task), warnings)
        except Exception as error:
            note(traceback.format_exc())
            if not isinstance(error, KaeError | OSError):
                error.add_note(traceback.format_exc())  # a traceback does not cross to another process
            outcome = Outcome(None, warnings, error)
    for warning in warnings:
        note(f"warning: {warning}")
    note(f"# {title}: {'failed' if outcome.error else 'finished'} after {time.monotonic() - began:.1f} s")
    return outcome


class _OneThread:
    """Jobs fill the cores already. One thread also gives equal results everywhere, and OpenMP survives a fork so.

    The limit is the whole process's, so it holds until the last of the callers in any thread has left.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._limits = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        from threadpoolctl import threadpool_limits

        with self._lock:
            self._users += 1
            self._limits.enter_context(threadpool_limits(1))

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limits.close()


one_thread = _OneThread()


def limit_openmp() -> None:
    """For a new thread, since each has a limit of its own."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, "openmp")


def log_to(path: Path, mode: str) -> None:
    """Send all that this process prints from now on, its C libraries too, to a file."""
    sys.stdout = sys.stderr = path.open(mode, buffering=1, errors="backslashreplace")
    for descriptor in (1, 2):
        os.dup2(sys.stderr.fileno(), descriptor)
