"""Choosing a device, and finding out why CUDA does not start."""

import contextlib
import ctypes
import io
import os
import re
import sys
from functools import cache
from pathlib import Path

import numpy as np

from conditioning.errors import DeviceError, option
from conditioning.runtime import driver
from conditioning.runtime.devices import AUTO, CUDA, Device, cuda_started_in, refuse_inherited_cuda

REINSTALL = (
    "run `pip uninstall -y onnxruntime onnxruntime-gpu`, "
    'then `pip install "onnxruntime-gpu[cuda,cudnn]"`'
)
_OLDER_BUILD = 'install "onnxruntime-gpu[cuda,cudnn]<1.27", which is for CUDA 12'
_LIBRARIES = (
    "Install the extra `cuda`, which brings NVIDIA's libraries "
    '(beside a PyTorch for CUDA 12, install "onnxruntime-gpu<1.27" instead)'
)


def choose_device(name: str) -> Device:
    """The device of that name, which has started. "auto" is left for `resolve`."""
    if not isinstance(name, str):
        raise TypeError(f"device must be a str, not {type(name).__name__}")
    match = re.fullmatch(r"auto|cpu|cuda(?::([0-9]+))?", name)
    if match is None:
        raise ValueError(f'device must be "auto", "cpu", "cuda" or "cuda:N", not {name!r}')
    if name == "cpu":
        return Device()
    if name == AUTO:
        return Device(AUTO, driver.current_gpu())
    device = Device("cuda", int(match[1] or 0))
    if problem := _start(device):
        raise DeviceError(
            f"{option('device', name)} does not start: {problem}. Or use {option('device', 'cpu')}"
        )
    return device


def resolve(device: Device) -> Device:
    """Turn "auto" into its GPU if that starts, or else the CPU. A full GPU raises `MemoryError`."""
    if device.kind != AUTO:
        return device
    gpu = Device("cuda", device.index)
    return Device() if _start(gpu) else gpu


def cuda_problem(device: Device) -> str | None:
    """Why the device does not start, and the fix. None if it does."""
    try:
        return _start(device)
    except MemoryError as error:
        return str(error)


def _start(device: Device) -> str | None:
    refuse_inherited_cuda()
    return _first_problem(device)


@cache
def _first_problem(device: Device) -> str | None:
    """What can be told without starting CUDA comes first, so that forked children may use it."""
    try:
        driver.library()  # Quick and silent on a machine without a GPU.
    except OSError:
        return "there is no NVIDIA driver, so no CUDA. Install one (in Docker, pass --gpus all)"
    return _install_problem() or _gpu_problem(device.index) or _kernel_problem(device)


def _install_problem() -> str | None:
    from conditioning.runtime.ort import ort

    if CUDA not in ort.get_available_providers():
        return f"this ONNX Runtime is the CPU build, which has no CUDA. To replace it, {REINSTALL}"
    needed = int((getattr(ort, "cuda_version", "") or "0").partition(".")[0])
    try:
        major, minor = driver.version()
    except DeviceError as error:
        return _no_gpu(error)
    if major < needed:
        return (
            f"the NVIDIA driver runs CUDA up to {major}.{minor}, and this ONNX Runtime needs "
            f"CUDA {needed}. Update the driver" + f", or {_OLDER_BUILD}" * (major == 12)
        )
    with contextlib.redirect_stdout(io.StringIO()):  # It prints a line for each missing library.
        ort.preload_dlls()
    if missing := _missing_library(Path(ort.__file__).parent):
        return f"ONNX Runtime cannot load a library of CUDA {needed} ({missing}). {_LIBRARIES}"
    return None


def _missing_library(package: Path) -> str | None:
    """What the CUDA provider lacks. Left to find out itself, ONNX Runtime logs a screen of it."""
    if sys.platform == "win32":
        return None
    provider = package / "capi" / "libonnxruntime_providers_cuda.so"
    import subprocess

    # Loading the provider outside ONNX Runtime crashes, so ask the linker what it needs.
    try:
        report = subprocess.run(["ldd", provider], capture_output=True, text=True).stdout
    except OSError:
        report = ""
    # cuDNN is loaded only at the first attention, so the linker does not list it.
    for name in (*re.findall(r"(lib(?:cu|nv)\S+) => not found", report), "libcudnn.so.9"):
        try:
            ctypes.CDLL(name)  # Found if it was preloaded.
        except OSError:
            return str(name)
    return None


def _no_gpu(error: DeviceError) -> str:
    return (
        f"the NVIDIA driver finds no usable GPU ({error}). "
        "Check nvidia-smi and CUDA_VISIBLE_DEVICES"
    )


def _gpu_problem(index: int) -> str | None:
    try:
        count = driver.start()
    except DeviceError as error:
        return _no_gpu(error)
    if index >= count:
        return f"CUDA sees {count} GPU(s), numbered from 0. Check CUDA_VISIBLE_DEVICES"
    return None


def _kernel_problem(device: Device) -> str | None:
    """Run what every encoder needs: a product, an attention and a plain kernel."""
    from conditioning.graph.builder import Graph
    from conditioning.runtime.ort import ERRORS_ONLY, ort
    from conditioning.runtime.session import open_graph

    ort.set_default_logger_severity(ERRORS_ONLY)  # Each session would log a warning.
    graph, shape = Graph(), [1, 16, 16]
    x = graph.op("MatMul", graph.input("x", "float32", shape), graph.constant(np.eye(16), "f4"))
    graph.output("y", graph.op("Relu", graph.op("MultiHeadAttention", x, x, x, num_heads=2)), shape)
    try:
        with device.current():  # Its result outlives the session, and is freed on that GPU.
            open_graph(graph, device).run(None, {"x": np.ones(shape, dtype=np.float32)})
    except MemoryError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no narrower class.
        cause = " ".join(str(error).split())
        if "no kernel image" in cause:
            return (
                f"ONNX Runtime {ort.__version__} has no CUDA code for this GPU. Install a build "
                f"that has (for Pascal or Volta, {_OLDER_BUILD})"
            )
        return f"{cause}. Check nvidia-smi. {_LIBRARIES}"
    cuda_started_in.add(os.getpid())
    return None
