"""Running a user's own ONNX encoder, on the inputs that its graph asks for."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from conditioning.encoders.specs import OnnxSpec
from conditioning.errors import FormatError
from conditioning.results import Floats, Ints, Ragged, mask_of
from conditioning.runtime.devices import Device
from conditioning.runtime.packing import longest_first
from conditioning.runtime.runner import Runner, builtin_errors, runtime_cause
from conditioning.runtime.session import Session, open_session, session_options

_USUAL_OUTPUTS = ("last_hidden_state", "states", "token_embeddings", "hidden_states")
_PIECE_TOKENS = {"cpu": 2048, "cuda": 16_384}


def _read_output(session: Any, file: Path) -> str:
    outputs = session.get_outputs()
    names: list[str] = [each.name for each in outputs if len(each.shape) in (0, 3)]
    if not names:
        shapes = ", ".join(f"{each.name} {each.shape}" for each in outputs)
        raise FormatError(f"{file} has no output of shape [batch, time, dim], only {shapes}")
    return next((name for name in _USUAL_OUTPUTS if name in names), names[0])


class OnnxRunner(Runner):
    def __init__(self, spec: OnnxSpec, device: Device) -> None:
        self._spec = spec
        self.device = device
        session = self._open()
        self._session = Session(session, self._open, device)
        self.output = _read_output(session, spec.file)

    def _open(self) -> Any:
        try:
            return open_session(str(self._spec.file), session_options(), self.device)
        except Exception as error:
            if (cause := runtime_cause(error)) is None:
                raise
            raise FormatError(
                f"{self._spec.file} is truncated or is not an ONNX model that loads: {cause}"
            ) from None

    def fit(self, vocab_size: int) -> None:
        """One call tells the width of the states, and whether the table has the highest id."""
        ids = np.full((1, min(3, self._spec.fixed_time or 3)), vocab_size - 1)
        try:
            states = self._call(ids, ids >= 0)
        except RuntimeError as error:
            raise FormatError(
                f"{self._spec.file} fails on the id {vocab_size - 1}; the tokenizer, with "
                f"{vocab_size} tokens, may not fit its table: {error}"
            ) from None
        self.dim, self.rows = int(states.shape[2]), vocab_size

    def run(self, rows: Ragged, width: int) -> Floats:
        states = np.zeros((len(rows.lengths), width, self.dim), dtype=np.float32)
        for chosen in self._pieces(rows.lengths):
            piece = rows.take(chosen)
            real = mask_of(piece.lengths, piece.longest)
            ids = np.zeros(real.shape, dtype=np.int64)
            ids[real] = piece.ids
            states[chosen, : piece.longest] = np.where(real[..., None], self._call(ids, real), 0)
        return states

    def _pieces(self, lengths: Ints) -> Iterator[Ints]:
        """Rows of like length, longest first. Without a mask, only equal ones can go together."""
        order = longest_first(lengths)
        while len(order):
            longest = int(lengths[order[0]])
            room = _PIECE_TOKENS[self.device.kind] // (self._spec.fixed_time or longest)
            rows = order[: self._spec.fixed_batch or max(room, 1)]
            rows = rows[lengths[rows] >= (0.75 * longest if self._spec.has_mask else longest)]
            yield rows
            order = order[len(rows) :]

    def _call(self, ids: Ints, mask: np.ndarray) -> np.ndarray:
        batch, time = ids.shape
        shape = (self._spec.fixed_batch or batch, self._spec.fixed_time or time)
        if shape != ids.shape:
            margins = ((0, shape[0] - batch), (0, shape[1] - time))
            ids, mask = np.pad(ids, margins), np.pad(mask, margins)
        positions = np.broadcast_to(np.arange(shape[1]), shape)
        values = {"ids": ids, "mask": mask, "types": np.zeros_like(ids), "positions": positions}
        feeds = {
            each.name: values[each.role].astype(each.dtype, order="C") for each in self._spec.inputs
        }
        with builtin_errors(time):
            states: np.ndarray = self._session.get().run([self.output], feeds)[0]
        if states.ndim != 3 or states.shape[:2] != shape:
            raise FormatError(
                f"{self._spec.file} gives {self.output} of shape {list(states.shape)} for ids of "
                f"shape {list(shape)}; an encoder gives one vector for each token"
            )
        return states[:batch, :time]

    def close(self) -> None:
        self._session.close()
