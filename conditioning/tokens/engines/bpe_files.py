"""`vocab.json` and `merges.txt`, as the `tokenizer.json` that they stand for."""

from collections.abc import Mapping
from typing import Any

from conditioning.errors import FormatError
from conditioning.tokens.engines import patterns
from conditioning.tokens.engines.json_spec import ADDED_FLAGS, Spec, roles

_QWEN2_PIECES = 151_643


def bpe_spec(
    vocab: Mapping[str, int],
    merges: str,
    added: Mapping[str, int],
    config: Mapping[str, Any],
    label: str,
) -> Spec:
    """`added` and `config` are the content of `added_tokens.json` and `tokenizer_config.json`."""
    by_size = "Qwen2Tokenizer" if len(vocab) == _QWEN2_PIECES else "GPT2Tokenizer"
    kind = (config.get("tokenizer_class") or by_size).removesuffix("Fast")
    if kind not in ("GPT2Tokenizer", "Qwen2Tokenizer") or "Ġ" not in vocab:
        raise FormatError(
            f"{label} is not the byte-level vocabulary of a GPT-2 or Qwen2 tokenizer, "
            "the two whose rules are known without a tokenizer.json; load that file"
        )
    qwen = kind == "Qwen2Tokenizer"
    byte_level = {
        "type": "ByteLevel",
        "add_prefix_space": bool(config.get("add_prefix_space")),
        "trim_offsets": False,
        "use_regex": not qwen,
    }
    pattern = {"Regex": patterns.QWEN2}
    words = {"type": "Split", "pattern": pattern, "behavior": "Isolated", "invert": False}
    steps = [words, byte_level] if qwen else [byte_level]
    lines = [line for line in merges.splitlines() if line and not line.startswith("#version")]
    return {
        "version": "1.0",
        "added_tokens": _added_tokens(vocab, added, config, label),
        "normalizer": {"type": "NFC"} if qwen else None,
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": vocab, "merges": lines},
    }


def _added_tokens(
    vocab: Mapping[str, int], added: Mapping[str, int], config: Mapping[str, Any], label: str
) -> list[Spec]:
    named = [*roles(config).values(), "<|endoftext|>"]
    special = {token: vocab[token] for token in named if token in vocab} | dict(added)
    tokens = {index: {"content": token, "special": True} for token, index in special.items()}
    tokens |= {int(i): token for i, token in config.get("added_tokens_decoder", {}).items()}
    # The library numbers new tokens in order, whatever ids the file gives them.
    new = sorted(index for index in tokens if index >= len(vocab))
    if new != list(range(len(vocab), len(vocab) + len(new))):
        raise FormatError(f"the added tokens of {label} do not follow its {len(vocab)} pieces")
    return [
        {"id": index, "content": token["content"]} | {f: bool(token.get(f)) for f in ADDED_FLAGS}
        for index, token in sorted(tokens.items())
    ]
