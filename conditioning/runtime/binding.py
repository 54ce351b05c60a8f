"""One call of a packed graph: plain, bound to the device's memory, or as a CUDA graph."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from conditioning.common.limits import MAX_SHARED_WIDTH
from conditioning.errors import DeviceError, option
from conditioning.results import Floats
from conditioning.runtime.packing import Packed
from conditioning.runtime.runner import allocate
from conditioning.runtime.session import OnDevice, OpenGraph, run_options

_BUCKETS = (16, 32, 64, 128, 256, MAX_SHARED_WIDTH)
_SELECTED = 1024  # The positions that a replay writes, padding included.
_NO_GRAPH = -1


def _check_overflow(sums: list[Any]) -> None:
    if sums and not np.isfinite(sums).all():
        raise OverflowError(
            f"this model overflows float16; load it with {option('precision', 'float32')}"
        )


class Executor(OnDevice):
    def __init__(self, graph: OpenGraph) -> None:
        self.versions = graph.versions
        self._graph = graph
        self.device = graph.device
        self._outputs = [output.name for output in graph.get_outputs()]

    def _options(self, packed: Packed) -> Any:
        return self._graph.options_for(packed.ids.shape[1])

    def _sums(self, output: str) -> list[str]:
        """The output that tells of an overflow, which only a float16 graph has."""
        return [name for name in self._outputs if name == f"{output}_sum"]

    def to_host(self, packed: Packed, output: str) -> Floats:
        names = [output, *self._sums(output)]
        states, *sums = self._graph.run(names, packed._asdict(), self._options(packed))
        _check_overflow(sums)
        return np.asarray(states)

    def to_device(self, packed: Packed, output: str, dim: int, address: int) -> None:
        kind, index, shape = self.device.kind, self.device.index, (len(packed.select), dim)
        with self._graph.running() as session:
            binding = session.io_binding()
            for name, array in packed._asdict().items():
                binding.bind_cpu_input(name, array)
            binding.bind_output(output, kind, index, np.float32, shape, address)
            for name in self._sums(output):
                binding.bind_output(name, "cpu")
            session.run_with_iobinding(binding, self._options(packed))
            _check_overflow([value.numpy() for value in binding.get_outputs()[1:]])


def _in_one_array(packed: Packed, bucket: int) -> tuple[np.ndarray, Packed]:
    """A row padded to the sizes of a capture: as one upload, and as the views of it."""
    whole = np.full(3 * bucket + _SELECTED, -1, dtype=np.int64)
    planes, select = whole[: 3 * bucket].reshape(3, 1, bucket), whole[3 * bucket :]
    planes[:2] = 0
    planes[:, :, : packed.ids.shape[1]] = packed[:3]
    select[: len(packed.select)] = packed.select
    return whole, Packed(planes[0], planes[1], planes[2], select)


class _Capture(NamedTuple):
    binding: Any
    options: Any


class GraphExecutor(Executor):
    """Replays a CUDA graph for a short row, which is otherwise bound by kernel launches.

    A session with CUDA graphs belongs to one thread, so every call is handed to that thread.
    All graphs are captured here and now, since a capture makes other threads' CUDA calls fail.
    """

    def __init__(self, graph: OpenGraph) -> None:
        super().__init__(graph)
        self._owner = ThreadPoolExecutor(1)
        self._captures: dict[int, _Capture] = {}
        self._owner.submit(self._capture_all).result()

    def _options(self, packed: Packed) -> Any:
        return run_options(_NO_GRAPH)  # Nothing is given back: captures point into that memory.

    def to_host(self, packed: Packed, output: str) -> Floats:
        if not self._fits(packed):
            return self._owner.submit(super().to_host, packed, output).result()
        dim = self._results[output].shape()[1]
        states = np.empty((len(packed.select), dim), dtype=np.float32)
        self.to_device(packed, output, dim, states.ctypes.data)
        return states

    def to_device(self, packed: Packed, output: str, dim: int, address: int) -> None:
        run = self._replay if self._fits(packed) else super().to_device
        self._owner.submit(run, packed, output, dim, address).result()

    @staticmethod
    def _fits(packed: Packed) -> bool:
        rows, width = packed.ids.shape
        return rows == 1 and width <= _BUCKETS[-1] and len(packed.select) <= _SELECTED

    def _replay(self, packed: Packed, output: str, dim: int, address: int) -> None:
        bucket = next(size for size in _BUCKETS if size >= packed.ids.shape[1])
        whole = _in_one_array(packed, bucket)[0]
        with self._graph.running() as session:
            self.device.copy(self._input.data_ptr(), whole.ctypes.data, whole.nbytes)
            session.run_with_iobinding(*self._captures[bucket])
            size = len(packed.select) * dim * 4
            self.device.copy(address, self._results[output].data_ptr(), size)
            _check_overflow([self._results[name].numpy() for name in self._sums(output)])

    def _capture_all(self) -> None:
        # A graph replays on the addresses that it was captured with.
        self._input = allocate([3 * _BUCKETS[-1] + _SELECTED], np.int64, self.device)
        self._results: dict[str, Any] = {}
        expected = {bucket: self._bind(bucket) for bucket in reversed(_BUCKETS)}
        # Wrong results have been reported for sessions with several graphs, so each is compared.
        for row, states in [*expected.values()] * 2:
            replayed = np.empty_like(states)
            self._replay(row, self._outputs[0], states.shape[1], replayed.ctypes.data)
            if not np.linalg.norm(replayed - states) <= 1e-4 * np.linalg.norm(states):
                raise DeviceError(
                    "a CUDA graph gave wrong results; remove graphs from CONDITIONING_CUDA"
                )

    def _bind(self, bucket: int) -> tuple[Packed, Floats]:
        """Prepare a capture. Returns a row of its size, and what a plain run gives for it."""
        steps = np.arange(bucket)
        row = Packed(steps[None] % 2, steps[None] % 8, steps[None] // 8, steps)
        whole, views = _in_one_array(row, bucket)
        plain = self._graph.run(self._outputs, views._asdict(), self._options(row))
        for name, array in zip(self._outputs, plain, strict=True):
            if name not in self._results:
                self._results[name] = allocate(array.shape, np.float32, self.device)
        place = self.device.kind, self.device.index
        with self._graph.running() as session:
            binding = session.io_binding()
            for name, view in views._asdict().items():
                address = self._input.data_ptr() + view.ctypes.data - whole.ctypes.data
                binding.bind_input(name, *place, np.int64, view.shape, address)
            for name, value in self._results.items():
                binding.bind_ortvalue_output(name, value)
        self._captures[bucket] = _Capture(binding, run_options(bucket))
        return row, plain[0][:bucket]
