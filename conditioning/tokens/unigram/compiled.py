"""The decorator for Numba functions."""

from collections.abc import Callable
from typing import Any, cast

import numba

_CACHED: list[Any] = []


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Without the GIL, so plain threads run it in parallel: Numba's own do not survive a fork."""
    try:
        _CACHED.append(numba.njit(nogil=True, cache=True)(function))
        return cast(Function, _CACHED[-1])
    except RuntimeError:  # No folder is writable for the cache.
        return cast(Function, numba.njit(nogil=True)(function))


def clear_cache() -> None:
    """Numba fails on a damaged file of its cache every time, and never replaces it."""
    for function in _CACHED:
        function.recompile()
