"""Matrix products at each precision. All else in a graph is float32 at every precision."""

from dataclasses import dataclass, field

import numpy as np

from conditioning.checkpoint.tensors import Tensor
from conditioning.encoders.graph import Graph, Value

# Tensor cores want widths that are a multiple of this.
_ALIGNMENT = 16


@dataclass
class Products:
    graph: Graph
    precision: str = "float32"
    # The largest int8 weight: less than 127 on processors whose products would saturate.
    weight_levels: int = 127
    _quantized: dict[Value, tuple[Value, Value]] = field(default_factory=dict)

    def aligned(self, width: int) -> int:
        """The size to round an inner width such as 1331 up to, with zeros."""
        return width + -width % _ALIGNMENT if self.precision == "float16" else width

    def exact(self, x: Value, weight: Tensor) -> Value:
        """`x · weightᵀ` in float32. A float32 weight is read straight from its file."""
        stored = self.graph.weight(weight if weight.dtype == "F32" else weight.read())
        return self.graph.op("FusedMatMul", x, stored, transB=1)

    def multiply(self, x: Value, weight: Tensor, shape: tuple[int, int] | None = None) -> Value:
        """`x · weightᵀ`, with the weight padded to `shape`, whose sizes come from `aligned`."""
        if self.precision == "float32":
            return self.exact(x, weight)
        if self.precision == "int8":
            return self._int8(x, weight.read())
        graph = self.graph
        values = np.zeros(shape or weight.shape, dtype=np.float16)
        with np.errstate(over="ignore"):  # The check of each result reports it.
            values[: weight.shape[0], : weight.shape[1]] = weight.read()
        product = graph.op("MatMul", graph.cast(x, "float16"), graph.constant(values.T))
        return graph.cast(product, "float32")

    def _int8(self, x: Value, weight: np.ndarray) -> Value:
        """Each token and each output has its own scale, so rows stay apart from each other."""
        graph = self.graph
        middle = graph.constant(128, np.uint8)
        if x not in self._quantized:
            # A token of zeros divides to NaN, but whatever level that gives is scaled by zero.
            peak = graph.op("ReduceMax", graph.op("Abs", x), graph.constant([-1], np.int64))
            unit = graph.constant(1 / 127, np.float32)
            self._quantized[x] = (
                graph.op("QuantizeLinear", graph.op("Div", x, peak), unit, middle),
                peak,
            )
        levels, peak = self._quantized[x]
        scales = np.maximum(np.abs(weight).max(axis=1), 1e-20) / np.float32(self.weight_levels)
        rounded = graph.constant(np.rint(weight / scales[:, None]).astype(np.int8).T)
        return graph.op(
            "MatMulIntegerToFloat", levels, rounded, peak, graph.constant(scales / 127), middle
        )
