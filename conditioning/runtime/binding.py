"""One call of a packed graph: plain, bound to the device's memory, or as a CUDA graph."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from conditioning.errors import DeviceError
from conditioning.results import Floats
from conditioning.runtime.devices import Device
from conditioning.runtime.ort import FATAL_ONLY, ort
from conditioning.runtime.packing import Packed
from conditioning.runtime.runner import upload

_BUCKETS = (16, 32, 64, 128, 256)
_NO_GRAPH = -1


class Target(NamedTuple):
    """Memory of the device for an output."""

    address: int
    shape: tuple[int, int]


def _run_options(graph_id: int | None = None) -> Any:
    options = ort.RunOptions()
    options.log_severity_level = FATAL_ONLY
    if graph_id is not None:
        options.add_run_config_entry("gpu_graph_id", str(graph_id))
    return options


def _check_overflow(sums: list[Any]) -> None:
    if not np.isfinite(sums).all():
        raise OverflowError('this model overflows float16; load it with precision="float32"')


class Executor:
    def __init__(self, session: Any, device: Device) -> None:
        self._session = session
        self._device = device
        self._options = _run_options()
        self._outputs = {output.name for output in session.get_outputs()}

    def _sums(self, output: str) -> list[str]:
        """The output that tells of an overflow, which only a float16 graph has."""
        return list(self._outputs & {f"{output}_sum"})

    def to_host(self, packed: Packed, output: str) -> Floats:
        names = [output, *self._sums(output)]
        states, *sums = self._session.run(names, packed._asdict(), self._options)
        _check_overflow(sums)
        return np.asarray(states)

    def to_device(self, packed: Packed, output: str, target: Target) -> None:
        binding = self._session.io_binding()
        for name, array in packed._asdict().items():
            binding.bind_cpu_input(name, array)
        kind, index = self._device.kind, self._device.index
        binding.bind_output(output, kind, index, np.float32, target.shape, target.address)
        for name in self._sums(output):
            binding.bind_output(name, "cpu")
        self._session.run_with_iobinding(binding, self._options)
        binding.synchronize_outputs()
        _check_overflow([value.numpy() for value in binding.get_outputs()[1:]])


class _Capture(NamedTuple):
    """A CUDA graph replays on the addresses that it was captured with."""

    binding: Any
    options: Any
    inputs: list[Any]
    outputs: list[Any]


class GraphExecutor(Executor):
    """Replays a CUDA graph for a short row, which is otherwise bound by kernel launches.

    A session with CUDA graphs belongs to one thread, so every call is handed to that thread.
    """

    def __init__(self, session: Any, device: Device) -> None:
        super().__init__(session, device)
        self._options = _run_options(_NO_GRAPH)
        self._owner = ThreadPoolExecutor(1)
        self._captures: dict[tuple[str, int], _Capture] = {}

    def to_host(self, packed: Packed, output: str) -> Floats:
        rows, width = packed.ids.shape
        run = self._replay if rows == 1 and width <= _BUCKETS[-1] else super().to_host
        return self._owner.submit(run, packed, output).result()

    def to_device(self, packed: Packed, output: str, target: Target) -> None:
        self._owner.submit(super().to_device, packed, output, target).result()

    def _replay(self, packed: Packed, output: str) -> Floats:
        width = packed.ids.shape[1]
        bucket = next(size for size in _BUCKETS if size >= width)
        planes = np.zeros((4, 1, bucket), dtype=np.int64)
        planes[2:] = -1
        planes[:3, :, :width] = packed[:3]
        planes[3, 0, : len(packed.select)] = packed.select
        filled = Packed(planes[0], planes[1], planes[2], planes[3, 0])
        if (output, bucket) not in self._captures:
            self._captures[output, bucket] = self._capture(filled, output)
        return self._run_captured(self._captures[output, bucket], filled)[: len(packed.select)]

    def _run_captured(self, capture: _Capture, packed: Packed) -> Floats:
        for value, array in zip(capture.inputs, packed, strict=True):
            value.update_inplace(array)
        self._session.run_with_iobinding(capture.binding, capture.options)
        states, *sums = (np.array(value.numpy()) for value in capture.outputs)
        _check_overflow(sums)
        return states

    def _capture(self, packed: Packed, output: str) -> _Capture:
        expected = super().to_host(packed, output)
        results = {output: np.zeros_like(expected)}
        results |= {name: np.zeros((), dtype=np.float32) for name in self._sums(output)}
        inputs = [upload(array.copy(), self._device) for array in packed]
        outputs = [upload(array, self._device) for array in results.values()]
        binding = self._session.io_binding()
        for name, value in zip(Packed._fields, inputs, strict=True):
            binding.bind_ortvalue_input(name, value)
        for name, value in zip(results, outputs, strict=True):
            binding.bind_ortvalue_output(name, value)
        capture = _Capture(binding, _run_options(len(self._captures) + 1), inputs, outputs)
        self._run_captured(capture, packed)
        # Wrong results have been reported for sessions with several graphs, so each is compared.
        error = np.linalg.norm(self._run_captured(capture, packed) - expected)
        if not error <= 1e-4 * np.linalg.norm(expected):
            raise DeviceError(
                "a CUDA graph gave wrong results; remove graphs from CONDITIONING_CUDA"
            )
        return capture
