"""Finding a tokenizer's files, and the engine that reads them."""

import json
import os
from typing import Any

from conditioning.checkpoint.place import Place
from conditioning.checkpoint.sources import Location, Source, resolve
from conditioning.checkpoint.weights import WEIGHT_SUFFIXES
from conditioning.errors import FormatError
from conditioning.files import check_file, refuse_placeholder
from conditioning.tokens.engine import Engine

TIKTOKEN_NAMES = ("o200k_base", "cl100k_base")
# In order of preference: a folder with a tokenizer.json and a .model means the former.
_USUAL = ("tokenizer.json", "tokenizer/tokenizer.json", "tokenizer.model", "spiece.model")
_PATTERNS = ("*tokenizer.json", "*.model", "tokenizer/*.model", "*vocab.json", "*.tiktoken")


def open_engine(source: Source | bytes, revision: str | None = None) -> Engine:
    if isinstance(source, bytes | bytearray):
        return _from_bytes(bytes(source), {}, "the tokenizer's bytes")
    if source in TIKTOKEN_NAMES:
        from conditioning.tokens.tiktoken_engine import TiktokenEngine

        return TiktokenEngine.by_name(os.fspath(source))
    resolved = resolve(source, revision)
    names_a_tokenizer = not (resolved.weights.name or "").endswith(WEIGHT_SUFFIXES)
    location = resolved.weights if names_a_tokenizer else resolved.tokenizer
    return find_engine(location) or no_tokenizer(location.place)


def no_tokenizer(place: Place) -> Engine:
    raise place.missing(
        "tokenizer (tokenizer.json, a .model, vocab.json with merges.txt, or a .tiktoken file); "
        "put one there, or name one with tokenizer="
    )


def find_engine(location: Location) -> Engine | None:
    place = location.place
    name = location.name or place.find_one(_USUAL, _PATTERNS, "tokenizers")
    if name is None:
        return None
    if name.endswith(("vocab.json", "merges.txt")):
        return _from_bpe_files(place, name.removesuffix("vocab.json").removesuffix("merges.txt"))
    config = {}
    if name.endswith(".json"):
        folder = name[: name.rfind("/") + 1]
        prefix = name.removesuffix("tokenizer.json") if name.endswith("tokenizer.json") else folder
        config = _config(place, prefix)
    return _from_bytes(place.path(name).read_bytes(), config, f"{place}/{name}")


def _config(place: Place, prefix: str) -> dict[str, Any]:
    config = place.json(f"{prefix}tokenizer_config.json")
    if not config.get("pad_token"):  # Older exports name their tokens in a file of their own.
        return config | place.json(f"{prefix}special_tokens_map.json")
    return config


def _from_bytes(content: bytes, config: dict[str, Any], label: str) -> Engine:
    # Each engine is imported where it is used, to keep start-up short.
    refuse_placeholder(content, label)
    if label.endswith(".tiktoken") or content.startswith(b"IQ== 0"):
        from conditioning.tokens.tiktoken_engine import TiktokenEngine

        return TiktokenEngine.from_bytes(content, label)
    if label.endswith(".json") or content.startswith((b"{", b"\xef\xbb\xbf{")):
        from conditioning.tokens.json_engine import JsonEngine

        return JsonEngine(_text(content, label), config, label)
    from conditioning.tokens.sentencepiece_engine import SentencePieceEngine

    return SentencePieceEngine(content, label)


def _text(content: bytes, label: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise FormatError(f"{label} is truncated or is not UTF-8: {error}") from None


def _from_bpe_files(place: Place, prefix: str) -> Engine:
    from conditioning.tokens.bpe_files import bpe_spec
    from conditioning.tokens.json_engine import JsonEngine

    label = str(place.path(f"{prefix}vocab.json"))
    merges = check_file(place.path(f"{prefix}merges.txt"))
    config = _config(place, prefix)
    spec = bpe_spec(
        place.json(f"{prefix}vocab.json"),
        _text(merges.read_bytes(), str(merges)),
        place.json(f"{prefix}added_tokens.json"),
        config,
        label,
    )
    return JsonEngine(json.dumps(spec), config, label)
