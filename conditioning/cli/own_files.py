"""The files that a command reads, which its `--output` must never replace."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from conditioning.checkpoint.folders import FileRef, LocalFolder
from conditioning.checkpoint.sources import catalog_record
from conditioning.checkpoint.weights import find_weights
from conditioning.loading.recipe import Recipe

# What a model's folder has beside the weights.
_SETTINGS = (
    *("config.json", "*.onnx.json", "*.safetensors.index.json", "*token*.json", "tokenizer/*"),
    *("*.model", "*.tiktoken", "*vocab.json", "*merges.txt", "*grapheme*.json", "*indexer.json"),
)
_WEIGHTS = ("*.safetensors", "*.onnx", "*.onnx?data")
# In the metadata of what the commands write.
_ENCODE_MARK = rb'"model":"{\"'
_EXPORT_MARK = b"conditioning.format_version"


def refuse_own_file(output: Path, recipe: Recipe, input_path: str | None = None) -> None:
    """Raise if `output` is, under any name, the input or a part of the model."""
    if not output.exists():
        return
    if input_path and Path(input_path).exists() and output.samefile(input_path):
        raise FileExistsError(f"{output} is the input; name another place for --output")
    own = [*_named(recipe), *_settings(recipe)]
    if source := _local(recipe.source):
        own += [*_weights(source), *(() if _is_output(output) else _neighbours(source))]
    if any(each.exists() and output.samefile(each) for each in own) or _is_in_hub_cache(output):
        raise FileExistsError(f"{output} is a part of the model; name another place for --output")


def tokenizer_digest(recipe: Recipe) -> str:
    """Tells apart the tokenizers, rules and configs that a model's identity does not."""
    files = {*_settings(recipe), *(path for path in _named(recipe) if path.is_file())}
    weights = {file for file in files if any(map(file.match, _WEIGHTS))}
    parts = sorted(hashlib.sha256(file.read_bytes()).hexdigest() for file in files - weights)
    remote = None if _local(recipe.tokenizer) else recipe.tokenizer
    return hashlib.sha256(repr((parts, remote, recipe.revision)).encode()).hexdigest()


def _local(source: object) -> Path | None:
    if not isinstance(source, str) or not source or catalog_record(source):
        return None
    path = Path(source).expanduser()
    return path if path.exists() else None


def _named(recipe: Recipe) -> list[Path]:
    rules_file = str(recipe.rules or "").rpartition("#")[0]  # of `file#name`
    sources = (recipe.source, recipe.tokenizer, recipe.rules, rules_file)
    return list(filter(None, map(_local, sources)))


def _folder_of(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def _settings(recipe: Recipe) -> Iterator[Path]:
    for source in filter(None, map(_local, (recipe.source, recipe.tokenizer))):
        for pattern in _SETTINGS:
            found = (*_folder_of(source).glob(pattern), *_folder_of(source).glob(f"onnx/{pattern}"))
            yield from filter(Path.is_file, found)


def _weights(source: Path) -> list[Path]:
    folder = _folder_of(source)
    try:
        name = find_weights(FileRef(LocalFolder(folder), None if source.is_dir() else source.name))
    except (ValueError, OSError):  # The load will tell what is wrong.
        return []
    return [folder / name, folder / f"{name}.data"]


def _neighbours(source: Path) -> Iterator[Path]:
    """A model has files that are not loaded here, such as its vocoder and its voices."""
    for pattern in ("*", "*/*") if source.is_dir() else _WEIGHTS:
        yield from filter(Path.is_file, _folder_of(source).glob(pattern))


def _is_output(file: Path) -> bool:
    """Whether one of the commands wrote it."""
    graph = file.with_suffix("") if file.suffix == ".data" else file
    with suppress(OSError), graph.open("rb") as stream:
        # A safetensors file has its metadata at the start, and an ONNX file at the end.
        start = stream.read(4096)
        stream.seek(max(stream.seek(0, os.SEEK_END) - (1 << 16), 0))
        return _ENCODE_MARK in start or _EXPORT_MARK in stream.read()
    return False


def _is_in_hub_cache(path: Path) -> bool:
    """Hugging Face keeps a repository in `models--owner--name`, wherever its cache is."""
    parts = path.resolve().parts
    return any(
        upper.startswith("models--") and lower in ("blobs", "snapshots")
        for upper, lower in pairwise(parts)
    )
