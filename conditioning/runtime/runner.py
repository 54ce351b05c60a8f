"""What a Conditioner needs of the thing that computes states."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from conditioning.results import Floats, Ragged
from conditioning.runtime import driver
from conditioning.runtime.devices import Device

_NO_MEMORY = re.compile(
    r"Failed to allocate|bad.alloc|out of memory|ALLOC_FAILED|Available memory of", re.IGNORECASE
)


class Runner(ABC):
    dim: int
    rows: int  # Ids go up to one less.
    device: Device

    def fit(self, vocab_size: int) -> None:  # noqa: B027
        """Called once before any run, with the size of the tokenizer's vocabulary."""

    @abstractmethod
    def run(self, rows: Ragged, width: int) -> Floats:
        """`[batch, width, dim]` in host memory, for ids that have been checked."""

    def run_on_device(self, rows: Ragged, width: int) -> Any:
        """The same in new memory of the device, as an `OrtValue`."""
        return upload(self.run(rows, width), self.device)

    @abstractmethod
    def close(self) -> None: ...


def allocate(shape: Sequence[int], dtype: DTypeLike, device: Device) -> Any:
    """An `OrtValue` in the device's memory, which nothing else is still using."""
    from conditioning.runtime.ort import ort

    with device.current(), memory_errors(f"for a result of shape {list(shape)} on {device}"):
        value = ort.OrtValue.ortvalue_from_shape_and_type(shape, dtype, device.kind, device.index)
        if device.is_cuda:  # It may be a dropped result, which PyTorch has yet to read.
            driver.wait()
    return value


def upload(array: np.ndarray, device: Device) -> Any:
    array = np.ascontiguousarray(array)
    value = allocate(array.shape, array.dtype.type, device)
    if array.size:
        with device.current():
            device.copy(value.data_ptr(), array.ctypes.data, array.nbytes)
    return value


def runtime_cause(error: Exception) -> str | None:
    """The message on one line, if the error is ONNX Runtime's. Those share no class."""
    is_runtimes = type(error).__module__.startswith("onnxruntime") or type(error) is RuntimeError
    return " ".join(str(error).split()) if is_runtimes else None


@contextmanager
def memory_errors(purpose: str) -> Iterator[None]:
    """Raise `MemoryError` where ONNX Runtime has run out, on the host or on a GPU."""
    try:
        yield
    except Exception as error:
        if _NO_MEMORY.search(runtime_cause(error) or ""):
            raise MemoryError(f"no memory {purpose}") from error
        raise


@contextmanager
def builtin_errors(width: int) -> Iterator[None]:
    """Turn ONNX Runtime's own errors into ones that callers can catch as built-ins."""
    try:
        with memory_errors(f"to encode {width} tokens; cut the text with split"):
            yield
    except Exception as error:
        if (cause := runtime_cause(error)) is None:
            raise
        raise RuntimeError(f"the encoder failed on rows of {width} tokens: {cause}") from error
