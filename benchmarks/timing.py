"""Timing contenders in turns, and wording the results."""

import gc
import statistics
import time


def seconds(function, *arguments):
    gc.disable()  # A collection would fall on whoever makes most lists, and PyTorch makes it long.
    start = time.perf_counter()
    result = function(*arguments)  # Freeing it is not part of the work.
    elapsed = time.perf_counter() - start
    del result
    gc.enable()
    return elapsed


def race(contenders, inputs, rest=0.0):
    """Each contender's median time over the inputs. They take turns, so noise hits all alike.

    `rest` lets one library's spinning threads go to sleep before the next library starts.
    """
    times = {name: [] for name in contenders}
    turn = max(len(inputs) // 3, 1)
    for start in range(0, len(inputs), turn):
        for name, function in contenders.items():
            time.sleep(rest)
            times[name] += [seconds(function, each) for each in inputs[start : start + turn]]
    return {name: statistics.median(values) for name, values in times.items()}


def duration(value):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if value >= size or unit == "µs":
            return f"{float(f'{value / size:.3g}'):g} {unit}"
    raise AssertionError


def ratio(peer, ours):
    return f"{peer / ours:.2f}×" if peer < 3 * ours else f"{peer / ours:.1f}×"
