"""Matrix products in float32 and float16. All else in a graph is float32 at every precision."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from conditioning.checkpoint.tensors import Tensor

if TYPE_CHECKING:  # Naming a precision needs no protobuf.
    from conditioning.graph.builder import Graph, Value

Shape = tuple[int, int]
# Runs a small graph on this machine's processor, and returns its output.
Run = Callable[["Graph", Mapping[str, np.ndarray]], np.ndarray]


@dataclass(frozen=True)
class Precision:
    """float32. Each other precision overrides what it does differently."""

    name: ClassVar[str] = "float32"
    runs_on_cuda: ClassVar[bool] = True
    can_overflow: ClassVar[bool] = False

    def tuned(self, run: Run) -> "Precision":
        """This precision, fitted to the processor."""
        return self

    def aligned(self, width: int) -> int:
        """The size to round an inner width such as 1331 up to, with zeros."""
        return width

    def balanced(self, gate: Tensor, up: Tensor, down: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The weights of an equal gated MLP that loses less at this precision."""
        return gate, up, down

    def multiply(
        self, graph: "Graph", x: "Value", weight: Tensor, shape: Shape | None = None
    ) -> "Value":
        """`x · weightᵀ`, with the weight padded to `shape`, whose sizes come from `aligned`."""
        # A float32 weight is read straight from its file.
        stored = graph.weight(weight if weight.dtype == "F32" else weight.read())
        return graph.op("FusedMatMul", x, stored, transB=1)

    def multiply_stacked(self, graph: "Graph", x: "Value", weights: Sequence[Tensor]) -> "Value":
        """The products with several weights, side by side, in one launch on CUDA."""
        return graph.op("FusedMatMul", x, graph.weight(_stacked(weights)), transB=1)


class Float16(Precision):
    name = "float16"
    can_overflow = True

    def aligned(self, width: int) -> int:
        return width + -width % 16  # Tensor cores want a multiple of this.

    def multiply(
        self, graph: "Graph", x: "Value", weight: Tensor, shape: Shape | None = None
    ) -> "Value":
        return self._product(graph, x, weight.read(), shape)

    def multiply_stacked(self, graph: "Graph", x: "Value", weights: Sequence[Tensor]) -> "Value":
        return self._product(graph, x, _stacked(weights))

    def _product(
        self, graph: "Graph", x: "Value", weight: np.ndarray, shape: Shape | None = None
    ) -> "Value":
        values = np.zeros(shape or weight.shape, dtype=np.float16)
        with np.errstate(over="ignore"):  # The check of each result reports it.
            values[: weight.shape[0], : weight.shape[1]] = weight
        product = graph.op("MatMul", graph.cast(x, "float16"), graph.constant(values.T))
        return graph.cast(product, "float32")


def _stacked(weights: Sequence[Tensor]) -> np.ndarray:
    return np.concatenate([weight.read() for weight in weights])


FLOAT32 = Precision()
