"""Matrix products in int8, for the CPU. They need no sample of texts to calibrate on."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from conditioning.checkpoint.tensors import Tensor, to_float32
from conditioning.common.threads import in_threads
from conditioning.graph.precisions import Precision, Run, Shape
from conditioning.graph.spreading import BLOCK, Spreader, spreader
from conditioning.results import Floats

if TYPE_CHECKING:
    from conditioning.graph.builder import Graph, Value

_LEVELS = 127
# Processors without VNNI add the products of two neighbouring weights in 16 bits, and clip the
# sum. They never do if the two come to 128 at most. In a wide input few features are near the
# peak, so with a little more they seldom do, and the finer weights gain more than is lost.
_SAFE_PAIR, _WIDE_PAIR, _WIDE = 128, 150, 512
# 0.5 would be best if weights told a feature's size exactly. Trained models do better with more.
_BALANCE = 0.7
_ROWS_AT_ONCE = 128  # of a weight: few enough to stay in the cache


@dataclass(frozen=True)
class Int8(Precision):
    name = "int8"
    runs_on_cuda = False
    clips_pairs: bool = False

    def tuned(self, run: Run) -> Precision:
        return Int8(_clips_pairs(run))

    def aligned(self, width: int) -> int:
        return width + -width % BLOCK

    def balanced(self, gate: Tensor, up: Tensor, down: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Scale each inner feature to about the size of the weights that read it.

        That makes the error of `down` least. The rows that make a feature tell its size.
        """
        made = _relative(_row_squares(_values(gate))) * _relative(_row_squares(_values(up)))
        readers = _values(down)
        # Each output has a scale of its own, so a large one has no more say than the others.
        shares = _relative(_row_squares(readers)) ** -2
        read = _relative(np.einsum("ij,ij,i->j", readers, readers, shares))
        factors = np.power(read / made, _BALANCE).astype(np.float32)
        return gate, _Scaled.of(up, factors[:, None]), _Scaled.of(down, np.reciprocal(factors))

    def multiply(
        self, graph: "Graph", x: "Value", weight: Tensor, shape: Shape | None = None
    ) -> "Value":
        """Each token and each output has its own scale, so rows stay apart from each other."""
        outputs, inputs = shape or weight.shape
        middle = graph.constant(128, np.uint8)
        levels, peak = graph.once(
            ("int8", x), lambda: _quantize(graph, spreader(inputs).add_to(graph, x), middle)
        )
        rounded, units = self._round(weight, (outputs, inputs), spreader(inputs))
        stored, scales = graph.weight(rounded), graph.weight(units / np.float32(_LEVELS))
        return graph.op("MatMulIntegerToFloat", levels, stored, peak, scales, middle)

    def _round(self, weight: Tensor, shape: Shape, spread: Spreader) -> tuple[np.ndarray, Floats]:
        """The padded, rotated weight as levels `[inputs, outputs]`, and each output's unit."""
        rounded, units = np.zeros(shape[::-1], np.int8), np.ones(shape[0], np.float32)
        stored, (outputs, inputs) = weight.mapped(), weight.shape
        largest_pair = _WIDE_PAIR if inputs >= _WIDE else _SAFE_PAIR

        def round_rows(part: slice) -> None:
            rows = to_float32(stored[part])
            if isinstance(weight, _Scaled):
                rows *= np.broadcast_to(weight.factors, weight.shape)[part]
            if inputs < shape[1]:
                rows = np.pad(rows, ((0, 0), (0, shape[1] - inputs)))
            rows = spread.apply(rows)
            unit = _peaks(rows) / _LEVELS
            if self.clips_pairs:
                unit = np.maximum(unit, _peaks(rows[:, :-1:2] + rows[:, 1::2]) / largest_pair)
            rows /= unit[:, None]
            rounded[:, :outputs][:, part] = np.rint(rows, out=rows).astype(np.int8).T
            units[:outputs][part] = unit

        in_threads(round_rows, outputs, _ROWS_AT_ONCE)
        return rounded, units


@dataclass(frozen=True)
class _Scaled(Tensor):
    """A weight that `_round` multiplies by `factors`."""

    factors: Floats

    @classmethod
    def of(cls, tensor: Tensor, factors: Floats) -> "_Scaled":
        return cls(**vars(tensor), factors=factors)


def _values(weight: Tensor) -> Floats:
    return weight.mapped() if weight.dtype == "F32" else weight.read()


def _row_squares(values: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->i", values, values)
    return squares


def _relative(squares: Floats) -> Floats:
    """Lengths over their mean, kept away from zero."""
    lengths = np.sqrt(squares) + 1e-20
    return np.asarray(lengths / lengths.mean() + 0.02, dtype=np.float32)


def _peaks(rows: Floats) -> Floats:
    peaks: Floats = np.abs(rows).max(axis=1, initial=1e-20)
    return peaks


def _quantize(graph: "Graph", x: "Value", middle: "Value") -> tuple["Value", "Value"]:
    """Each token as bytes about `middle`, and its largest magnitude."""
    last = graph.constant([-1], np.int64)
    # Quicker than Abs and Div, which would write and divide every feature.
    lowest = graph.op("Neg", graph.op("ReduceMin", x, last))
    peak = graph.op("Max", graph.op("ReduceMax", x, last), lowest)
    # A token of zeros becomes NaN, but whatever level that gives is scaled by zero.
    scaled = graph.op("Mul", x, graph.op("Reciprocal", peak))
    unit = graph.constant(1 / _LEVELS, np.float32)
    return graph.op("QuantizeLinear", scaled, unit, middle), peak


@cache
def _clips_pairs(run: Run) -> bool:
    from conditioning.graph.builder import Graph

    graph = Graph()
    weights = graph.constant(np.full((16, 16), _LEVELS, dtype=np.int8))
    product = graph.op("MatMulInteger", graph.input("x", "uint8", [4, 16]), weights)
    graph.output("y", graph.cast(product, "float32"), [4, 16])
    sums = run(graph, {"x": np.full((4, 16), 255, dtype=np.uint8)})
    return bool((sums != 16 * 255 * _LEVELS).any())
