"""Times functions and commands, and prints tables of the results."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from kae.scoring import table_text

ROOT = Path(__file__).resolve().parent.parent
KAE = str(Path(sys.executable).with_name("kae"))
REPEATS = 3
LONG = 8.0  # seconds; what takes longer is timed once

Command = Sequence[str | Path]

# A child starts with its parent's peak memory, so a small process stands between this one and the command.
_LAUNCHER = """
import os, resource, subprocess, sys, time
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-int(sys.argv[1]):])
start = time.perf_counter()
status = subprocess.call(sys.argv[2:], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status)
"""

_IMPORT_ALL = """
import contextlib, importlib, pkgutil, kae, scipy.fft, scipy.signal, sklearn.cluster, sklearn.svm, onnx, onnxruntime
for module in pkgutil.walk_packages(kae.__path__, "kae."):
    if "__main__" not in module.name and ".network." not in module.name:
        with contextlib.suppress(ImportError):
            importlib.import_module(module.name)
"""
WARM_UP = [sys.executable, "-c", _IMPORT_ALL]  # so that no timed command has to compile what it imports


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float  # which other work on the machine disturbs less
    megabytes: float  # of the largest process

    def over(self, other: Cost) -> str:
        return f"{self.seconds / other.seconds:.2f} (CPU {self.cpu_seconds / other.cpu_seconds:.2f})"

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s (CPU {self.cpu_seconds:.2f}), {self.megabytes:.0f} MB"


def run(command: Command) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))[-300:]} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def time_command(command: Command, cores: int = 1, repeats: int = REPEATS) -> Cost:
    """The best wall time of a few runs, from the process's start to its end."""
    costs: list[Cost] = []
    while not costs or (len(costs) < repeats and costs[0].seconds < LONG):
        costs.append(Cost(*map(float, run([sys.executable, "-Sc", _LAUNCHER, str(cores), *command]).split())))
    return min(costs)


def time_call(function: Callable[[], object]) -> float:
    times: list[float] = []
    while not times or (len(times) < REPEATS and times[0] < LONG):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def all_cores() -> int:
    return len(os.sched_getaffinity(0))


def show(rows: Sequence[Sequence[object]]) -> None:
    print(table_text([[str(cell) for cell in row] for row in rows]), end="\n\n", flush=True)
