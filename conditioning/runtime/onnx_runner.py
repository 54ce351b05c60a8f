"""Running a user's own ONNX encoder, on the inputs that its graph asks for."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from conditioning.checkpoint.versions import FileVersion
from conditioning.encoders.specs import Input, OnnxSpec
from conditioning.errors import FormatError
from conditioning.graph.attention import WIDTH_MULTIPLE
from conditioning.results import Floats, Ints, Ragged, mask_of
from conditioning.runtime.devices import Device
from conditioning.runtime.packing import longest_first
from conditioning.runtime.probe import resolve
from conditioning.runtime.runner import Runner, builtin_errors, runtime_cause
from conditioning.runtime.session import OpenGraph, Session, open_session, session_options

_USUAL_OUTPUTS = ("last_hidden_state", "states", "token_embeddings", "hidden_states")
_PIECE_TOKENS = {"cpu": 2048, "cuda": 16_384}
# CUDA's Gather and Clip size their grids in float32, and past 2**24 elements can miss the last.
# A count stays exact, with up to 16 heads, if what is left of it without its twos is within this.
_EXACT_PAIRS = 1 << 20


def _read_output(graph: OpenGraph, file: Path) -> str:
    outputs = graph.get_outputs()
    names: list[str] = [each.name for each in outputs if len(each.shape) in (0, 3)]
    if not names:
        shapes = ", ".join(f"{each.name} {each.shape}" for each in outputs)
        raise FormatError(f"{file} has no output of shape [batch, time, dim], only {shapes}")
    return next((name for name in _USUAL_OUTPUTS if name in names), names[0])


def _exactly(values: np.ndarray, wanted: Input, file: Path) -> np.ndarray:
    """`values` in the input's type, which has to hold each of them."""
    with np.errstate(over="ignore"):
        cast = values.astype(wanted.dtype, order="C")
    if cast.dtype != np.int64 and (wrong := values[cast != values]).size:
        raise FormatError(
            f"{file} takes {wanted.name} as {wanted.dtype}, which cannot hold {wrong[0]}"
        )
    return cast


class OnnxRunner(Runner):
    def __init__(self, spec: OnnxSpec, device: Device) -> None:
        self._spec = spec
        self._versions = [FileVersion.of(file) for file in spec.files]
        self.device = device = resolve(device)
        graph = self._open(device)
        self._session = Session(graph, partial(self._open, device), device)
        self.output = _read_output(graph, spec.file)

    def _open(self, device: Device) -> OpenGraph:
        try:
            return open_session(str(self._spec.file), session_options(), device, self._versions)
        except Exception as error:
            if (cause := runtime_cause(error)) is None:
                raise
            raise FormatError(
                f"{self._spec.file} is truncated or is not an ONNX model that loads: {cause}"
            ) from None

    def fit(self, vocab_size: int) -> None:
        """One call tells the width of the states, and whether the table has the highest id."""
        graph = self._session.get()
        if self.device.is_cuda:  # There, a row that the table lacks reads as zeros.
            with suppress(FormatError):  # Some operators exist only for CUDA.
                graph = self._open(Device())
        ids = np.full((1, min(3, self._spec.fixed_time or 3)), vocab_size - 1)
        try:
            states = self._call(graph, ids, ids >= 0)
        except RuntimeError as error:
            raise FormatError(
                f"{self._spec.file} fails on the id {vocab_size - 1}; the tokenizer, with "
                f"{vocab_size} tokens, may not fit its table: {error}"
            ) from None
        self.dim, self.rows = int(states.shape[2]), vocab_size

    def run(self, rows: Ragged, width: int) -> Floats:
        states = np.zeros((len(rows.lengths), width, self.dim), dtype=np.float32)
        graph = self._session.get()
        for chosen in self._pieces(rows.lengths):
            piece = rows.take(chosen)
            real = mask_of(piece.lengths, piece.longest)
            ids = np.zeros(real.shape, dtype=np.int64)
            ids[real] = piece.ids
            result = self._call(graph, ids, real)
            states[chosen, : piece.longest] = np.where(real[..., None], result, 0)
        return states

    def _pieces(self, lengths: Ints) -> Iterator[Ints]:
        """Rows of like length, longest first. Without a mask, only equal ones can go together."""
        order = longest_first(lengths)
        while len(order):
            longest = int(lengths[order[0]])
            room = _PIECE_TOKENS[self.device.kind] // (self._spec.fixed_time or longest)
            rows = order[: self._spec.fixed_batch or max(room, 1)]
            rows = rows[lengths[rows] >= (0.75 * longest if self._spec.has_mask else longest)]
            if self.device.is_cuda and len(rows) * longest**2 > _EXACT_PAIRS:
                rows = rows[: 1 << len(rows).bit_length() - 1]
            yield rows
            order = order[len(rows) :]

    def _width_for(self, time: int) -> int:
        spec = self._spec
        if self.device.is_cuda and spec.has_mask and time**2 > _EXACT_PAIRS:
            time = min(time + -time % WIDTH_MULTIPLE, spec.limit or time)
        return spec.fixed_time or time

    def _call(self, graph: OpenGraph, ids: Ints, mask: np.ndarray) -> np.ndarray:
        batch, time = ids.shape
        shape = (self._spec.fixed_batch or batch, self._width_for(time))
        if shape != ids.shape:
            margins = ((0, shape[0] - batch), (0, shape[1] - time))
            ids, mask = np.pad(ids, margins), np.pad(mask, margins)
        positions = np.broadcast_to(np.arange(shape[1]), shape)
        values = {"ids": ids, "mask": mask, "types": np.zeros_like(ids), "positions": positions}
        feeds = {
            each.name: _exactly(values[each.role], each, self._spec.file)
            for each in self._spec.inputs
        }
        with builtin_errors(time):
            states: np.ndarray = graph.run([self.output], feeds)[0]
        if states.ndim != 3 or states.shape[:2] != shape:
            raise FormatError(
                f"{self._spec.file} gives {self.output} of shape {list(states.shape)} for ids of "
                f"shape {list(shape)}; an encoder gives one vector for each token"
            )
        return states[:batch, :time]

    def close(self) -> None:
        self._session.close()
