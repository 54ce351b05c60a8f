"""Running one of the built-in encoders on packed rows, a bounded piece at a time."""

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
from conditioning.runtime.binding import Executor, GraphExecutor
from conditioning.runtime.devices import Device
from conditioning.runtime.packing import Packed, longest_first, pack, pieces
from conditioning.runtime.plans import Plan, plan_for
from conditioning.runtime.probe import resolve
from conditioning.runtime.runner import Runner, allocate, builtin_errors, memory_errors, upload
from conditioning.runtime.session import Session, open_graph, run_on_cpu


@dataclass
class GraphRunner(Runner):
    session: Session
    device: Device
    output: str
    dim: int
    rows: int
    plan: Plan

    @classmethod
    def prepare(
        cls, spec: GraphSpec, device: Device, precision: Precision
    ) -> Callable[[], "GraphRunner"]:
        """Build the graph. The function that is returned opens it, mostly without the GIL."""
        device = resolve(device)
        plan = plan_for(device)
        build = partial(packed_graph, spec, precision.tuned(run_on_cpu), plan.fused)
        built = [build()]  # Taken out when it is opened, so that its arrays are freed.

        def open_executor() -> Executor:
            graph = built.pop() if built else build()
            with memory_errors(f"on {device} for the model"):
                kind = GraphExecutor if plan.graphs else Executor
                return kind(open_graph(graph, device, cuda_graphs=plan.graphs))

        def start() -> GraphRunner:
            session = Session(open_executor(), open_executor, device)
            return cls(session, device, spec.output, spec.dim, spec.rows or 0, plan)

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
            packed = self._pack(piece)
            with builtin_errors(packed.ids.shape[1]):
                result = executor.to_host(packed, self.output)
            states[np.repeat(chosen, piece.lengths), piece.times()] = result

        # Texts of like length pack tightly, into narrow rows.
        order = longest_first(lengths)
        self._each(encode, pieces(order, lengths, self.plan.piece_tokens))
        return states

    def run_on_device(self, rows: Ragged, width: int) -> Any:
        """Each piece is a run of the batch, so it writes one stretch of the result directly."""
        lengths, shape = rows.lengths, [len(rows.lengths), width, self.dim]
        if not len(rows.ids):
            return upload(np.zeros(shape, dtype=np.float32), self.device)
        states = allocate(shape, np.float32, self.device)
        executor: Executor = self.session.get()

        def encode(chosen: Ints) -> None:
            packed = self._pack(rows.take(chosen))
            select = np.full((len(chosen), width), -1, dtype=np.int64)
            select[mask_of(lengths[chosen], width)] = packed.select
            address = states.data_ptr() + int(chosen[0]) * width * self.dim * 4
            packed = packed._replace(select=select.ravel())
            with builtin_errors(packed.ids.shape[1]):
                executor.to_device(packed, self.output, self.dim, address)

        # Padding is not computed, but it is written, so it counts for a little.
        sizes = np.maximum(lengths, width // 16 + 1)
        self._each(encode, pieces(np.arange(len(lengths)), sizes, self.plan.piece_tokens))
        return states

    def _pack(self, piece: Ragged) -> Packed:
        return pack(*piece, self.plan.multiple, self.plan.one_row)

    def _each(self, encode: Callable[[Ints], None], parts: Iterable[Ints]) -> None:
        parts = list(parts)
        if self.plan.overlap and len(parts) > 1:
            # Each call has a stream of its own, so one piece copies while the other computes.
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(encode, parts))
        else:
            for rows in parts:
                encode(rows)

    def close(self) -> None:
        self.session.close()
