"""Matrix products in int8, for the CPU."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from conditioning.checkpoint.tensors import Tensor
from conditioning.graph.precisions import Precision, Run, Shape

if TYPE_CHECKING:
    from conditioning.graph.builder import Graph, Value


@dataclass(frozen=True)
class Int8(Precision):
    name = "int8"
    runs_on_cuda = False
    weight_levels: int = 127  # the largest weight

    def tuned(self, run: Run) -> Precision:
        return Int8(_weight_levels(run))

    def multiply(
        self, graph: "Graph", x: "Value", weight: Tensor, shape: Shape | None = None
    ) -> "Value":
        """Each token and each output has its own scale, so rows stay apart from each other."""
        middle = graph.constant(128, np.uint8)

        def quantize() -> tuple["Value", "Value"]:
            # A token of zeros divides to NaN, but whatever level that gives is scaled by zero.
            peak = graph.op("ReduceMax", graph.op("Abs", x), graph.constant([-1], np.int64))
            unit = graph.constant(1 / 127, np.float32)
            return graph.op("QuantizeLinear", graph.op("Div", x, peak), unit, middle), peak

        levels, peak = graph.once(("int8", x), quantize)
        values = weight.read()
        scales = np.maximum(np.abs(values).max(axis=1), 1e-20) / np.float32(self.weight_levels)
        rounded = graph.constant(np.rint(values / scales[:, None]).astype(np.int8).T)
        return graph.op(
            "MatMulIntegerToFloat", levels, rounded, peak, graph.constant(scales / 127), middle
        )


@cache
def _weight_levels(run: Run) -> int:
    """127, or 63 on processors without VNNI, which add two byte products in 16 bits."""
    from conditioning.graph.builder import Graph

    graph = Graph()
    weights = graph.constant(np.full((16, 16), 127, dtype=np.int8))
    product = graph.op("MatMulInteger", graph.input("x", "uint8", [4, 16]), weights)
    graph.output("y", graph.cast(product, "float32"), [4, 16])
    sums = run(graph, {"x": np.full((4, 16), 255, dtype=np.uint8)})
    return 127 if (sums == 16 * 255 * 127).all() else 63
