"""Running one of the built-in encoders on packed rows, a bounded piece at a time."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from conditioning.encoders.encoder import Encoder
from conditioning.encoders.frames import packed_graph
from conditioning.encoders.graph import Graph
from conditioning.results import Floats, Ints, Tokens
from conditioning.runtime.binding import Executor, GraphExecutor, Target
from conditioning.runtime.devices import Device
from conditioning.runtime.ort import ort
from conditioning.runtime.packing import longest_first, pack, pieces
from conditioning.runtime.runner import Runner, builtin_errors, upload
from conditioning.runtime.session import Session, int8_weight_levels, open_graph

# On the CPU, about what stays in the cache between operators. On a GPU, enough to fill it.
_PIECE_TOKENS = {"cpu": 1024, "cuda": 16_384}
_CUDA_OPTIONS = {"graphs", "overlap"}


def cuda_options(device: Device) -> set[str]:
    """The optimisations that CONDITIONING_CUDA turns on. None has run on a GPU, so none is on."""
    names = set(os.environ.get("CONDITIONING_CUDA", "").replace(",", " ").split())
    if unknown := names - _CUDA_OPTIONS:
        raise ValueError(f"CONDITIONING_CUDA takes graphs and overlap, not {', '.join(unknown)}")
    return names if device.is_cuda else set()


@dataclass(frozen=True)
class PackedRunner(Runner):
    session: Session
    device: Device
    output: str
    dim: int
    pad_row: int | None  # the table's row for padded positions, which otherwise hold zeros
    overlap: bool

    @classmethod
    def open(
        cls,
        encoder: Encoder,
        device: Device,
        precision: str,
        pad_row: int | None,
        meanwhile: Callable[[], object] | None = None,
    ) -> "PackedRunner":
        """`meanwhile` is called while ONNX Runtime lays out the weights, which needs no GIL."""
        options = cuda_options(device)

        def build() -> Graph:
            levels = int8_weight_levels() if precision == "int8" else 127
            return packed_graph(encoder, precision, levels)

        def start(graph: Graph) -> Executor:
            if "graphs" in options:
                return GraphExecutor(open_graph(graph, device, enable_cuda_graph=1), device)
            return Executor(open_graph(graph, device), device)

        if meanwhile is None:
            executor = start(build())
        else:
            with ThreadPoolExecutor(1) as pool:
                starting = pool.submit(start, build())
                meanwhile()
                executor = starting.result()
        session = Session(executor, lambda: start(build()), device)
        return cls(session, device, encoder.output, encoder.dim, pad_row, "overlap" in options)

    def sharing(self, encoder: Encoder) -> "PackedRunner":
        """A runner for another output of the same graph."""
        return replace(self, output=encoder.output, dim=encoder.dim)

    def run(self, tokens: Tokens) -> Floats:
        ids, computed = tokens.ids, self._computed(tokens)
        lengths = computed.sum(axis=1)
        states = np.zeros((*ids.shape, self.dim), dtype=np.float32)
        executor: Executor = self.session.get()

        def encode(rows: Ints) -> None:
            texts, times = np.nonzero(computed[rows])
            texts = rows[texts]
            packed = pack(ids[texts, times], lengths[rows])
            with builtin_errors(packed.ids.shape[1]):
                states[texts, times] = executor.to_host(packed, self.output)

        # Texts of like length pack tightly, into narrow rows.
        order = longest_first(lengths)
        self._each(encode, pieces(order, lengths, _PIECE_TOKENS[self.device.kind]))
        return states

    def run_on_device(self, tokens: Tokens) -> Any:
        """Each piece is a run of the batch, so it writes one stretch of the result directly."""
        ids, computed = tokens.ids, self._computed(tokens)
        if not computed.any():
            return upload(np.zeros((*ids.shape, self.dim), dtype=np.float32), self.device)
        lengths, (batch, time) = computed.sum(axis=1), ids.shape
        states = ort.OrtValue.ortvalue_from_shape_and_type(
            [batch, time, self.dim], np.float32, self.device.kind, self.device.index
        )
        executor: Executor = self.session.get()

        def encode(rows: Ints) -> None:
            real = computed[rows]
            packed = pack(ids[rows][real], lengths[rows])
            select = np.full(real.shape, -1, dtype=np.int64)
            select[real] = packed.select
            address = states.data_ptr() + int(rows[0]) * time * self.dim * 4
            target = Target(address, (select.size, self.dim))
            with builtin_errors(packed.ids.shape[1]):
                executor.to_device(packed._replace(select=select.ravel()), self.output, target)

        # Padding is not computed, but it is written, so it counts for a little.
        sizes = np.maximum(lengths, time // 16 + 1)
        self._each(encode, pieces(np.arange(batch), sizes, _PIECE_TOKENS[self.device.kind]))
        return states

    def _computed(self, tokens: Tokens) -> np.ndarray:
        return tokens.mask if self.pad_row is None else np.ones_like(tokens.mask)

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
