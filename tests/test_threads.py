"""The threads that a process may use, on a made-up machine of 64 cores."""

import os

import pytest

from conditioning.common import threads


def version_1(folder, quota):
    return {f"cpu/{folder}/cpu.cfs_quota_us": quota, f"cpu/{folder}/cpu.cfs_period_us": 100_000}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(threads, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(threads, "_CGROUP_MOUNT", tmp_path)

    def limit(files, affinity=64):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(affinity), raising=False)
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")
        return threads.thread_limit()

    return limit


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, None),
        ({"own": "0::/", "cpu.max": "max 100000"}, None),
        ({"own": "0::/", "cpu.max": "400000 100000"}, 4),
        ({"own": "0::/", "cpu.max": "125000 50000"}, 2),
        ({"own": "0::/", "cpu.max": "20000 100000"}, 1),
        ({"own": "0::/", "cpu.max": "9900000 100000"}, None),
        ({"own": "0::/a/b:c", "a/cpu.max": "300000 100000", "a/b:c/cpu.max": "800000 100000"}, 3),
        ({"own": "0::/a", "other/cpu.max": "100000 100000"}, None),
        ({"own": "4:cpu,cpuacct:/docker/1f\n0::/", **version_1(".", 200_000)}, 2),
        ({"own": "1:cpu:/job", **version_1(".", -1), **version_1("job", 500_000)}, 5),
        ({"own": "3:cpuset:/job\n1:cpu:/", **version_1(".", -1), **version_1("job", 1)}, None),
    ],
)
def test_a_cpu_quota(machine, files, expected):
    assert machine(files) == expected


def test_the_tighter_of_quota_and_affinity_holds_unless_a_number_is_set(machine, monkeypatch):
    files = {"own": "0::/", "cpu.max": "400000 100000"}
    assert (machine(files, affinity=2), machine(files, affinity=8)) == (2, 4)
    monkeypatch.setenv("OMP_NUM_THREADS", "6")
    assert machine(files) == 6
