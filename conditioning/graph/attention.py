"""Attention over rows that hold several texts: who sees whom, and where each token stands."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from conditioning.common.limits import MAX_SHARED_WIDTH
from conditioning.graph.builder import Graph, Value

# Not minus infinity, which some kernels turn into NaN. A power of two scales without rounding.
_HIDDEN = -(2.0**100)
# On CUDA a row's width is a multiple of this. Attention is fused only then, and Gather and Clip,
# which size their grids in float32, could otherwise leave their last elements unwritten.
WIDTH_MULTIPLE = 16


@dataclass(frozen=True)
class Rotation:
    """A rotary position embedding."""

    head_size: int
    theta: float
    adjacent: bool = False  # pairs are (2i, 2i + 1), not (i, i + head_size / 2)
    slowdown: float = 1.0


class Attention:
    def __init__(self, graph: Graph, positions: Value, segments: Value, limit: int) -> None:
        """Both values are `[rows, width]`. A token sees those of its own segment."""
        self._graph = graph
        self.positions = positions
        self._segments = segments
        self._limit = limit
        self._biases: dict[tuple[int, int] | None, Value] = {}
        self._angles: dict[Rotation, tuple[Value, Value]] = {}

    def _pairwise(self, kind: str, value: Value) -> Value:
        """`[rows, 1, query, key]`, from the key's value and the query's."""
        graph = self._graph
        return graph.op(kind, graph.unsqueeze(value, 1, 2), graph.unsqueeze(value, 1, 3))

    @cached_property
    def _same_text(self) -> Value:
        return self._pairwise("Equal", self._segments)

    @cached_property
    def _distance(self) -> Value:
        return self._pairwise("Sub", self.positions)

    def _clipped_distance(self, back: int, ahead: int) -> Value:
        bounds = (self._graph.constant(bound, np.int64) for bound in (-back, ahead))
        return self._graph.op("Clip", self._distance, *bounds)

    def bias(self, window: tuple[int, int] | None = None) -> Value:
        """The bias that hides other texts, and keys beyond `window` (tokens back, ahead)."""
        if window not in self._biases:
            graph, seen = self._graph, self._same_text
            if window:
                near = graph.op("Equal", self._distance, self._clipped_distance(*window))
                seen = graph.op("And", seen, near)
            levels = (graph.constant(level, np.float32) for level in (0, _HIDDEN))
            self._biases[window] = graph.op("Where", seen, *levels)
        return self._biases[window]

    def relative_bias(self, by_distance: np.ndarray) -> Value:
        """`bias()` plus a table `[heads, 2 * reach + 1]`, whose ends serve farther keys too."""
        graph, reach = self._graph, by_distance.shape[1] // 2
        index = graph.op("Add", self._clipped_distance(reach, reach), graph.constant(reach))
        index = graph.op("Squeeze", index, graph.constant([1], np.int64))
        values = graph.op("Gather", graph.constant(by_distance.T), index)
        return graph.op("Add", graph.op("Transpose", values, perm=[0, 3, 1, 2]), self.bias())

    def rotate(self, x: Value, heads: int, rotation: Rotation) -> Value:
        graph = self._graph
        if rotation not in self._angles:
            # In float32 at every step, as the models compute them.
            exponents = np.arange(0, rotation.head_size, 2, dtype=np.float32) / rotation.head_size
            speeds = 1 / np.float32(rotation.theta) ** exponents / np.float32(rotation.slowdown)
            # The operator wants a table as long as a row, however small its positions are.
            widest = max(self._limit + -self._limit % WIDTH_MULTIPLE, MAX_SHARED_WIDTH)
            steps = np.arange(widest, dtype=np.float32)
            angles = np.outer(steps, speeds)
            self._angles[rotation] = graph.constant(np.cos(angles)), graph.constant(np.sin(angles))
        inputs = x, self.positions, *self._angles[rotation]
        return graph.op(
            "RotaryEmbedding", *inputs, interleaved=int(rotation.adjacent), num_heads=heads
        )

    def attend(self, q: Value, k: Value, v: Value, heads: int, bias: Value, scale: float) -> Value:
        inputs = q, k, v, "", "", bias
        return self._graph.op("MultiHeadAttention", *inputs, num_heads=heads, scale=float(scale))

    def repeat_heads(self, x: Value, heads: int, times: int) -> Value:
        """Give each query head its own copy of the key or value head that it shares."""
        graph = self._graph
        copies = graph.constant(np.repeat(np.arange(heads), times), np.int64)
        repeated = graph.op("Gather", graph.reshape(x, 0, 0, heads, -1), copies, axis=2)
        return graph.reshape(repeated, 0, 0, -1)
