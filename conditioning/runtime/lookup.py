"""A bare table on the CPU, where copying its rows is all the work."""

import numpy as np

from conditioning.checkpoint.tensors import to_float32
from conditioning.encoders.encoder import Lookup
from conditioning.machine import in_threads
from conditioning.results import Floats, Tokens
from conditioning.runtime.devices import Device
from conditioning.runtime.runner import Runner

# A table up to this many values is held as float32. A larger one is read where it lies.
_HELD_VALUES = 1 << 24
_PIECE_VALUES = 1 << 20


class LookupRunner(Runner):
    def __init__(self, lookup: Lookup, has_pad_row: bool) -> None:
        self.device = Device()
        self._has_pad_row = has_pad_row
        self._table: np.ndarray = lookup.table.mapped()
        if lookup.projection or self._table.size <= _HELD_VALUES:
            self._table = to_float32(self._table)
        if lookup.projection:
            self._table = self._table @ lookup.projection.read().T
        self.dim = self._table.shape[1]

    def run(self, tokens: Tokens) -> Floats:
        table, ids = self._table, tokens.ids.ravel()
        is_plain_copy = self._has_pad_row and table.dtype == np.float32
        if is_plain_copy and len(ids) * self.dim <= _PIECE_VALUES:
            return table.take(tokens.ids, axis=0)
        allocate = np.empty if self._has_pad_row else np.zeros
        states = allocate((*tokens.ids.shape, self.dim), dtype=np.float32)
        flat = states.reshape(-1, self.dim)
        slots = np.arange(len(ids)) if self._has_pad_row else np.flatnonzero(tokens.mask)

        def copy(part: slice) -> None:
            if is_plain_copy:
                table.take(ids[part], axis=0, out=flat[part], mode="clip")  # "raise" would buffer.
            else:
                flat[slots[part]] = to_float32(table.take(ids[slots[part]], axis=0))

        in_threads(copy, len(slots), max(_PIECE_VALUES // self.dim, 1))
        return states

    def close(self) -> None:
        """A table holds only host memory, which goes with the object."""
