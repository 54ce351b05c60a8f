"""The folder that a corpus is written to, and reading it back. docs/corpora.md has the format."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, overload

import numpy as np
from safetensors.numpy import load_file, save_file

from conditioning.checkpoint.tensors import read_header
from conditioning.common.files import PARTIAL_SUFFIX, read_json, written_whole
from conditioning.errors import FormatError, NotFoundError
from conditioning.results import Condition, Floats, Ints, Tokens, mask_of

FORMAT = "tts-conditioning-shards"
FORMAT_VERSION = 1
_MANIFEST = "manifest.json"
_SHARDS = "shard-*.safetensors"


def check_destination(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise FileExistsError(f"{folder} is a file; with --input, --output names a folder")
    if folder.is_dir() and any(folder.iterdir()) and not overwrite:
        unfinished = any(folder.glob(_SHARDS)) and not (folder / _MANIFEST).exists()
        state = "holds an unfinished run" if unfinished else "is not empty"
        raise FileExistsError(f"{folder} {state}; pass --overwrite, or name another folder")
    if (manifest := folder / _MANIFEST).exists() and FORMAT.encode() not in manifest.read_bytes():
        raise FileExistsError(f"{manifest} is another program's file; name another folder")


class ShardWriter:
    """Shards are written one by one, and the manifest last: a folder without it is unfinished."""

    def __init__(self, folder: Path, model: Mapping[str, Any], pad_id: int) -> None:
        self._folder = folder
        self._model = dict(model)
        self._pad_id = pad_id
        self._run = os.urandom(8).hex()
        self._shards: list[dict[str, Any]] = []

    def _start(self) -> None:
        """Put off until there is something to write, so an early error leaves all as it was."""
        if self._shards:
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        for pattern in (_MANIFEST, _SHARDS, f".*{PARTIAL_SUFFIX}"):
            for file in self._folder.glob(pattern):
                file.unlink()

    def write(self, lines: Ints, tokens: Tokens, states: Floats | None) -> None:
        self._start()
        ids, mask = tokens
        tensors: dict[str, np.ndarray] = {
            "lines": lines,
            "lengths": mask.sum(axis=1),
            "ids": ids[mask],
        }
        if states is not None:
            tensors["states"] = states[mask]
            padding = np.argwhere(~mask)[:1]
            # A copy of one padded position: zeros, or the pad row of a table.
            tensors["pad_state"] = states[tuple(padding.T)].sum(axis=0)
        metadata = {
            "format": FORMAT,
            "format_version": str(FORMAT_VERSION),
            "model": json.dumps(self._model),
            "run": self._run,
            "width": str(ids.shape[1]),
            "pad_id": str(self._pad_id),
        }
        name = _SHARDS.replace("*", f"{len(self._shards):06d}")
        with written_whole(self._folder / name) as scratch:
            save_tensors(tensors, scratch, metadata)
        self._shards.append({"file": name, "rows": len(lines)})

    def finish(self) -> None:
        self._start()
        manifest = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "model": self._model,
            "run": self._run,
            "rows": sum(shard["rows"] for shard in self._shards),
            "shards": self._shards,
        }
        with written_whole(self._folder / _MANIFEST) as scratch:
            scratch.write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")


def save_tensors(tensors: dict[str, np.ndarray], path: Path, metadata: dict[str, str]) -> None:
    # The library writes through a private temporary file, whose mode the result would keep.
    path.touch()
    mode = path.stat().st_mode
    save_file(tensors, path, metadata)
    path.chmod(mode)


Batch = Condition | Tokens


@overload
def read_shards(
    folder: str | os.PathLike[str], *, with_lines: Literal[False] = False
) -> Iterator[Batch]: ...
@overload
def read_shards(
    folder: str | os.PathLike[str], *, with_lines: Literal[True]
) -> Iterator[tuple[Ints, Batch]]: ...
def read_shards(
    folder: str | os.PathLike[str], *, with_lines: bool = False
) -> Iterator[Batch | tuple[Ints, Batch]]:
    """The batches that `conditioning encode --input` wrote, in the input's order.

    Each is a `Condition`, or `Tokens` after `--ids-only`. `with_lines` yields pairs of each
    row's source line and the batch. The whole folder is checked before the first is read.
    """
    batches = map(_read_shard, _checked_files(Path(folder)))
    return batches if with_lines else (batch for _, batch in batches)


def _checked_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise NotFoundError(f"{folder} is not a folder")
    if not (folder / _MANIFEST).is_file():
        raise FormatError(
            f"{folder} has no {_MANIFEST}, so it is unfinished or holds no shards; "
            "run `conditioning encode` again with --overwrite"
        )
    manifest = read_json(folder / _MANIFEST)
    if manifest.get("format") != FORMAT:
        raise FormatError(f"{folder / _MANIFEST} was not written by `conditioning encode`")
    if manifest.get("format_version") != FORMAT_VERSION:
        raise FormatError(
            f"{folder} has format version {manifest.get('format_version')}, and this release "
            f"reads {FORMAT_VERSION}; upgrade tts-conditioning"
        )
    files = [folder / Path(shard["file"]).name for shard in manifest["shards"]]
    for file in files:
        if not file.is_file():
            raise NotFoundError(f"{file} is missing, though the manifest lists it")
        if read_header(file)[1].get("run") != manifest["run"]:
            raise FormatError(f"{file} is from another run than its manifest")
    return files


def _read_shard(file: Path) -> tuple[Ints, Batch]:
    metadata, tensors = read_header(file)[1], load_file(file)
    mask = mask_of(tensors["lengths"], int(metadata["width"]))
    if "states" not in tensors:
        ids = np.full(mask.shape, int(metadata["pad_id"]), dtype=np.int64)
        ids[mask] = tensors["ids"]
        return tensors["lines"], Tokens(ids, mask)
    states = np.zeros((*mask.shape, len(tensors["pad_state"])), dtype=np.float32)
    if tensors["pad_state"].any():
        states[:] = tensors["pad_state"]
    states[mask] = tensors["states"]
    return tensors["lines"], Condition(states, mask)
