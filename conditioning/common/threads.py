"""How much of the machine this process should use."""

import os
from collections.abc import Callable
from functools import cache


def thread_limit() -> int | None:
    """The threads that a scheduler grants this process, or None where it has the whole machine."""
    requested = os.environ.get("OMP_NUM_THREADS", "")
    if requested.isdecimal() and int(requested) > 0:
        return int(requested)
    if hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) != os.cpu_count():
        return len(os.sched_getaffinity(0))
    return None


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
