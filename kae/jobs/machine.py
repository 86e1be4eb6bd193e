"""How much of this machine a process may use. A container sees all of its host's cores and memory, but gets less."""

import math
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

JOB_BYTES = 500_000_000  # a generous allowance for one worker

_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")


def available_cores() -> int:
    """The default number of jobs and threads: the cores that this process may use and has the memory to keep busy."""
    return max(1, min(os.process_cpu_count() or 1, _job_limit()))


@cache
def _job_limit() -> int:
    installed_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([min([installed_bytes, *_memory_limits()]) // JOB_BYTES, *map(math.ceil, _cpu_quotas())])


def _cpu_quotas() -> Iterator[float]:
    """In cores. Version 2 of cgroups keeps the quota and its period in one file, and version 1 in two."""
    for folder in _cgroup_folders("cpu"):
        match _positive_numbers(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                yield quota / period


def _memory_limits() -> Iterator[int]:
    for folder in _cgroup_folders("memory"):
        yield from _positive_numbers(folder, "memory.max", "memory.high", "memory.limit_in_bytes")


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """This process's cgroup and all above it, since each may set a limit. A container has its own at the top."""
    for line in _read(_OWN_CGROUPS).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount = _CGROUP_ROOT / controller if controllers else _CGROUP_ROOT
            cgroup = PurePosixPath(name.lstrip("/"))
            yield from (mount / level for level in (cgroup, *cgroup.parents))


def _positive_numbers(folder: Path, *names: str) -> list[int]:
    """This leaves out `max` and -1, which stand for no limit."""
    words = [word for name in names for word in _read(folder / name).split()]
    return [int(word) for word in words if word.isdecimal() and int(word) > 0]


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
