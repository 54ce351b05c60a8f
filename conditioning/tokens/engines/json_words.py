"""Where a `tokenizer.json` lets texts be cut apart, or joined, with no change in their ids."""

from conditioning.tokens.engine import WordCut
from conditioning.tokens.engines import patterns
from conditioning.tokens.engines.json_spec import Spec, parts

# None of these matches across the start of a word that follows one space.
_WORD_PATTERNS = (patterns.GPT2, patterns.QWEN2, patterns.CL100K, patterns.O200K)
_BY_CHARACTER = {"NFC", "NFD", "NFKC", "NFKD", "Lowercase", "Strip", "BertNormalizer"}
_AT_WHITESPACE = {"WhitespaceSplit", "Whitespace", "BertPreTokenizer"}
_CONTEXT_FLAGS = ("single_word", "lstrip", "rstrip")


def word_cut(spec: Spec) -> WordCut | None:
    """How its words can be encoded one by one. Unfamiliar steps mean that they cannot."""
    normalizers, cutters = parts(spec, "normalizer"), parts(spec, "pre_tokenizer")
    typed = [token for token in spec.get("added_tokens", ()) if not token["special"]]
    if spec["model"].get("dropout") or not cutters:
        return None
    if _is_byte_level(normalizers, cutters):
        needs_context = any(token.get(flag) for token in typed for flag in _CONTEXT_FLAGS)
        # A normaliser could make a phrase of a text that does not have it.
        needs_context |= bool(normalizers and phrases(spec))
        return None if needs_context else "with spaces"
    return "without spaces" if not typed and _drops_spaces(normalizers, cutters) else None


def _is_byte_level(normalizers: list[Spec], cutters: list[Spec]) -> bool:
    if any(step["type"] != "NFC" for step in normalizers):
        return False
    match cutters:
        case [{"type": "ByteLevel"} as last] | [{"type": "Digits"}, {"type": "ByteLevel"} as last]:
            return bool(last.get("use_regex", True))
        case [{"type": "Split", "behavior": "Isolated"} as words, {"type": "ByteLevel"}]:
            return words["pattern"].get("Regex") in _WORD_PATTERNS
    return False


def phrases(spec: Spec) -> list[str]:
    """The added tokens that text with single spaces may produce, and that a cut would break."""
    typed = (token["content"] for token in spec.get("added_tokens", ()) if not token["special"])
    return [name for name in typed if " " in name and "  " not in name]


def _drops_spaces(normalizers: list[Spec], cutters: list[Spec]) -> bool:
    kinds = {
        step["type"] for step in normalizers if step.get("pattern") != {"Regex": " {2,}"}
    } - _BY_CHARACTER
    match cutters:
        case [first, *rest] if first["type"] in _AT_WHITESPACE:
            return kinds <= {"Precompiled"} and not any(map(_treats_the_first_apart, rest))
        case [{"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"} as only]:
            prefixes = [step["prepend"] for step in normalizers if step["type"] == "Prepend"]
            return kinds <= {"Prepend"} and prefixes in ([], ["▁"]) and only.get("split", True)
    return False


def _treats_the_first_apart(step: Spec) -> bool:
    return bool(step.get("prepend_scheme") == "first")


def separator(spec: Spec) -> str | None:
    """A control token that can stand between texts, so that each is encoded as if alone."""
    added = spec.get("added_tokens", ())
    if any(map(_treats_the_first_apart, parts(spec, "pre_tokenizer"))):
        return None
    if any(token["single_word"] for token in added):
        return None
    names = [token["content"] for token in added]
    for token in added:
        name = token["content"]
        if token["special"] and not any(map(token.get, ("normalized", *_CONTEXT_FLAGS))):
            # No other token's match may run into it.
            is_clear = not any(
                name[0] in n[1:] or (n != name and n.startswith(name)) for n in names
            )
            return name if is_clear and not name[0].isspace() and not name[-1].isspace() else None
    return None
