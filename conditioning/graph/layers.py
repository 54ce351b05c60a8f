"""The layers that families are written in. Each checks the shape of the tensors that it reads.

Values are `[rows, width, features]`. A tensor's name is given without its `.weight`.
"""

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

    def under(self, prefix: str) -> "Layers":
        return replace(self, prefix=self.prefix + prefix)

    def blocks(self, name: str, count: int, *, pretrained: bool = False) -> list["Layers"]:
        """The numbered blocks under `name`. If `pretrained`, only the last quarter may use float16.

        Partway through a pretrained encoder a few tokens take on huge values. For a token near
        that threshold, any rounding before it changes the result by several percent.
        """
        beyond = f"{self.prefix}{name}.{count}."  # One block too many would go unnoticed.
        if any(each.startswith(beyond) for each in self.checkpoint.names):
            raise FormatError(
                f"{self.checkpoint.label} has {beyond}*, but its config calls for {count} layers"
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

    def gated_mlp(self, x: Value, activation: str, gate: Tensor, up: Tensor, down: Tensor) -> Value:
        """`down(activation(gate x) * up x)`."""
        multiply = self.multiply
        inner, dim = self.precision.aligned(gate.shape[0]), gate.shape[1]
        opened = self.activate(multiply(x, gate, (inner, dim)), activation)
        gated = self.graph.op("Mul", opened, multiply(x, up, (inner, dim)))
        return multiply(gated, down, (dim, inner))

    def _scale(self, name: str, norm: Norm) -> Value:
        return self.graph.weight(self.tensor(name, norm.dim).read() + np.float32(norm.offset))

    def norm(self, x: Value, name: str, norm: Norm) -> Value:
        kind = "LayerNormalization" if norm.centred else "SimplifiedLayerNormalization"
        return self.graph.op(kind, x, self._scale(name, norm), axis=-1, epsilon=float(norm.eps))

    def add_norm(
        self, x: Value, update: Value | None, name: str, norm: Norm
    ) -> tuple[Value, Value]:
        """`x + update`, and its norm."""
        # LayerNorm has a fused form too, but on the CPU it takes three times as long.
        if update is None or norm.centred:
            total = x if update is None else self.graph.op("Add", x, update)
            return total, self.norm(total, name, norm)
        kind, wanted = "SkipSimplifiedLayerNormalization", [True, False, False, True]
        inputs = update, x, self._scale(name, norm)
        normed, total = self.graph.ops(kind, wanted, *inputs, epsilon=float(norm.eps))
        return total, normed

    def head_norm(self, x: Value, scale: np.ndarray, eps: float) -> Value:
        """RMSNorm of each head. `scale` is `[head size]`, or `[heads, head size]`."""
        graph = self.graph
        heads = graph.reshape(x, 0, 0, -1, scale.shape[-1])
        shared = graph.weight(scale if scale.ndim == 1 else np.ones_like(scale[0]))
        normed = graph.op(
            "SimplifiedLayerNormalization", heads, shared, axis=-1, epsilon=float(eps)
        )
        flat = graph.reshape(normed, 0, 0, -1)
        return flat if scale.ndim == 1 else graph.op("Mul", flat, graph.weight(scale.ravel()))
