"""A table whose rows go through a projection, or get a learned position."""

import math
from itertools import count, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conditioning.checkpoint.tensors import to_float32
from conditioning.common.threads import in_threads
from conditioning.encoders.specs import LayeredTableSpec
from conditioning.results import Floats, Ints, Ragged
from conditioning.runtime.devices import Device
from conditioning.runtime.table_runner import TableRunner

_PIECE_VALUES = 1 << 20
# 128 MB, which is touched only as it fills. Beyond that the cache starts again.
_CACHED_VALUES = 1 << 25
# So many rows of weights, and so many tokens, stay in the processor's cache together.
_BLOCK = 32


class _Cache:
    """Tokens' states. It only grows, and so needs no lock, which a fork could leave held."""

    def __init__(self, vocab_size: int, capacity: int, dim: int) -> None:
        self.states = np.empty((capacity, dim), dtype=np.float32)
        self.slots = np.full(vocab_size, -1)
        self._unused = count()

    def reserve(self, size: int) -> list[int] | None:
        slots = list(islice(self._unused, size))
        return slots if slots[-1] < len(self.states) else None


class LayeredRunner(TableRunner):
    def __init__(self, spec: LayeredTableSpec, device: Device) -> None:
        super().__init__(spec, device)
        self.dim = spec.dim
        self._layers = [(weight.read(), bias.read()) for weight, bias in spec.layers or ()]
        self._positions = spec.positions.read() if spec.positions else None
        self._cache: _Cache | None = None

    def _look_up(self, rows: Ragged, width: int) -> Floats:
        table, ids = self._projected(rows.ids) if self._layers else self._plain(rows.ids)
        positions, lengths = self._positions, rows.lengths.tolist()
        if lengths == [width]:
            row = table.take(ids, axis=0)
            if positions is not None:
                row += positions[:width]
            return row[None]
        states = self._memory.empty((len(lengths), width, self.dim))
        ends = rows.lengths.cumsum().tolist()

        def fill(part: slice) -> None:
            for row, length, end in zip(states[part], lengths[part], ends[part], strict=True):
                real, row[length:] = row[:length], 0
                table.take(ids[end - length : end], axis=0, out=real, mode="clip")
                if positions is not None:  # The row is still in the processor's cache.
                    real += positions[:length]

        in_threads(fill, len(states), max(_PIECE_VALUES // max(width * self.dim, 1), 1))
        return states

    def _plain(self, ids: Ints) -> tuple[Floats, Ints]:
        """A float32 table, and the rows of it that stand for `ids`."""
        if self._table.dtype == np.float32 and self._table.flags.aligned:
            return self._table, ids
        distinct, slots = np.unique(ids, return_inverse=True)
        return to_float32(self._table[distinct]), slots

    def _projected(self, ids: Ints) -> tuple[Floats, Ints]:
        """As `_plain`. A token's state depends on nothing else, so each is computed once."""
        cache = self._cache or self._new_cache(0)
        if not len(new := np.unique(ids[cache.slots[ids] < 0])):
            return cache.states, cache.slots[ids]
        if (slots := cache.reserve(len(new))) is None:
            new = np.unique(ids)
            cache = self._new_cache(len(new))
            slots = cache.reserve(len(new))
        cache.states[slots] = self._project(self._table[new])
        if self._watch:  # Rows of a file that has changed must not be remembered.
            self._watch.check()
        cache.slots[new] = slots
        self._cache = cache
        return cache.states, cache.slots[ids]

    def _new_cache(self, needed: int) -> _Cache:
        return _Cache(self.rows, max(min(_CACHED_VALUES // self.dim, self.rows), needed), self.dim)

    def _project(self, stored: NDArray[Any]) -> Floats:
        (first, first_bias), (second, second_bias) = self._layers
        x = _multiply(to_float32(stored), first) + first_bias
        x *= 0.5 + 0.5 * np.tanh(0.5 * x)  # SiLU, in a form that cannot overflow
        return _multiply(x, second) + second_bias

    def close(self) -> None:
        super().close()
        self._cache = None


def _multiply(x: Floats, weight: Floats) -> Floats:
    """`x @ weight.T`, token by token.

    A matrix product would round a token's state by its neighbours, and the cache would keep that.
    It is also slower for the few tokens that are new in a text.
    """
    size = math.gcd(len(weight), _BLOCK)
    blocks = weight.reshape(-1, 1, size, weight.shape[1])
    result = np.empty((len(blocks), len(x), size, 1), dtype=np.float32)

    def multiply(part: slice) -> None:
        for start in range(0, len(x), _BLOCK):
            tokens = slice(start, start + _BLOCK)
            np.matmul(blocks[part], x[tokens, :, None], out=result[part, tokens])

    in_threads(multiply, len(blocks), max(_PIECE_VALUES // blocks[0].size // 2, 1))
    return result.swapaxes(0, 1).reshape(len(x), -1)
