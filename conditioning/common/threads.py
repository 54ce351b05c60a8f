"""How much of the machine this process should use."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_MOUNT = Path("/sys/fs/cgroup")


def thread_limit() -> int | None:
    """The threads that a scheduler grants this process, or None where it has the whole machine."""
    requested = os.environ.get("OMP_NUM_THREADS", "")
    if requested.isdecimal() and int(requested) > 0:
        return int(requested)
    cores = os.cpu_count() or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else cores
    granted = min([allowed, *_cpu_quotas()])
    return None if granted == cores else granted


def _cpu_quotas() -> Iterator[int]:
    """The whole cores that this process's control group, and each above it, may keep busy."""
    try:
        lines = _OWN_CGROUPS.read_text().splitlines()
    except OSError:
        return
    for line in lines:
        _, controllers, group = line.split(":", 2)
        if not controllers:  # version 2
            mount, files = _CGROUP_MOUNT, ["cpu.max"]
        elif "cpu" in controllers.split(","):
            mount, files = _CGROUP_MOUNT / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        # A container may see its own group at the mount, whatever the group's name says.
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # No such file, or "max" for no quota.
                content = " ".join((mount / folder / file).read_text() for file in files)
                quota, period = map(int, content.split())
                if quota > 0:
                    yield max(quota // period, 1)


@cache
def thread_count() -> int:
    return thread_limit() or os.cpu_count() or 1


def in_threads(work: Callable[[slice], object], total: int, step: int) -> None:
    """Call `work`, which releases the GIL, on each slice of `step` items, on all cores."""
    parts = iter([slice(start, start + step) for start in range(0, total, step)])

    def take_parts() -> None:
        for part in parts:
            work(part)

    helpers = min(thread_count(), -(-total // step)) - 1
    if helpers < 1:
        return take_parts()
    from concurrent.futures import ThreadPoolExecutor

    # A pool that outlived the call would have no threads after a fork.
    with ThreadPoolExecutor(helpers) as pool:
        others = [pool.submit(take_parts) for _ in range(helpers)]
        take_parts()
        for other in others:
            other.result()
    return None
