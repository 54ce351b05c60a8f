"""What the kernel has to know of a Unigram tokenizer, read from either kind of file."""

from collections.abc import Set
from dataclasses import dataclass
from typing import Literal

import numpy as np

from conditioning.tokens.engine import Engine
from conditioning.tokens.engines.json_engine import JsonEngine
from conditioning.tokens.engines.json_spec import Spec, parts
from conditioning.tokens.engines.sentencepiece_engine import IS_RECENT, SentencePieceEngine

SPACE = "▁"
# In place of an id: the engine treats this string specially, so its row is left to the engine.
DEFER = -2
_UNKNOWN_PENALTY = 10.0

Prefix = Literal["never", "always", "unless_space"]


@dataclass(frozen=True)
class UnigramVocabulary:
    pieces: dict[str, int]  # those that text can match
    scores: np.ndarray  # by id, in the precision that the engine sums in
    unknown_score: float
    byte_ids: list[int]  # empty without byte fallback
    prefix: Prefix  # whether a text gets a leading space
    split_words: bool  # whether each word is a search of its own
    # The engine rewrites text first, so only printable ASCII with single spaces is safe.
    plain_only: bool
    replaced: Set[int] = frozenset()  # the ids that the engine exchanges for others


def vocabulary_of(engine: Engine) -> UnigramVocabulary | None:
    """None where the kernel cannot stand in for the engine."""
    if isinstance(engine, SentencePieceEngine) and IS_RECENT:
        return _from_model_proto(engine.model)
    if isinstance(engine, JsonEngine) and engine.is_unigram:
        return _from_tokenizer_json(engine.spec_in_use(), engine.control_ids, engine.splits.keys())
    return None


def _byte_ids(ids: dict[str, int]) -> list[int]:
    names = [f"<0x{byte:02X}>" for byte in range(256)]
    found = [ids.get(name, DEFER) for name in names]
    return [] if DEFER in found else found


def _from_model_proto(content: bytes) -> UnigramVocabulary | None:
    from sentencepiece import sentencepiece_model_pb2 as schema

    model = schema.ModelProto.FromString(content)
    trainer, normalizer, kinds = model.trainer_spec, model.normalizer_spec, model.SentencePiece
    if (
        trainer.model_type != trainer.UNIGRAM
        or trainer.treat_whitespace_as_suffix
        or not normalizer.escape_whitespaces
    ):
        return None
    by_kind: dict[int, dict[str, int]] = {kind: {} for kind in kinds.Type.values()}
    scores = np.empty(len(model.pieces), dtype=np.float32)
    for index, piece in enumerate(model.pieces):
        by_kind[piece.type][piece.piece] = index
        scores[index] = piece.score
    normal = by_kind[kinds.NORMAL]
    return UnigramVocabulary(
        pieces=normal | dict.fromkeys(by_kind[kinds.USER_DEFINED], DEFER),
        scores=scores,
        unknown_score=float(scores[list(normal.values())].min() - _UNKNOWN_PENALTY),
        byte_ids=_byte_ids(by_kind[kinds.BYTE]) if trainer.byte_fallback else [],
        prefix="always" if normalizer.add_dummy_prefix else "never",
        split_words=False,
        plain_only=bool(normalizer.precompiled_charsmap or normalizer.remove_extra_whitespaces),
    )


def _from_tokenizer_json(
    spec: Spec, control_ids: Set[int], replaced: Set[int]
) -> UnigramVocabulary | None:
    steps = [
        _effect(part) for stage in ("normalizer", "pre_tokenizer") for part in parts(spec, stage)
    ]
    effects = [effect for step in steps for effect in step]
    prefixes = [effect for effect in effects if effect in ("always", "unless_space")]
    if "unknown" in effects or "escape" not in effects or "always" in prefixes[1:]:
        return None
    vocab = spec["model"]["vocab"]
    scores = np.array([score for _, score in vocab], dtype=np.float64)
    pieces = {piece: index for index, (piece, _) in enumerate(vocab) if index not in control_ids}
    if (unk_id := spec["model"].get("unk_id")) is not None:
        pieces[vocab[unk_id][0]] = DEFER  # Beside an unknown character, it becomes bytes too.
    for added in spec.get("added_tokens", ()):
        if added["id"] not in control_ids:
            pieces[added["content"].replace(" ", SPACE)] = DEFER
    return UnigramVocabulary(
        pieces=pieces,
        scores=scores,
        unknown_score=scores.min() - _UNKNOWN_PENALTY,
        byte_ids=_byte_ids(pieces) if spec["model"].get("byte_fallback") else [],
        prefix="never" if not prefixes else "always" if "always" in prefixes else "unless_space",
        split_words="split" in effects,
        plain_only="rewrite" in effects,
        replaced=replaced,
    )


def _effect(part: Spec) -> list[str]:
    """What a normaliser or pre-tokenizer does, in the terms that the kernel can follow."""
    match part:
        case {"type": "Replace", "pattern": {"Regex": " "} | {"String": " "}, "content": "▁"}:
            return ["escape"]
        case {"type": "Replace", "pattern": {"Regex": r"(?<!\n)^"}, "content": "▁"}:
            return ["always"]
        case {"type": "Prepend", "prepend": "▁"}:
            return ["always"]
        case {"type": "Replace", "pattern": {"Regex": " {2,}"}}:
            return ["rewrite"]
        case {"type": "Precompiled" | "NFKC" | "NFC" | "Strip"}:
            return ["rewrite"]
        case {"type": "WhitespaceSplit"}:
            return ["rewrite", "split"]
        case {"type": "Metaspace", "replacement": "▁"}:
            never = part.get("prepend_scheme") == "never" or part.get("add_prefix_space") is False
            prefix = [] if never else ["unless_space"]
            return ["escape", *prefix, *(["split"] if part.get("split", True) else [])]
    return ["unknown"]
