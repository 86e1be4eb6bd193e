"""One job, as it runs in a local worker and on a Slurm node alike."""

import os
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager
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


def one_thread() -> AbstractContextManager[object]:
    """Jobs fill the cores already. One thread also gives equal results everywhere, and OpenMP survives a fork so."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)


def log_to(path: Path, mode: str) -> None:
    """Send all that this process prints from now on, its C libraries too, to a file."""
    sys.stdout = sys.stderr = path.open(mode, buffering=1, errors="backslashreplace")
    for descriptor in (1, 2):
        os.dup2(sys.stderr.fileno(), descriptor)
