import os

import pytest

from kae.jobs import Runner, available_cores, machine

VERSION_1 = "5:memory:/docker/abc\n4:cpuset:/\n3:cpu,cpuacct:/docker/abc\n1:name=systemd:/\n0::/\n"
PERIOD = {"cpu/cpu.cfs_period_us": "100000"}
LIMITS = {
    "no cgroups": ("", {}, 64),
    "v2 unlimited": ("0::/\n", {"cpu.max": "max 100000", "memory.max": "max"}, 64),
    "v2 quota": ("0::/\n", {"cpu.max": "150000 50000"}, 3),
    "v2 part of a core": ("0::/\n", {"cpu.max": "25000 100000"}, 1),
    "v2 quota rounds up": ("0::/\n", {"cpu.max": "250000 100000"}, 3),
    "v2 quota above the affinity": ("0::/\n", {"cpu.max": "10000000 100000"}, 64),
    "v2 parent": ("0::/pod/a:b\n", {"pod/cpu.max": "400000 100000", "pod/a:b/cpu.max": "800000 100000"}, 4),
    "v2 sibling": ("0::/pod/a\n", {"pod/b/cpu.max": "100000 100000"}, 64),
    "v2 memory": ("0::/\n", {"cpu.max": "800000 100000", "memory.max": str(2 << 30)}, 4),
    "v2 throttled memory": ("0::/\n", {"memory.max": "max", "memory.high": str(1 << 30)}, 2),
    "v2 little memory": ("0::/\n", {"memory.max": str(256 << 20)}, 1),
    "v1 unlimited": (VERSION_1, PERIOD | {"cpu/cpu.cfs_quota_us": "-1", "memory/memory.limit_in_bytes": "9" * 18}, 64),
    "v1 in a container": (VERSION_1, PERIOD | {"cpu/cpu.cfs_quota_us": "200000"}, 2),
    "v1 memory on the host": (VERSION_1, {"memory/docker/abc/memory.limit_in_bytes": str(3 << 30)}, 6),
}


@pytest.fixture
def host(monkeypatch, tmp_path):
    """Stands for a host with 64 cores and 256 GiB, and gives the folder of its cgroups."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 1 << 26, "SC_PAGE_SIZE": 4096}.get)
    monkeypatch.setattr(machine, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "_CGROUP_ROOT", tmp_path)
    machine._job_limit.cache_clear()
    yield tmp_path
    machine._job_limit.cache_clear()


@pytest.mark.parametrize(("own", "files", "cores"), LIMITS.values(), ids=LIMITS)
def test_the_default_keeps_within_a_containers_limits(host, own, files, cores):
    for name, text in {"own": own, **{name: f"{text}\n" for name, text in files.items()}}.items():
        (host / name).parent.mkdir(parents=True, exist_ok=True)
        (host / name).write_text(text)
    assert available_cores() == Runner().jobs == cores


def test_the_default_keeps_within_the_installed_memory_and_follows_the_affinity(host, monkeypatch):
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 1 << 20, "SC_PAGE_SIZE": 4096}.get)
    assert available_cores() == 8
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {3, 5})
    assert available_cores() == 2
