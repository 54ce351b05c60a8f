"""A device, and whether this process may use CUDA."""

import ctypes
import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from conditioning.errors import DeviceError
from conditioning.runtime import driver

CUDA = "CUDAExecutionProvider"
CPU = "CPUExecutionProvider"
# The kind of a device that is not chosen yet. Choosing starts CUDA, which a table can do without.
AUTO = "auto"
cuda_started_in: set[int] = set()


@dataclass(frozen=True)
class Device:
    kind: str = "cpu"
    index: int = 0

    def __str__(self) -> str:
        return f"{self.kind}:{self.index}" if self.index else self.kind

    @property
    def is_cuda(self) -> bool:
        return self.kind == "cuda"

    def provider(self, **options: int) -> str | tuple[str, dict[str, Any]]:
        # TF32 is on by default, and has an error of about 1e-3.
        return (CUDA, {"device_id": self.index, "use_tf32": 0} | options) if self.is_cuda else CPU

    def current(self) -> AbstractContextManager[None]:
        """Goes around all work on the device, since ONNX Runtime changes the thread's GPU."""
        if not self.is_cuda:
            return nullcontext()
        refuse_inherited_cuda()
        return driver.using(self.index)

    def copy(self, to: int, source: int, size: int) -> None:
        """Copy bytes by their addresses, each the host's or this device's, inside `current`."""
        (driver.copy if self.is_cuda else ctypes.memmove)(to, source, size)


def refuse_inherited_cuda() -> None:
    if cuda_started_in - {os.getpid()}:
        raise DeviceError(
            "CUDA does not work in a process forked from one that has used it; "
            'start workers with multiprocessing.get_context("spawn")'
        )
