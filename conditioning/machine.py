"""How much of the machine this process should use."""

import os


def thread_limit() -> int | None:
    """The threads that a scheduler grants this process, or None where it has the whole machine."""
    requested = os.environ.get("OMP_NUM_THREADS", "")
    if requested.isdecimal() and int(requested) > 0:
        return int(requested)
    if hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) != os.cpu_count():
        return len(os.sched_getaffinity(0))
    return None


def thread_count() -> int:
    return thread_limit() or os.cpu_count() or 1
