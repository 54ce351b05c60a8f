"""What a Conditioner needs of the thing that computes states."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from conditioning.results import Floats, Ragged
from conditioning.runtime.devices import Device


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


def upload(array: np.ndarray, device: Device) -> Any:
    from conditioning.runtime.ort import ort

    return ort.OrtValue.ortvalue_from_numpy(array, device.kind, device.index)


def runtime_cause(error: Exception) -> str | None:
    """The message on one line, if the error is ONNX Runtime's. Those share no class."""
    is_runtimes = type(error).__module__.startswith("onnxruntime")
    return " ".join(str(error).split()) if is_runtimes else None


@contextmanager
def builtin_errors(width: int) -> Iterator[None]:
    """Turn ONNX Runtime's own errors into ones that callers can catch as built-ins."""
    try:
        yield
    except Exception as error:
        if (cause := runtime_cause(error)) is None:
            raise
        if "alloc" in cause.lower():
            raise MemoryError(
                f"no memory to encode {width} tokens; cut the text with split"
            ) from error
        raise RuntimeError(f"the encoder failed on rows of {width} tokens: {cause}") from error
