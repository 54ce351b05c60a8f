"""A table, which stays in host memory, since copying its rows is all the work."""

from functools import cached_property

import numpy as np

from conditioning.checkpoint.tensors import to_float32
from conditioning.checkpoint.versions import Watch
from conditioning.common.threads import in_threads
from conditioning.encoders.specs import TableSpec
from conditioning.results import Floats, Ragged, mask_of
from conditioning.runtime.devices import Device
from conditioning.runtime.probe import resolve
from conditioning.runtime.recycling import Recycler
from conditioning.runtime.runner import Runner

# A table up to this many values is held as float32. A larger one is read where it lies.
_HELD_VALUES = 1 << 24
_PIECE_VALUES = 1 << 20
# Up to here, starting a thread takes longer than it saves.
_ONE_THREAD_VALUES = 1 << 22


class TableRunner(Runner):
    def __init__(self, spec: TableSpec, device: Device) -> None:
        self._device = device
        self._spec = spec
        self._pad_row: int | None = None
        self._table: np.ndarray = spec.table.mapped()
        is_held = spec.projection or self._table.size <= _HELD_VALUES
        self._watch = None if is_held else Watch([spec.table.version])
        self._memory = Recycler()
        if is_held:
            self._table = to_float32(self._table)
        if spec.projection:
            self._table = self._table @ spec.projection.read().T
        self.rows, self.dim = self._table.shape

    @cached_property
    def device(self) -> Device:  # type: ignore[override]
        """Where `on_device` puts results. Only asking for it starts CUDA."""
        return resolve(self._device)

    def fit(self, vocab_size: int) -> None:
        self._pad_row = self._spec.pad_row(vocab_size)

    def run(self, rows: Ragged, width: int) -> Floats:
        if self._watch is None:
            return self._look_up(rows, width)
        self._watch.check()
        states = self._look_up(rows, width)
        self._watch.check()
        return states

    def _look_up(self, rows: Ragged, width: int) -> Floats:
        table, ids, shape = self._table, rows.ids, (len(rows.lengths), width, self.dim)
        slots = None  # where the ids go, unless they fill the result
        if len(ids) < shape[0] * width:
            real = mask_of(rows.lengths, width).ravel()
            if self._pad_row is None:
                slots = np.flatnonzero(real)
            else:
                ids = np.full(len(real), self._pad_row)
                ids[real] = rows.ids
        is_plain_copy = slots is None and table.dtype == np.float32
        if is_plain_copy and len(ids) * self.dim <= _ONE_THREAD_VALUES:
            return table.take(ids, axis=0).reshape(shape)
        states = self._memory.empty(shape) if slots is None else np.zeros(shape, dtype=np.float32)
        flat = states.reshape(-1, self.dim)

        def copy(part: slice) -> None:
            if is_plain_copy:
                table.take(ids[part], axis=0, out=flat[part], mode="clip")  # "raise" would buffer.
            else:
                flat[part if slots is None else slots[part]] = to_float32(table[ids[part]])

        in_threads(copy, len(ids), max(_PIECE_VALUES // self.dim, 1))
        return states

    def close(self) -> None:
        self._memory.close()
