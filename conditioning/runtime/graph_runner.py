"""Running one of the built-in encoders on packed rows, a bounded piece at a time."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from conditioning.encoders.signatures import packed_graph
from conditioning.encoders.specs import GraphSpec
from conditioning.graph.precisions import Precision
from conditioning.results import Floats, Ints, Ragged, mask_of
from conditioning.runtime.binding import Executor, GraphExecutor, Target
from conditioning.runtime.devices import Device
from conditioning.runtime.ort import ort
from conditioning.runtime.packing import longest_first, pack, pieces
from conditioning.runtime.runner import Runner, builtin_errors, upload
from conditioning.runtime.session import Session, open_graph, run_on_cpu

# On the CPU, about what stays in the cache between operators. On a GPU, enough to fill it.
_PIECE_TOKENS = {"cpu": 1024, "cuda": 16_384}
_CUDA_OPTIONS = {"graphs", "overlap"}


def cuda_options(device: Device) -> set[str]:
    """The optimisations that CONDITIONING_CUDA turns on. None has run on a GPU, so none is on."""
    names = set(os.environ.get("CONDITIONING_CUDA", "").replace(",", " ").split())
    if unknown := names - _CUDA_OPTIONS:
        raise ValueError(f"CONDITIONING_CUDA takes graphs and overlap, not {', '.join(unknown)}")
    return names if device.is_cuda else set()


@dataclass
class GraphRunner(Runner):
    session: Session
    device: Device
    output: str
    dim: int
    rows: int
    overlap: bool

    @classmethod
    def prepare(
        cls, spec: GraphSpec, device: Device, precision: Precision
    ) -> Callable[[], "GraphRunner"]:
        """Build the graph. The function that is returned opens it, mostly without the GIL."""
        options = cuda_options(device)
        build = partial(packed_graph, spec, precision.tuned(run_on_cpu))
        built = [build()]  # Taken out when it is opened, so that its arrays are freed.

        def open_executor() -> Executor:
            graph = built.pop() if built else build()
            if "graphs" in options:
                return GraphExecutor(open_graph(graph, device, enable_cuda_graph=1), device)
            return Executor(open_graph(graph, device), device)

        def start() -> GraphRunner:
            session = Session(open_executor(), open_executor, device)
            return cls(session, device, spec.output, spec.dim, spec.rows or 0, "overlap" in options)

        return start

    def sharing(self, spec: GraphSpec) -> "GraphRunner":
        """A runner for another output of the same graph."""
        return replace(self, output=spec.output, dim=spec.dim)

    def run(self, rows: Ragged, width: int) -> Floats:
        lengths = rows.lengths
        states = np.zeros((len(lengths), width, self.dim), dtype=np.float32)
        executor: Executor = self.session.get()

        def encode(chosen: Ints) -> None:
            piece = rows.take(chosen)
            packed = pack(*piece)
            with builtin_errors(packed.ids.shape[1]):
                result = executor.to_host(packed, self.output)
            states[np.repeat(chosen, piece.lengths), piece.times()] = result

        # Texts of like length pack tightly, into narrow rows.
        order = longest_first(lengths)
        self._each(encode, pieces(order, lengths, _PIECE_TOKENS[self.device.kind]))
        return states

    def run_on_device(self, rows: Ragged, width: int) -> Any:
        """Each piece is a run of the batch, so it writes one stretch of the result directly."""
        lengths, shape = rows.lengths, [len(rows.lengths), width, self.dim]
        if not len(rows.ids):
            return upload(np.zeros(shape, dtype=np.float32), self.device)
        states = ort.OrtValue.ortvalue_from_shape_and_type(
            shape, np.float32, self.device.kind, self.device.index
        )
        executor: Executor = self.session.get()

        def encode(chosen: Ints) -> None:
            packed = pack(*rows.take(chosen))
            select = np.full((len(chosen), width), -1, dtype=np.int64)
            select[mask_of(lengths[chosen], width)] = packed.select
            address = states.data_ptr() + int(chosen[0]) * width * self.dim * 4
            target = Target(address, (select.size, self.dim))
            with builtin_errors(packed.ids.shape[1]):
                executor.to_device(packed._replace(select=select.ravel()), self.output, target)

        # Padding is not computed, but it is written, so it counts for a little.
        sizes = np.maximum(lengths, width // 16 + 1)
        self._each(encode, pieces(np.arange(len(lengths)), sizes, _PIECE_TOKENS[self.device.kind]))
        return states

    def _each(self, encode: Callable[[Ints], None], parts: Iterable[Ints]) -> None:
        parts = list(parts)
        if self.overlap and len(parts) > 1:
            # Each call has a stream of its own, so one piece copies while the other computes.
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(encode, parts))
        else:
            for rows in parts:
                encode(rows)

    def close(self) -> None:
        self.session.close()
