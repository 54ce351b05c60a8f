"""The ways in which a `tokenizer.json` loses text: by a step that deletes, or by its model."""

import re
from collections import Counter
from collections.abc import Callable

from conditioning.tokens.engine import Engine
from conditioning.tokens.engines.byte_alphabet import CHARACTER_OF, UTF8_BYTES
from conditioning.tokens.engines.json_backend import load_backend
from conditioning.tokens.engines.json_spec import Spec, has_part, parts
from conditioning.tokens.engines.losses import vanishing

# A regular expression made only of these matches no letter or digit.
_HARMLESS = re.compile(r"(?:\\[nrst\W]|\{\d*,?\d*\}|(?!\[\^)[^\w\\.-])*")
_BYTES = {f"<0x{byte:02X}>": byte for byte in range(256)}


def character_test(spec: Spec, engine: Engine) -> Callable[[str], bool] | None:
    """Whether a character is lost wherever it stands, or None if none can be."""
    if spec["model"].get("type") == "BPE" and engine.unk_id is None:
        if not has_part(spec, "pre_tokenizer", "ByteLevel"):
            return vanishing(engine, lambda each: not each.isspace() and each != "▁")
        unusable = engine.control_ids | {None}
        missing = {b for b in UTF8_BYTES if engine.token_to_id(CHARACTER_OF[b]) in unusable}
        if missing:
            return lambda each: not missing.isdisjoint(each.encode())
    return vanishing(engine, str.isalnum) if has_part(spec, "normalizer", "Precompiled") else None


def _may_delete(step: Spec) -> bool:
    match step:
        case {"type": "CharDelimiterSplit", "delimiter": str(delimiter)}:
            return delimiter.isalnum()
        case {"type": "Split", "behavior": "Removed", "invert": True}:
            return True
        case {"type": "Replace", "content": str(content)} if any(map(str.isalnum, content)):
            return False
        case {"type": "Replace"} | {"type": "Split", "behavior": "Removed"}:
            pattern = step["pattern"]
            if "String" in pattern:
                return any(map(str.isalnum, pattern["String"]))
            return not _HARMLESS.fullmatch(pattern["Regex"])
    return False


def deletion_finder(spec: Spec, label: str) -> Callable[[str], list[str]] | None:
    """Finds the letters and digits that a file's steps delete from a text, or None if none can.

    A pattern may match only in context, so the text is run with those steps and without them.
    """
    normalizers = [step for step in parts(spec, "normalizer") if step["type"] != "ByteLevel"]
    splits = list(filter(_may_delete, parts(spec, "pre_tokenizer")))
    harmless = [step for step in normalizers if not _may_delete(step)]
    if harmless == normalizers and not splits:
        return None
    added = [token for token in spec.get("added_tokens", ()) if not token["special"]]

    def survivors(normalizers: list[Spec], splits: list[Spec]) -> Callable[[str], Counter[str]]:
        # Version 1 of the library runs no step alone, but a model of bytes spells out its input.
        probe = {
            "version": "1.0",
            "added_tokens": [token | {"id": i} for i, token in enumerate(added, len(_BYTES))],
            "normalizer": {"type": "Sequence", "normalizers": normalizers},
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": splits} if splits else None,
            "model": {"type": "BPE", "vocab": _BYTES, "merges": [], "byte_fallback": True},
        }
        encode = load_backend(probe, label).encode
        return lambda text: Counter(bytes(i for i in encode(text) if i < len(_BYTES)).decode())

    whole, left = survivors(harmless, []), survivors(normalizers, splits)
    return lambda text: list(filter(str.isalnum, whole(text) - left(text)))
