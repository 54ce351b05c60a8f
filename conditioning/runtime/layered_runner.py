"""A table whose rows go through a projection, or get a learned position."""

import numpy as np

from conditioning.checkpoint.tensors import to_float32
from conditioning.checkpoint.versions import Watch
from conditioning.common.threads import in_threads
from conditioning.encoders.specs import LayeredTableSpec
from conditioning.results import Floats, Ints, Ragged
from conditioning.runtime.devices import Device
from conditioning.runtime.table_runner import TableRunner

_PIECE_VALUES = 1 << 20


class LayeredRunner(TableRunner):
    def __init__(self, spec: LayeredTableSpec, device: Device) -> None:
        super().__init__(spec, device)
        self.dim = spec.dim
        self._stored = spec.table.mapped()
        self._stored_watch = Watch([spec.table.version] if spec.layers else [])
        self._layers = [(weight.read(), bias.read()) for weight, bias in spec.layers or ()]
        self._positions = spec.positions.read() if spec.positions else None

    def run(self, rows: Ragged, width: int) -> Floats:
        states = self._projected(rows, width) if self._layers else super().run(rows, width)
        if (positions := self._positions) is not None:
            for row, length in zip(states, rows.lengths.tolist(), strict=True):
                row[:length] += positions[:length]
        return states

    def _projected(self, rows: Ragged, width: int) -> Floats:
        """A token's state depends on nothing else, so each distinct one is computed once."""
        distinct, slots = np.unique(rows.ids, return_inverse=True)
        values, lengths, ends = self._project(distinct), rows.lengths, np.cumsum(rows.lengths)
        states = np.zeros((len(lengths), width, self.dim), dtype=np.float32)

        def copy(part: slice) -> None:
            for row, length, end in zip(states[part], lengths[part], ends[part], strict=True):
                values.take(slots[end - length : end], axis=0, out=row[:length], mode="clip")

        in_threads(copy, len(states), max(_PIECE_VALUES // max(width * self.dim, 1), 1))
        return states

    def _project(self, ids: Ints) -> Floats:
        self._stored_watch.check()
        (first, first_bias), (second, second_bias) = self._layers
        # With the weights on the left, BLAS is faster for the few tokens of one text.
        x = first @ to_float32(self._stored.take(ids, axis=0)).T + first_bias[:, None]
        x *= 0.5 + 0.5 * np.tanh(0.5 * x)  # SiLU, in a form that cannot overflow
        return np.ascontiguousarray((second @ x).T + second_bias)
