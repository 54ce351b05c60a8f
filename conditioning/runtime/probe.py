"""Choosing a device, and finding out why CUDA does not start."""

import contextlib
import ctypes
import io
import os
import re
import sys
from functools import cache
from pathlib import Path

from conditioning.errors import DeviceError
from conditioning.runtime.devices import CUDA, Device, cuda_started_in, refuse_inherited_cuda

REINSTALL = (
    "run `pip uninstall -y onnxruntime onnxruntime-gpu`, "
    'then `pip install "onnxruntime-gpu[cuda,cudnn]"`'
)
_WINDOWS = sys.platform == "win32"


def choose_device(name: str) -> Device:
    if not isinstance(name, str):
        raise TypeError(f"device must be a str, not {type(name).__name__}")
    match = re.fullmatch(r"auto|cpu|cuda(?::([0-9]+))?", name)
    if match is None:
        raise ValueError(f'device must be "auto", "cpu", "cuda" or "cuda:N", not {name!r}')
    if name == "cpu":
        return Device()
    device = Device("cuda", int(match[1] or 0))
    refuse_inherited_cuda()
    problem = cuda_problem(device)
    if problem and name != "auto":
        raise DeviceError(f"device={name!r} does not start: {problem}")
    return Device() if problem else device


@cache
def cuda_problem(device: Device) -> str | None:
    """Why the device does not start, and the fix. None if it does."""
    return _driver_problem(device.index) or _runtime_problem(device)


def _driver_problem(index: int) -> str | None:
    """Asked first, since it is quick and silent on a machine without a GPU."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if _WINDOWS else "libcuda.so.1")
    except OSError:
        return (
            "there is no NVIDIA driver, so no CUDA. Install one (in Docker, pass --gpus all), "
            'or use device="cpu"'
        )
    count = ctypes.c_int()
    if status := driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):
        return (
            f"the NVIDIA driver finds no usable GPU (CUDA error {status}). "
            'Check nvidia-smi and CUDA_VISIBLE_DEVICES, or use device="cpu"'
        )
    if index >= count.value:
        return f"CUDA sees {count.value} GPU(s), numbered from 0. Check CUDA_VISIBLE_DEVICES"
    return None


def _runtime_problem(device: Device) -> str | None:
    from conditioning.graph.builder import Graph
    from conditioning.runtime.ort import ort
    from conditioning.runtime.session import open_graph

    if CUDA not in ort.get_available_providers():
        return f"this ONNX Runtime is the CPU build, which has no CUDA. To replace it, {REINSTALL}"
    fix = (
        f"It needs CUDA {getattr(ort, 'cuda_version', '')} and a driver as new: "
        "install the extra `cuda`, which brings NVIDIA's libraries, and check nvidia-smi"
    )
    with contextlib.redirect_stdout(io.StringIO()):  # It prints a line for each missing library.
        ort.preload_dlls()
    if missing := _missing_library(Path(ort.__file__).parent):
        return f"ONNX Runtime cannot load a CUDA library ({missing}). {fix}"
    graph = Graph()
    one = graph.constant([[1]], "float32")
    product = graph.op("MatMul", graph.input("x", "float32", [1, 1]), one)
    graph.output("y", graph.op("Relu", product), [1, 1])
    try:
        open_graph(graph, device).run(None, {"x": [[1.0]]})
    except Exception as error:  # ONNX Runtime's errors share no narrower class.
        return f"{' '.join(str(error).split())}. {fix}"
    cuda_started_in.add(os.getpid())
    return None


def _missing_library(package: Path) -> str | None:
    """What the CUDA provider lacks. Left to find out itself, ONNX Runtime logs a screen of it."""
    if _WINDOWS:
        return None
    provider = package / "capi" / "libonnxruntime_providers_cuda.so"
    import subprocess

    # Loading the provider outside ONNX Runtime crashes, so ask the linker what it needs.
    try:
        report = subprocess.run(["ldd", provider], capture_output=True, text=True).stdout
    except OSError:
        return None
    for name in re.findall(r"(lib(?:cu|nv)\S+) => not found", report):
        try:
            ctypes.CDLL(name)  # Found if it was preloaded.
        except OSError:
            return str(name)
    return None
