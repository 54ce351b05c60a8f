"""The decorator for Numba functions."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Without the GIL, so plain threads run it in parallel: Numba's own do not survive a fork."""
    try:
        return cast(Function, numba.njit(nogil=True, cache=True)(function))
    except RuntimeError:  # No folder is writable for the cache.
        return cast(Function, numba.njit(nogil=True)(function))
