"""A control token's name in ordinary pieces."""

from conditioning.tokens.engine import Engine
from conditioning.tokens.engines.json_spec import Spec


def spell(engine: Engine, model: Spec, name: str) -> list[int]:
    """Ids for `name`, by the longest pieces that are no controls, or by bytes, or `<unk>`."""
    prefix = model.get("continuing_subword_prefix") or ""
    suffix = model.get("end_of_word_suffix") or ""
    word = name.removeprefix(prefix).removesuffix(suffix)

    def ordinary(piece: str) -> list[int]:
        found = engine.token_to_id(piece)
        return [] if found is None or found in engine.control_ids else [found]

    def piece(start: int, end: int) -> list[int]:
        before = prefix if start or name.startswith(prefix) else ""
        after = suffix if end == len(word) and name.endswith(suffix) else ""
        return ordinary(before + word[start:end] + after)

    def fallback(character: str) -> list[int]:
        in_bytes = [each for byte in character.encode() for each in ordinary(f"<0x{byte:02X}>")]
        if len(in_bytes) == len(character.encode()):
            return in_bytes
        return [] if engine.unk_id is None else [engine.unk_id]

    # A byte's piece stands for no text of its own name.
    if model.get("byte_fallback") and name.startswith("<0x") and len(name) == len("<0x00>"):
        return [] if engine.unk_id is None else [engine.unk_id]
    ids, start = [], 0
    while start < len(word):
        end = next((end for end in range(len(word), start, -1) if piece(start, end)), start + 1)
        ids += piece(start, end) or fallback(word[start])
        start = end
    return ids
