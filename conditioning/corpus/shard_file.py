"""One shard's file: writing it, and reading any part of it."""

import math
import os
from io import FileIO
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

from conditioning.checkpoint.tensors import read_header
from conditioning.errors import FormatError
from conditioning.results import Condition, Floats, Ints, Tokens, mask_of

STORES = ("float32", "float16")
_DTYPES = {"I64": "<i8", "F32": "<f4", "F16": "<f2", "U8": "u1"}


class Example(NamedTuple):
    """One row of a corpus, without padding.

    Attributes:
        key: The text of its `--key-column`, or None.
        line: The line of the input that it starts on, from 1.
        ids: int64 `[tokens]`.
        states: float32 `[tokens, dim]`, or None after `--ids-only`.
    """

    key: str | None
    line: int
    ids: Ints
    states: Floats | None


def key_tensors(keys: list[str]) -> dict[str, NDArray[Any]]:
    encoded = [key.encode() for key in keys]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return {"keys": np.frombuffer(b"".join(encoded), np.uint8), "key_offsets": offsets}


def save_tensors(tensors: dict[str, np.ndarray], path: Path, metadata: dict[str, str]) -> None:
    # The library writes through a private temporary file, whose mode the result would keep.
    path.touch()
    mode = path.stat().st_mode
    save_file(tensors, path, metadata)
    path.chmod(mode)


class _Stored(NamedTuple):
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    stride: int  # the bytes of one step along the first axis


def stamp_of(stream: FileIO) -> tuple[int, ...]:
    """What changes when a file is replaced or rewritten."""
    status = os.fstat(stream.fileno())
    return status.st_ino, status.st_size, status.st_mtime_ns


class ShardFile:
    """Where a shard's rows are. It holds no file open, since a corpus may have thousands.

    Rows are read, not mapped: the pages of a map would count as the process's memory.
    """

    def __init__(self, stream: FileIO) -> None:
        self.path = path = os.fspath(stream.name)
        self.stamp = stamp_of(stream)
        tensors, metadata = read_header(Path(path))
        self.run = metadata.get("run")
        try:
            self.width, self.pad_id = int(metadata["width"]), int(metadata["pad_id"])
            self._tensors = {
                name: _Stored(
                    each.offset,
                    dtype := np.dtype(_DTYPES[each.dtype]),
                    each.shape,
                    dtype.itemsize * math.prod(each.shape[1:]),
                )
                for name, each in tensors.items()
            }
            lengths = self.read(stream, "lengths")
            self._check_shapes(lengths)
        except (KeyError, IndexError, ValueError):
            raise FormatError(f"{path} is damaged, or is not a shard") from None
        self.rows = len(lengths)
        self.has_states = "states" in tensors
        self._ends = lengths.cumsum().astype(np.min_scalar_type(lengths.sum()))

    def _check_shapes(self, lengths: Ints) -> None:
        rows, tokens = len(lengths), int(lengths.sum())
        expected: dict[str, tuple[int, ...]] = {"lines": (rows,), "ids": (tokens,)}
        if "states" in self._tensors:
            expected["states"] = (tokens, *self._tensors["pad_state"].shape)
        if "keys" in self._tensors:
            expected["key_offsets"] = (rows + 1,)
        fits = all(self._tensors[name].shape == shape for name, shape in expected.items())
        if not fits or not 0 <= lengths.min() <= lengths.max() <= self.width:
            raise ValueError

    def read(
        self, stream: FileIO, name: str, start: int = 0, stop: int | None = None
    ) -> NDArray[Any]:
        """A stretch of a tensor, along its first axis."""
        offset, dtype, shape, stride = self._tensors[name]
        values = np.empty(shape if stop is None else (stop - start, *shape[1:]), dtype)
        stream.seek(offset + start * stride)
        if stream.readinto(values.data) != values.nbytes:
            raise FormatError(f"{self.path} was truncated while it was read")
        return values

    def example(self, stream: FileIO, row: int) -> Example:
        start, stop = self._ends.item(row - 1) if row else 0, self._ends.item(row)
        key = states = None
        if "keys" in self._tensors:
            first, last = self.read(stream, "key_offsets", row, row + 2).tolist()
            key = self.read(stream, "keys", first, last).tobytes().decode()
        if self.has_states:
            states = self.read(stream, "states", start, stop).astype(np.float32, copy=False)
        line = self.read(stream, "lines", row, row + 1).item()
        return Example(key, line, self.read(stream, "ids", start, stop), states)

    def pad_value(self, stream: FileIO) -> NDArray[Any]:
        """What a padded position holds: a state, or without states an id."""
        return self.read(stream, "pad_state") if self.has_states else np.array(self.pad_id, "i8")

    def batch(self, stream: FileIO) -> Condition | Tokens:
        """All rows, padded to the shard's width."""
        mask, padding = mask_of(self.read(stream, "lengths"), self.width), self.pad_value(stream)
        padded = np.zeros((*mask.shape, *padding.shape), padding.dtype)
        if padding.any():
            padded[~mask] = padding
        padded[mask] = self.read(stream, "states" if self.has_states else "ids")
        return Condition(padded, mask) if self.has_states else Tokens(padded, mask)

    def of_run(self, run: str, rows: int) -> Self:
        """This shard, if it is the one that a manifest lists."""
        if self.run != run:
            raise FormatError(
                f"{self.path} is from another run than its manifest; "
                "if the folder has been overwritten, open it again"
            )
        if self.rows != rows:
            raise FormatError(f"{self.path} has {self.rows} rows, and its manifest says {rows}")
        return self
