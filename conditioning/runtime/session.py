"""ONNX Runtime sessions: opening them without copying weights, and keeping them across a fork."""

import ctypes
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from conditioning.checkpoint.tensors import Tensor
from conditioning.checkpoint.versions import FileVersion, Watch
from conditioning.common.threads import thread_limit
from conditioning.errors import DeviceError
from conditioning.graph.builder import Graph, Weight
from conditioning.runtime.devices import CUDA, Device, refuse_inherited_cuda
from conditioning.runtime.ort import FATAL_ONLY, ort
from conditioning.runtime.runner import memory_errors

# ONNX Runtime keeps its working memory. Past this width that is gigabytes, so it is given back.
_KEPT_WIDTH = 1024
# CUDA's memory-efficient attention, or else the plain one. By default short rows get the plain one.
_FUSED_ATTENTION = 2 | 16


def session_options() -> Any:
    options = ort.SessionOptions()
    options.log_severity_level = FATAL_ONLY
    options.intra_op_num_threads = thread_limit() or 0
    # Shapes change from call to call, and a plan would be kept for each.
    options.enable_mem_pattern = False
    # Idle threads would spin on the cores that the speech model needs next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


@cache
def run_options(graph_id: int | None = None, shrink: Device | None = None) -> Any:
    options = ort.RunOptions()
    options.log_severity_level = FATAL_ONLY
    if graph_id is not None:
        options.add_run_config_entry("gpu_graph_id", str(graph_id))
    if shrink is not None:
        arena = f"gpu:{shrink.index}" if shrink.is_cuda else "cpu:0"
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", arena)
    return options


class OnDevice:
    """Frees what it holds with its device current, since freeing changes the thread's GPU too."""

    device: Device

    def __del__(self) -> None:
        try:
            with self.device.current():
                self.__dict__.clear()
        except Exception:  # Not `suppress`: as the interpreter ends, this module's names are gone.
            pass


class OpenGraph(OnDevice):
    """An `InferenceSession` that runs only on the files that it opened, and on its own device."""

    def __init__(self, session: Any, device: Device, watch: Watch) -> None:
        self.device = device
        self.versions = watch.versions
        self.get_inputs, self.get_outputs = session.get_inputs, session.get_outputs
        self._session = session
        self._watch = watch

    def run(
        self, names: Sequence[str] | None, feeds: Mapping[str, np.ndarray], options: Any = None
    ) -> list[Any]:
        width = max((each.shape[-1] for each in feeds.values() if each.ndim > 1), default=0)
        with self.running() as session:
            return list(session.run(names, feeds, options or self.options_for(width)))

    def options_for(self, width: int) -> Any:
        return run_options(shrink=self.device if width > _KEPT_WIDTH else None)

    @contextmanager
    def running(self) -> Iterator[Any]:
        """The session itself, for one run."""
        self._watch.check()
        with self.device.current():
            yield self._session
        self._watch.check()


def open_session(
    model: bytes | str,
    options: Any,
    device: Device,
    files: Iterable[FileVersion] = (),
    **provider_options: int,
) -> OpenGraph:
    """`files` are those that ONNX Runtime is to read, in the versions that they have to be."""
    watch, providers = Watch(files), [device.provider(**provider_options)]
    if device.is_cuda:  # In the arena, which grows by doubling, weights take up to twice as much.
        options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
    with device.current(), memory_errors(f"on {device} for the model's weights"):
        session = ort.InferenceSession(model, options, providers=providers, enable_fallback=False)
    if device.is_cuda and CUDA not in session.get_providers():
        raise DeviceError(f"ONNX Runtime could not start {device}; run `conditioning doctor`")
    for version in watch.versions:
        version.check()
    return OpenGraph(session, device, watch)


def open_graph(
    graph: Graph, device: Device, *, foreign: bool = False, cuda_graphs: bool = False
) -> OpenGraph:
    """A `foreign` graph was not built here, so ONNX Runtime chooses how to optimise it."""
    options, provider_options = session_options(), {"enable_cuda_graph": int(cuda_graphs)}
    if not foreign:  # It is written in fused operators, so there is little left to look for.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
        provider_options["sdpa_kernel"] = _FUSED_ATTENTION
    # ONNX Runtime refuses links that leave the folder, as those of a hub snapshot do.
    files = {w.version for w in graph.weights.values() if isinstance(w, Tensor)}
    real = {file.path: file.path.resolve() for file in files}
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
    return open_session(model, options, device, files, **provider_options)


def run_on_cpu(graph: Graph, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
    """The first output of a small graph."""
    return np.asarray(open_graph(graph, Device()).run(None, inputs)[0])


class Session:
    """Holds an `OpenGraph`, or what wraps one, for one process.

    A forked child opens its own at first use, if the files are still those of the first.
    """

    def __init__(self, opened: Any, reopen: Callable[[], Any], device: Device) -> None:
        self.device = device
        self._open = reopen
        self._lock = threading.Lock()
        self._closed = False
        self._session = opened
        self._versions: Sequence[FileVersion] = opened.versions
        _live.add(self)

    def get(self) -> Any:
        with self._lock:
            if self._closed:
                raise ValueError("this model is closed; load it again")
            if self._session is None:
                if self.device.is_cuda:
                    refuse_inherited_cuda()
                for version in self._versions:
                    version.check()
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
