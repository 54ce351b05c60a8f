"""ONNX Runtime sessions: opening them without copying weights, and keeping them across a fork."""

import ctypes
import os
import threading
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from conditioning.checkpoint.tensors import Tensor
from conditioning.common.threads import thread_limit
from conditioning.errors import DeviceError
from conditioning.graph.builder import Graph, Weight
from conditioning.runtime.devices import CUDA, Device, refuse_inherited_cuda
from conditioning.runtime.ort import FATAL_ONLY, ort


def session_options() -> Any:
    options = ort.SessionOptions()
    options.log_severity_level = FATAL_ONLY
    options.intra_op_num_threads = thread_limit() or 0
    # Shapes change from call to call, and a plan would be kept for each.
    options.enable_mem_pattern = False
    # Idle threads would spin on the cores that the speech model needs next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


def open_session(model: bytes | str, options: Any, device: Device, **provider_options: int) -> Any:
    providers = [device.provider(**provider_options)]
    session = ort.InferenceSession(model, options, providers=providers, enable_fallback=False)
    if device.is_cuda and CUDA not in session.get_providers():
        raise DeviceError(f"ONNX Runtime could not start {device}; run `conditioning doctor`")
    return session


def open_graph(graph: Graph, device: Device, **provider_options: int) -> Any:
    options = session_options()
    # The graph is written in fused operators, so there is little left to look for.
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    # ONNX Runtime refuses links that leave the folder, as those of a hub snapshot do.
    files = {w.file for w in graph.weights.values() if isinstance(w, Tensor)}
    real = {file: file.resolve() for file in files}
    folder = Path(os.path.commonpath([file.parent for file in real.values()] or [Path()]))
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", str(folder)
    )
    arrays = {}

    def store(name: str, weight: Weight) -> dict[str, Any]:
        if isinstance(weight, Tensor):
            location = real[weight.file].relative_to(folder).as_posix()
            return {"location": location, "offset": weight.offset, "length": weight.size}
        arrays[name] = ort.OrtValue.ortvalue_from_numpy(weight)
        return {"location": "memory"}

    model = graph.serialize(store)
    if arrays:
        options.add_external_initializers(list(arrays), list(arrays.values()))
    return open_session(model, options, device, **provider_options)


def run_on_cpu(graph: Graph, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
    """The first output of a small graph."""
    return np.asarray(open_graph(graph, Device()).run(None, inputs)[0])


class Session:
    """Holds a session for one process. A forked child opens its own at first use."""

    def __init__(self, opened: Any, reopen: Callable[[], Any], device: Device) -> None:
        self.device = device
        self._open = reopen
        self._lock = threading.Lock()
        self._closed = False
        self._session = opened
        _live.add(self)

    def get(self) -> Any:
        with self._lock:
            if self._closed:
                raise ValueError("this model is closed; load it again")
            if self._session is None:
                if self.device.is_cuda:
                    refuse_inherited_cuda()
                self._session = self._open()
            return self._session

    def close(self) -> None:
        """Calls that are under way keep the session until they end."""
        with self._lock:
            self._closed, self._session = True, None

    def _abandon(self) -> None:
        # Freeing it would wait for threads that the fork did not copy, so it is never freed.
        if self._session is not None:
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._session))
        self._session, self._lock = None, threading.Lock()


_live: weakref.WeakSet[Session] = weakref.WeakSet()


def _after_fork() -> None:
    for session in _live:
        session._abandon()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
