"""Finding a tokenizer's files, and the engine that reads them."""

import json
import os
from typing import Any

from conditioning.checkpoint.folders import FileRef, Folder
from conditioning.checkpoint.sources import Source, find_files
from conditioning.checkpoint.weights import WEIGHT_SUFFIXES
from conditioning.common.files import check_file, refuse_placeholder
from conditioning.errors import FormatError
from conditioning.tokens.engine import Engine

TIKTOKEN_NAMES = ("o200k_base", "cl100k_base")
# In order of preference: a folder with a tokenizer.json and a .model means the former.
_USUAL = ("tokenizer.json", "tokenizer/tokenizer.json", "tokenizer.model", "spiece.model")
_PATTERNS = ("*tokenizer.json", "*.model", "tokenizer/*.model", "*vocab.json", "*.tiktoken")


def open_engine(source: Source | bytes, revision: str | None = None) -> Engine:
    if isinstance(source, bytes | bytearray):
        return _from_bytes(bytes(source), {}, "the tokenizer's bytes")
    if source in TIKTOKEN_NAMES:
        from conditioning.tokens.engines.tiktoken_engine import TiktokenEngine

        return TiktokenEngine.by_name(os.fspath(source))
    files = find_files(source, revision)
    names_a_tokenizer = not (files.weights.name or "").endswith(WEIGHT_SUFFIXES)
    ref = files.weights if names_a_tokenizer else files.tokenizer
    return find_engine(ref) or no_tokenizer(ref.folder)


def no_tokenizer(folder: Folder) -> Engine:
    raise folder.missing(
        "tokenizer (tokenizer.json, a .model, vocab.json with merges.txt, or a .tiktoken file); "
        "put one there, or name one with tokenizer="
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
    if label.endswith(".json") or content.startswith((b"{", b"\xef\xbb\xbf{")):
        from conditioning.tokens.engines.json_engine import JsonEngine, JsonSource

        return JsonEngine(JsonSource(_text(content, label), config, label))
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
