"""The few calls of NVIDIA's driver that ONNX Runtime does not offer."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_int, c_size_t, c_void_p
from functools import cache

from conditioning.errors import DeviceError, option

OUT_OF_MEMORY = 2


@cache
def library() -> ctypes.CDLL:
    """Raises `OSError` where there is no driver. Loading it does not start CUDA."""
    return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")


def _call(name: str, *arguments: object) -> None:
    status = getattr(library(), name)(*arguments)
    if status == OUT_OF_MEMORY:
        raise MemoryError(f"the GPU is out of memory; free some, or use {option('device', 'cpu')}")
    if status:
        raise DeviceError(f"{name} failed with CUDA error {status}")


def version() -> tuple[int, int]:
    """The newest CUDA that the driver runs."""
    number = c_int()
    _call("cuDriverGetVersion", byref(number))
    return number.value // 1000, number.value % 1000 // 10


def start() -> int:
    """Start CUDA, which no child forked from here on can use. Returns the number of GPUs."""
    count = c_int()
    _call("cuInit", 0)
    _call("cuDeviceGetCount", byref(count))
    return count.value


def current_gpu() -> int:
    """The GPU that this thread has chosen, as with `torch.cuda.set_device`, or else the first."""
    index = c_int()
    try:
        _call("cuCtxGetDevice", byref(index))
    except (OSError, DeviceError):  # There is no driver, or the thread has chosen none.
        return 0
    return index.value


@cache
def _context_of(index: int) -> c_void_p:
    """The GPU's primary context, which ONNX Runtime and PyTorch use too."""
    gpu, context = c_int(), c_void_p()
    _call("cuDeviceGet", byref(gpu), index)
    _call("cuDevicePrimaryCtxRetain", byref(context), gpu)
    return context


@contextmanager
def using(index: int) -> Iterator[None]:
    """Make a GPU the thread's current one, and then put back the one that it had."""
    before = c_void_p()
    _call("cuCtxGetCurrent", byref(before))
    _call("cuCtxSetCurrent", _context_of(index))
    try:
        yield
    finally:
        library().cuCtxSetCurrent(before)


def wait() -> None:
    """Wait for all that is queued on the current GPU, on any stream."""
    _call("cuCtxSynchronize")


def copy(to: int, source: int, size: int) -> None:
    """Copy between any two of the host's and the GPU's addresses, and wait for it."""
    _call("cuMemcpy", c_void_p(to), c_void_p(source), c_size_t(size))
    _call("cuStreamSynchronize", None)
