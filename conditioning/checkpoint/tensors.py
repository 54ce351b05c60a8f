"""The tensors of a safetensors checkpoint, whole or sharded. Only those asked for are read."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from conditioning.checkpoint.folders import Folder
from conditioning.checkpoint.versions import FileVersion
from conditioning.common.files import check_file
from conditioning.errors import FormatError
from conditioning.results import Floats

# BF16 is held as its bits: importing ml_dtypes takes longer than loading most models.
_FLOATS = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_STORAGE = _FLOATS | {"U8": "u1"}
INDEX_SUFFIX = ".safetensors.index.json"


def to_float32(stored: NDArray[Any]) -> Floats:
    if stored.dtype == np.uint16:
        bits: NDArray[np.uint32] = np.left_shift(stored, 16, dtype=np.uint32)
        return bits.view(np.float32)
    return stored.astype(np.float32)


@dataclass(frozen=True)
class Tensor:
    file: Path
    dtype: str
    shape: tuple[int, ...]
    offset: int  # from the start of the file
    size: int  # in bytes
    stamp: tuple[int, int] | None = field(default=None, kw_only=True)  # by default, as it is now

    def __post_init__(self) -> None:
        object.__setattr__(self, "stamp", self.version.stamp)

    @property
    def version(self) -> FileVersion:
        """The file as it was when this tensor was found in it."""
        return FileVersion(self.file, self.stamp) if self.stamp else FileVersion.of(self.file)

    def mapped(self) -> NDArray[Any]:
        """The stored values, which take memory only where they are touched."""
        self.version.check()
        return np.asarray(np.memmap(self.file, _STORAGE[self.dtype], "r", self.offset, self.shape))

    def read(self) -> Floats:
        return to_float32(self.mapped())

    def split(self, count: int) -> list["Tensor"]:
        """Equal parts along the first axis."""
        shape, size = (self.shape[0] // count, *self.shape[1:]), self.size // count
        offsets = range(self.offset, self.offset + self.size, size)
        return [replace(self, shape=shape, offset=offset, size=size) for offset in offsets]


def read_header(file: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """A file's tensors and metadata. The library validates it, but does not tell offsets."""
    stamp = FileVersion.of(file).stamp
    try:
        with safe_open(check_file(file), framework="numpy"):
            pass
    except SafetensorError as error:
        raise FormatError(
            f"{file} is truncated or is not a safetensors file ({error}); download it again"
        ) from None
    with file.open("rb", buffering=0) as stream:  # A buffer would read 128 KiB of tensors.
        length = int.from_bytes(stream.read(8), "little")
        header = json.loads(stream.read(length))
    metadata = header.pop("__metadata__", None) or {}
    tensors = {}
    for name, entry in header.items():
        begin, end = entry["data_offsets"]
        shape, offset = tuple(entry["shape"]), 8 + length + begin
        tensors[name] = Tensor(file, entry["dtype"], shape, offset, end - begin, stamp=stamp)
    return tensors, metadata


class Checkpoint:
    def __init__(self, folder: Folder, name: str) -> None:
        """`name` is a safetensors file or an index. A shard is fetched at its first use."""
        self.folder = folder
        self.label = f"{folder}/{name}"
        self.metadata: dict[str, str] = {}
        self.files: list[Path] = []
        self._tensors: dict[str, Tensor] = {}
        self._parent = PurePosixPath(name).parent
        if name.endswith(INDEX_SUFFIX):
            self._shards: dict[str, str] = folder.json(name).get("weight_map", {})
            files = self._shards.values() if isinstance(self._shards, dict) else [None]
            if not all(isinstance(file, str) for file in files):
                raise FormatError(f"the weight_map of {self.label} does not map names to files")
        else:
            self._open(name)
            self._shards = dict.fromkeys(self._tensors, name)

    def __contains__(self, name: str) -> bool:
        return name in self._shards

    @property
    def names(self) -> list[str]:
        return list(self._shards)

    def config(self) -> dict[str, Any]:
        """The transformers config beside the weights."""
        return self.folder.json(str(self._parent / "config.json"))

    def known_shape(self, name: str) -> tuple[int, ...] | None:
        """A tensor's shape, where telling it needs no download."""
        return self._tensors[name].shape if name in self._tensors else None

    def tensor(self, name: str, *shape: int | None) -> Tensor:
        """A float tensor that has to have this shape, in which None is any size."""
        if name in self._shards and name not in self._tensors:
            shard = self._shards[name]
            if PurePosixPath(shard).name != shard:
                raise FormatError(f"{self.label} names a shard outside its folder: {shard}")
            self._open(str(self._parent / shard))
        if name not in self._tensors:
            raise FormatError(f"{self.label} has no tensor {name}, which its config calls for")
        tensor = self._tensors[name]
        if tensor.dtype not in _FLOATS:
            raise FormatError(
                f"{name} in {self.label} is {tensor.dtype}; only F32, F16 and BF16 are "
                "supported, so use a checkpoint that is not quantised"
            )
        sizes = zip(shape, tensor.shape, strict=False)
        if len(shape) != len(tensor.shape) or any(want not in (None, got) for want, got in sizes):
            expected = ", ".join("any" if size is None else str(size) for size in shape)
            raise FormatError(
                f"{name} in {self.label} has shape {list(tensor.shape)}, "
                f"but the model's config calls for [{expected}]"
            )
        return tensor

    def _open(self, name: str) -> None:
        file = self.folder.path(name)
        tensors, metadata = read_header(file)
        self.files.append(file)
        self._tensors |= tensors
        self.metadata |= metadata
