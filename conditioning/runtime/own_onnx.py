"""Running a user's own ONNX encoder, on the inputs that its graph asks for."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from conditioning.checkpoint.place import Place
from conditioning.errors import FormatError
from conditioning.files import check_file
from conditioning.limits import MAX_ATTENTION_TOKENS
from conditioning.results import Floats, Ints, Tokens
from conditioning.runtime.devices import Device
from conditioning.runtime.packing import longest_first
from conditioning.runtime.runner import Runner, builtin_errors, runtime_cause
from conditioning.runtime.session import Session, open_session, session_options

_ROLES = {
    "ids": ("input_ids", "ids", "tokens", "token_ids", "text_ids", "text_input_ids", "input"),
    "mask": ("attention_mask", "mask", "input_mask", "text_mask"),
    "types": ("token_type_ids", "segment_ids", "type_ids"),
    "positions": ("position_ids",),
}
_DTYPES = {"float": "float32", "double": "float64"} | {
    name: name for name in ("float16", "bool", "uint8", "int8", "int16", "int32", "int64")
}
_USUAL_OUTPUTS = ("last_hidden_state", "states", "token_embeddings", "hidden_states")
_PIECE_TOKENS = {"cpu": 2048, "cuda": 16_384}


@dataclass(frozen=True)
class Input:
    name: str
    role: str
    dtype: str


def fetch_onnx(place: Place, name: str) -> Path:
    """The graph's file, with its external data beside it."""
    for data in (f"{name}_data", f"{name}.data"):
        if place.has(data):
            check_file(place.path(data))
    return check_file(place.path(name))


def _read_inputs(session: Any, file: Path) -> list[Input]:
    inputs = []
    declared = session.get_inputs()
    for each in declared:
        roles = [role for role, names in _ROLES.items() if each.name.lower() in names]
        dtype = _DTYPES.get(each.type.removeprefix("tensor(").removesuffix(")"))
        if len(declared) == 1 and dtype in ("int32", "int64"):
            roles = ["ids"]
        if not roles or dtype is None or len(each.shape) not in (0, 2):
            raise FormatError(
                f"{file} asks for the input {each.name!r} ({each.type}, {each.shape}), which "
                "cannot be supplied: only input_ids, attention_mask, token_type_ids and "
                "position_ids can, each [batch, time]"
            )
        inputs.append(Input(each.name, roles[0], dtype))
    if not any(each.role == "ids" for each in inputs):
        raise FormatError(f"{file} has no input for token ids, such as input_ids")
    return inputs


def _read_output(session: Any, file: Path) -> str:
    outputs = session.get_outputs()
    names: list[str] = [each.name for each in outputs if len(each.shape) in (0, 3)]
    if not names:
        shapes = ", ".join(f"{each.name} {each.shape}" for each in outputs)
        raise FormatError(f"{file} has no output of shape [batch, time, dim], only {shapes}")
    return next((name for name in _USUAL_OUTPUTS if name in names), names[0])


class OnnxRunner(Runner):
    def __init__(self, file: Path, device: Device, vocab_size: int) -> None:
        self.file = file
        self.device = device
        session = self._open()
        self._session = Session(session, self._open, device)
        self.inputs = _read_inputs(session, file)
        self.output = _read_output(session, file)
        self.has_mask = any(each.role == "mask" for each in self.inputs)
        ids = next(each.name for each in self.inputs if each.role == "ids")
        shape = next(each.shape for each in session.get_inputs() if each.name == ids) or [None] * 2
        self.fixed_batch, self.fixed_time = (n if isinstance(n, int) else None for n in shape)
        if self.fixed_time and not self.has_mask:
            raise FormatError(
                f"{file} has a fixed length and no mask, so padding would count as text"
            )
        self.dim = self._probe(vocab_size)

    def _open(self) -> Any:
        try:
            return open_session(str(self.file), session_options(), self.device)
        except Exception as error:
            if (cause := runtime_cause(error)) is None:
                raise
            raise FormatError(
                f"{self.file} is truncated or is not an ONNX model that loads: {cause}"
            ) from None

    def _probe(self, vocab_size: int) -> int:
        """The width of the states. The highest id shows whether the graph's table has it."""
        ids = np.full((1, min(3, self.fixed_time or 3)), vocab_size - 1)
        try:
            states = self._call(ids, ids >= 0)
        except RuntimeError as error:
            raise FormatError(
                f"{self.file} fails on the id {vocab_size - 1}; the tokenizer, with {vocab_size} "
                f"tokens, may not fit its table: {error}"
            ) from None
        return int(states.shape[2])

    def limit(self, stated: list[Any]) -> int:
        """The most tokens that the graph takes, given what the files beside it state."""
        limits = (self.fixed_time, MAX_ATTENTION_TOKENS, *stated)
        return min(each for each in limits if isinstance(each, int) and each > 0)

    def run(self, tokens: Tokens) -> Floats:
        ids, mask = tokens
        states = np.zeros((*ids.shape, self.dim), dtype=np.float32)
        lengths = mask.sum(axis=1)
        for rows in self._pieces(lengths):
            time = lengths[rows[0]]
            real = mask[rows, :time]
            result = self._call(np.where(real, ids[rows, :time], 0), real)
            states[rows, :time] = np.where(real[..., None], result, 0)
        return states

    def _pieces(self, lengths: Ints) -> Iterator[Ints]:
        """Rows of like length, longest first. Without a mask, only equal ones can go together."""
        order = longest_first(lengths)
        while len(order):
            longest = int(lengths[order[0]])
            room = _PIECE_TOKENS[self.device.kind] // (self.fixed_time or longest)
            rows = order[: self.fixed_batch or max(room, 1)]
            rows = rows[lengths[rows] >= (0.75 * longest if self.has_mask else longest)]
            yield rows
            order = order[len(rows) :]

    def _call(self, ids: Ints, mask: np.ndarray) -> np.ndarray:
        batch, time = ids.shape
        shape = (self.fixed_batch or batch, self.fixed_time or time)
        if shape != ids.shape:
            margins = ((0, shape[0] - batch), (0, shape[1] - time))
            ids, mask = np.pad(ids, margins), np.pad(mask, margins)
        positions = np.broadcast_to(np.arange(shape[1]), shape)
        values = {"ids": ids, "mask": mask, "types": np.zeros_like(ids), "positions": positions}
        feeds = {each.name: values[each.role].astype(each.dtype, order="C") for each in self.inputs}
        with builtin_errors(time):
            states: np.ndarray = self._session.get().run([self.output], feeds)[0]
        if states.ndim != 3 or states.shape[:2] != shape:
            raise FormatError(
                f"{self.file} gives {self.output} of shape {list(states.shape)} for ids of shape "
                f"{list(shape)}; an encoder gives one vector for each token"
            )
        return states[:batch, :time]

    def close(self) -> None:
        self._session.close()
