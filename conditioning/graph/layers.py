"""The layers that families are written in. Each checks the shape of the tensors that it reads.

Values are `[rows, width, features]`. A tensor's name is given without its `.weight`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from conditioning.checkpoint.tensors import Checkpoint, Tensor
from conditioning.errors import FormatError
from conditioning.graph.attention import Attention
from conditioning.graph.builder import Graph, Value
from conditioning.graph.precisions import FLOAT32, Precision, Shape

_ACTIVATIONS = {
    "silu": "QuickGelu",
    "gelu": "Gelu",
    "gelu_new": "FastGelu",
    "gelu_pytorch_tanh": "FastGelu",
    "relu": "Relu",
}


@dataclass(frozen=True)
class Norm:
    """A kind of norm without bias."""

    dim: int
    eps: float
    centred: bool = False  # LayerNorm, not RMSNorm
    offset: float = 0.0  # added to the stored scale


@dataclass(frozen=True)
class Layers:
    graph: Graph
    ids: Value
    attention: Attention
    precision: Precision
    checkpoint: Checkpoint
    prefix: str = ""
    # For CUDA, where short texts are bound by launches. On the CPU the fused forms are slower.
    fused: bool = False

    def under(self, prefix: str) -> "Layers":
        return replace(self, prefix=self.prefix + prefix)

    def blocks(self, name: str, count: int, *, pretrained: bool = False) -> list["Layers"]:
        """The numbered blocks under `name`. If `pretrained`, only the last quarter may use float16.

        Partway through a pretrained encoder a few tokens take on huge values. For a token near
        that threshold, any rounding before it changes the result by several percent.
        """
        for index, expected in ((count - 1, True), (count, False)):
            block = f"{self.prefix}{name}.{index}."  # One block too many would go unnoticed.
            if any(each.startswith(block) for each in self.checkpoint.names) != expected:
                raise FormatError(
                    f"{self.checkpoint.label} has {'no tensor ' * expected}{block}*, "
                    f"but its config calls for {count} layers"
                )
        blocks = [self.under(f"{name}.{index}.") for index in range(count)]
        kept = round(0.75 * count) if pretrained else 0
        return [block.without_float16() for block in blocks[:kept]] + blocks[kept:]

    def without_float16(self) -> "Layers":
        return self.in_float32() if self.precision.can_overflow else self

    def in_float32(self) -> "Layers":
        return replace(self, precision=FLOAT32)

    def multiply(self, x: Value, weight: Tensor, shape: Shape | None = None) -> Value:
        return self.precision.multiply(self.graph, x, weight, shape)

    def multiply_each(self, x: Value, weights: Sequence[Tensor]) -> list[Value]:
        """The products of one input with several weights."""
        if not self.fused:
            return [self.multiply(x, weight) for weight in weights]
        graph = self.graph
        whole = self.precision.multiply_stacked(graph, x, weights)
        sizes = graph.constant([weight.shape[0] for weight in weights], np.int64)
        return graph.ops("Split", [True] * len(weights), whole, sizes, axis=-1)

    def tensor(self, name: str, *shape: int | None) -> Tensor:
        return self.checkpoint.tensor(f"{self.prefix}{name}.weight", *shape)

    def vector(self, full_name: str, size: int) -> Value:
        return self.graph.weight(self.checkpoint.tensor(self.prefix + full_name, size).read())

    def embed(self, table: Tensor) -> Value:
        rows = self.graph.op("Gather", self.graph.weight(table), self.ids)
        return rows if table.dtype == "F32" else self.graph.cast(rows, "float32")

    def linear(self, x: Value, name: str, shape: tuple[int, int], *, bias: bool = False) -> Value:
        """`shape` is the stored one: `(outputs, inputs)`."""
        y = self.multiply(x, self.tensor(name, *shape))
        return self.graph.op("Add", y, self.vector(f"{name}.bias", shape[0])) if bias else y

    def activate(self, x: Value, activation: str) -> Value:
        if activation not in _ACTIVATIONS:
            raise FormatError(
                f"{self.checkpoint.label}: the activation {activation} is unsupported"
            )
        options = {"alpha": 1.0} if activation == "silu" else {}
        return self.graph.op(_ACTIVATIONS[activation], x, **options)

    def gated_mlp(
        self,
        x: Value,
        activation: str,
        gate: Tensor,
        up: Tensor,
        down: Tensor,
        *,
        large_output: bool = False,
    ) -> Value:
        """`down(activation(gate x) * up x)`. With `large_output`, `down` is never float16."""
        gate, up, down = self.precision.balanced(gate, up, down)
        last = self.without_float16() if large_output else self
        inner, dim = last.precision.aligned(gate.shape[0]), gate.shape[1]
        opened = self.activate(self.multiply(x, gate, (inner, dim)), activation)
        gated = self.graph.op("Mul", opened, self.multiply(x, up, (inner, dim)))
        return last.multiply(gated, down, (dim, inner))

    def _scale(self, name: str, norm: Norm) -> Value:
        return self.graph.weight(self.tensor(name, norm.dim).read() + np.float32(norm.offset))

    def norm(self, x: Value, name: str, norm: Norm) -> Value:
        kind = "LayerNormalization" if norm.centred else "SimplifiedLayerNormalization"
        return self.graph.op(kind, x, self._scale(name, norm), axis=-1, epsilon=float(norm.eps))

    def add_norm(
        self, x: Value, update: Value | None, name: str, norm: Norm
    ) -> tuple[Value, Value]:
        """`x + update`, and its norm."""
        if update is None or not self.fused:
            total = x if update is None else self.graph.op("Add", x, update)
            return total, self.norm(total, name, norm)
        kind = "SkipLayerNormalization" if norm.centred else "SkipSimplifiedLayerNormalization"
        inputs, wanted = (update, x, self._scale(name, norm)), [True, False, False, True]
        normed, total = self.graph.ops(kind, wanted, *inputs, epsilon=float(norm.eps))
        return total, normed

    def head_norm(self, x: Value, scale: np.ndarray, eps: float) -> Value:
        """RMSNorm of each head. `scale` is `[head size]`, or `[heads, head size]`."""
        graph = self.graph
        if self.fused and scale.ndim == 2:  # A scale may vary along the second of three axes.
            inputs = graph.reshape(x, -1, *scale.shape), graph.weight(scale[None])
            normed = graph.op("SimplifiedLayerNormalization", *inputs, axis=2, epsilon=float(eps))
            return graph.op("Reshape", normed, graph.op("Shape", x))
        heads = graph.reshape(x, 0, 0, -1, scale.shape[-1])
        shared = graph.weight(scale if scale.ndim == 1 else np.ones_like(scale[0]))
        normed = graph.op(
            "SimplifiedLayerNormalization", heads, shared, axis=-1, epsilon=float(eps)
        )
        flat = graph.reshape(normed, 0, 0, -1)
        return flat if scale.ndim == 1 else graph.op("Mul", flat, graph.weight(scale.ravel()))
