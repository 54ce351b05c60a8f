"""Memory for large results. Fresh pages cost more than filling them, so dropped ones are reused."""

import math
import mmap
import sys
import weakref
from collections import deque
from contextlib import suppress

import numpy as np

from conditioning.results import Floats

# In bytes. The C library reuses smaller blocks by itself, and a larger one is not worth keeping.
_SIZES = range(16 << 20, 1 << 30)
# Builds of Python against old headers, such as conda-forge's, lack the name of this Linux call.
_MADV_FREE = getattr(mmap, "MADV_FREE", 8 if sys.platform == "linux" else 0)


class Recycler:
    """Keeps the memory of the last result that was dropped, unless the system needs it."""

    def __init__(self) -> None:
        self._spare: deque[mmap.mmap] = deque(maxlen=1)  # Its calls are atomic, so it has no lock.

    def empty(self, shape: tuple[int, ...]) -> Floats:
        count = math.prod(shape)
        if 4 * count not in _SIZES or not _MADV_FREE:
            return np.empty(shape, dtype=np.float32)
        try:
            block = self._block(4 * count)
        except OSError:  # There is no room for the margin.
            return np.empty(shape, dtype=np.float32)
        # Every view of the result refers to this array, so it goes only after all of them.
        owner = np.frombuffer(block, np.float32, count)
        weakref.finalize(owner, _keep, weakref.ref(self), block).atexit = False
        return owner.reshape(shape)

    def _block(self, size: int) -> mmap.mmap:
        with suppress(IndexError):
            if size <= len(block := self._spare.pop()) <= 4 * size:
                return block
        # The margin lets a larger batch fit next time, and takes no memory until then.
        block = mmap.mmap(-1, 2 * size, flags=mmap.MAP_PRIVATE)
        with suppress(AttributeError, OSError):
            block.madvise(mmap.MADV_HUGEPAGE)
        return block

    def close(self) -> None:
        self._spare = deque(maxlen=0)


def _keep(recycler: weakref.ref[Recycler], block: mmap.mmap) -> None:
    if alive := recycler():
        with suppress(OSError):
            block.madvise(_MADV_FREE)
            alive._spare.append(block)
