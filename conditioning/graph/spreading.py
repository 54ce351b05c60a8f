"""Rotations that spread a few large features over the others, in a graph and in NumPy alike.

Trained models put most of a token's size into a few features, and rounding would leave the rest a
handful of levels. Rotating both an input and its weight keeps their product.
"""

import math
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from conditioning.results import Floats

if TYPE_CHECKING:
    from conditioning.graph.builder import Graph, Value

BLOCK = 64  # A width is best a multiple of this.
# Up to this width, two small rotations that mix all features cost about what one of BLOCK does.
_WIDEST_MIXED = 1280


class Spreader(NamedTuple):
    within: Floats  # rotates each block of neighbouring features
    across: Floats | None  # then mixes the blocks

    def apply(self, rows: Floats) -> Floats:
        blocks = rows.reshape(len(rows), -1, len(self.within)) @ self.within
        return (blocks if self.across is None else self.across @ blocks).reshape(rows.shape)

    def add_to(self, graph: "Graph", x: "Value") -> "Value":
        def shared(matrix: Floats) -> "Value":
            return graph.once(("spreader", matrix.tobytes()), lambda: graph.weight(matrix))

        blocks = graph.reshape(x, 0, 0, -1, len(self.within))
        blocks = graph.op("MatMul", blocks, shared(self.within))
        if self.across is not None:
            blocks = graph.op("MatMul", shared(self.across), blocks)
        return graph.reshape(blocks, 0, 0, -1)


@cache
def spreader(width: int) -> Spreader:
    if width > _WIDEST_MIXED:
        return Spreader(_hadamard(math.gcd(width, BLOCK)), None)
    size = math.gcd(width, BLOCK // 2)
    return Spreader(_hadamard(size), _hartley(width // size))


def _hadamard(size: int) -> Floats:
    """A rotation whose entries have one magnitude. `size` is a power of two.

    Its factors of size 4 leave a constant as it is. The usual ones, of size 2, would gather what
    all features have in common into one.
    """
    if size == 1:
        return np.ones((1, 1), dtype=np.float32)
    factor = np.array([[1, 1], [1, -1]]) / 2**0.5 if size == 2 else 0.5 - np.eye(4)
    return np.kron(factor, _hadamard(size // len(factor))).astype(np.float32)


def _hartley(size: int) -> Floats:
    """A rotation of any size, none of whose entries is much larger than the others."""
    angles = 2 * np.pi / size * np.outer(range(size), range(size))
    return np.asarray((np.cos(angles) + np.sin(angles)) / size**0.5, dtype=np.float32)
