"""Finding a tokenizer's files, and the engine that reads them."""

import json
import os
from pathlib import PurePath
from typing import Any

from conditioning.checkpoint.catalog import pinned_tokenizer_revision
from conditioning.checkpoint.folders import FileRef, Folder
from conditioning.checkpoint.hub import Repo
from conditioning.checkpoint.sources import ModelFiles, Source, find_files, is_repo_id
from conditioning.checkpoint.weights import WEIGHT_SUFFIXES
from conditioning.common.files import check_file, refuse_placeholder
from conditioning.encoders.specs import Spec
from conditioning.errors import FormatError, option
from conditioning.tokens.engine import Engine
from conditioning.tokens.engines.symbol_files import symbol_engine

_TIKTOKEN_NAMES = ("o200k_base", "cl100k_base")
# In order of preference: a folder with a tokenizer.json and a .model means the former.
_USUAL: tuple[str, ...] = (
    "tokenizer.json",
    "tokenizer/tokenizer.json",
    "tokenizer.model",
    "spiece.model",
)
_USUAL += ("unicode_indexer.json", "onnx/unicode_indexer.json")
_PATTERNS = (
    "*tokenizer.json",
    "*.model",
    "tokenizer/*.model",
    "*vocab.json",
    "*.tiktoken",
    "*.onnx.json",
)


def standalone_engine(source: Source | bytes) -> Engine | None:
    """The engine for a source that is in no folder: a file's bytes, or one of tiktoken's names."""
    if isinstance(source, bytes | bytearray):
        return _from_bytes(bytes(source), {}, "the tokenizer's bytes")
    if source not in _TIKTOKEN_NAMES:
        return None
    from conditioning.tokens.engines.tiktoken_engine import TiktokenEngine

    return TiktokenEngine.by_name(os.fspath(source))


def open_engine(source: Source | bytes) -> Engine:
    if engine := standalone_engine(source):
        return engine
    assert not isinstance(source, bytes)
    return engine_of(find_files(source))


def engine_of(files: ModelFiles, spec: Spec | None = None) -> Engine:
    """The file that the user or the catalog chose, else the one beside the weights, else the one
    that they name."""
    ref, name = files.tokenizer, files.weights.name
    if name and not name.endswith(WEIGHT_SUFFIXES):
        ref = files.weights
    elif spec and spec.tokenizer_file and not ref.name:
        ref = FileRef(ref.folder, spec.tokenizer_file)
    elif name and not ref.name and ref.folder.has(f"{name}.json"):
        ref = FileRef(ref.folder, f"{name}.json")
    found = find_engine(ref) or _one_folder_up(ref.folder) or (spec and named_engine(spec))
    return found or no_tokenizer(ref.folder)


def _one_folder_up(folder: Folder) -> Engine | None:
    """Variants of a model share a `tokenizer/`, and graphs in `onnx/` the files above them."""
    parent, is_graphs = folder.parent, PurePath(str(folder)).name == "onnx"
    names = (name for name in _USUAL if is_graphs or name.startswith("tokenizer/"))
    name = parent and next(filter(parent.has, names), None)
    return find_engine(FileRef(parent, name)) if parent and name else None


def named_engine(spec: Spec) -> Engine | None:
    """The tokenizer that a checkpoint's metadata names."""
    repo = spec.tokenizer_repo
    if repo is None or not is_repo_id(repo):
        return None
    folder = Repo(repo, spec.tokenizer_revision or pinned_tokenizer_revision(repo), update=False)
    try:
        return find_engine(FileRef(folder)) or no_tokenizer(folder)
    except OSError as error:
        raise type(error)(
            f"{spec.label} has no tokenizer beside it, and the one that it names "
            f"does not load (pass another with {option('tokenizer', ...)}): {error}"
        ) from error


def no_tokenizer(folder: Folder) -> Engine:
    raise folder.missing(
        "tokenizer (tokenizer.json, a .model, vocab.json with merges.txt, or a .tiktoken file); "
        f"put one there, or name one with {option('tokenizer', ...)}"
    )


def find_engine(ref: FileRef) -> Engine | None:
    folder = ref.folder
    name = ref.name or folder.find_one(_USUAL, _PATTERNS, "tokenizers")
    if name is None:
        return None
    if name.endswith(("vocab.json", "merges.txt")):
        return _from_bpe_files(folder, name.removesuffix("vocab.json").removesuffix("merges.txt"))
    config = {}
    if name.endswith(".json"):
        parent = name[: name.rfind("/") + 1]
        prefix = name.removesuffix("tokenizer.json") if name.endswith("tokenizer.json") else parent
        config = _config(folder, prefix)
    return _from_bytes(folder.path(name).read_bytes(), config, f"{folder}/{name}")


def _config(folder: Folder, prefix: str) -> dict[str, Any]:
    config = folder.json(f"{prefix}tokenizer_config.json")
    if not config.get("pad_token"):  # Older exports name their tokens in a file of their own.
        return config | folder.json(f"{prefix}special_tokens_map.json")
    return config


def _from_bytes(content: bytes, config: dict[str, Any], label: str) -> Engine:
    # Each engine is imported where it is used, to keep start-up short.
    refuse_placeholder(content, label)
    if label.endswith(".tiktoken") or content.startswith(b"IQ== 0"):
        from conditioning.tokens.engines.tiktoken_engine import TiktokenEngine

        return TiktokenEngine.from_bytes(content, label)
    if label.endswith(".json") or content.startswith((b"{", b"[", b"\xef\xbb\xbf{")):
        if symbols := symbol_engine(text := _text(content, label), label):
            return symbols
        from conditioning.tokens.engines.json_engine import JsonEngine, JsonSource

        return JsonEngine(JsonSource(text, config, label))
    from conditioning.tokens.engines.sentencepiece_engine import SentencePieceEngine

    return SentencePieceEngine(content, label)


def _text(content: bytes, label: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise FormatError(f"{label} is truncated or is not UTF-8: {error}") from None


def _from_bpe_files(folder: Folder, prefix: str) -> Engine:
    from conditioning.tokens.engines.bpe_files import bpe_spec
    from conditioning.tokens.engines.json_engine import JsonEngine, JsonSource

    label = str(folder.path(f"{prefix}vocab.json"))
    merges = check_file(folder.path(f"{prefix}merges.txt"))
    config = _config(folder, prefix)
    spec = bpe_spec(
        folder.json(f"{prefix}vocab.json"),
        _text(merges.read_bytes(), str(merges)),
        folder.json(f"{prefix}added_tokens.json"),
        config,
        label,
    )
    return JsonEngine(JsonSource(json.dumps(spec), config, label), spec)
