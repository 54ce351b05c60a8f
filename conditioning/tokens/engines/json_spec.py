"""Reading and editing the content of a `tokenizer.json`."""

import gc
from collections.abc import Mapping, Set
from typing import Any

from conditioning.common.files import parse_json
from conditioning.errors import FormatError

Spec = dict[str, Any]

CHATML = ("<|im_start|>", "<|im_end|>")
# SentencePiece's control pieces, which a conversion to JSON may leave unmarked.
_SENTENCEPIECE_CONTROLS = ("<s>", "</s>", "<pad>", "<unk>")
ADDED_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")


def parse(text: str, label: str) -> Spec:
    # The collector would walk the merges' lists again and again, for half of the time.
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return parse_json(text, label)
    finally:
        if was_enabled:
            gc.enable()


def check_steps(spec: Spec, label: str) -> None:
    """Refuse what would make the library print a panic before it raises."""
    for step in parts(spec, "normalizer"):
        if step["type"] == "Precompiled" and not step.get("precompiled_charsmap"):
            raise FormatError(f"{label} is damaged: its precompiled_charsmap is empty")


def is_unigram(spec: Spec) -> bool:
    return isinstance(spec["model"].get("vocab"), list)


def without_vocabulary(spec: Spec) -> Spec:
    """All that is small enough to keep."""
    model = {key: value for key, value in spec["model"].items() if key not in ("vocab", "merges")}
    kind = {"type": "BPE"} if "merges" in spec["model"] else {}  # Old files do not say.
    return spec | {"model": model | kind}


def vocab_size(spec: Spec) -> int:
    """One more than the highest id. tokenizers 1.0 counts some added tokens twice."""
    vocab = spec["model"]["vocab"]
    highest = len(vocab) - 1 if is_unigram(spec) else max(vocab.values())
    return 1 + int(max([highest, *(token["id"] for token in spec.get("added_tokens", ()))]))


def parts(spec: Spec, stage: str) -> list[Spec]:
    """The steps of a stage such as `normalizer`, with sequences flattened."""

    def flatten(part: Spec | None) -> list[Spec]:
        if not part or part["type"] != "Sequence":
            return [part] if part else []
        (children,) = (value for value in part.values() if isinstance(value, list))
        return [leaf for child in children for leaf in flatten(child)]

    return flatten(spec.get(stage))


def has_part(spec: Spec, stage: str, kind: str) -> bool:
    return any(part["type"] == kind for part in parts(spec, stage))


def template(spec: Spec) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The ids that the post-processor puts before and after one text."""
    before: list[int] = []
    after: list[int] = []
    for part in parts(spec, "post_processor"):
        if "cls" in part:  # BERT's and RoBERTa's
            before, after = [part["cls"][1]], [part["sep"][1]]
        side = before
        for item in part.get("single", ()):
            if "Sequence" in item:
                side = after
            else:
                side += part["special_tokens"][item["SpecialToken"]["id"]]["ids"]
    return tuple(before), tuple(after)


def _content(token: str | Mapping[str, str]) -> str:
    return token if isinstance(token, str) else token["content"]


def roles(config: Mapping[str, Any]) -> dict[str, str]:
    """The tokens that `tokenizer_config.json` names: `{"pad": "<pad>", ...}`."""
    return {
        key.removesuffix("_token"): _content(value)
        for key, value in config.items()
        if key.endswith("_token") and isinstance(value, str | dict)
    }


def control_tokens(spec: Spec, config: Mapping[str, Any], tags: Set[str] | None) -> set[str]:
    """The tokens that typed text must not become. Some may not be in the vocabulary.

    With `tags`, every other added token is one, whatever the file calls special.
    """
    before, after = template(spec)
    ids = {*before, *after, spec["model"].get("unk_id")}
    added = spec.get("added_tokens", ())
    return {
        *(t["content"] for t in added if t.get("special") or tags is not None or t["id"] in ids),
        # A config may borrow an ordinary character, such as "!", for its pad.
        *(token for token in roles(config).values() if len(token) > 1),
        *map(_content, config.get("additional_special_tokens") or ()),
        *filter(None, [spec["model"].get("unk_token")]),
        *CHATML,
        *(_SENTENCEPIECE_CONTROLS if is_unigram(spec) else ()),
    }.difference(tags or ())


def mark_special(spec: Spec, controls: Set[str]) -> Spec:
    """Mark just these added tokens special, for the library's switch that reads them as text."""
    added = spec.get("added_tokens", [])
    marked = [token | {"special": token["content"] in controls} for token in added]
    return spec if marked == added else spec | {"added_tokens": marked}


def with_vocabulary(spec: Spec, vocab: list[Any]) -> Spec:
    return spec | {"model": spec["model"] | {"vocab": vocab}}


def blank_pieces(spec: Spec, ids: Set[int]) -> Spec:
    """Empty some Unigram pieces, so that no text matches them. Removing them would shift ids."""
    vocab = list(spec["model"]["vocab"])
    names = set()
    for index in ids:
        if index < len(vocab):
            names.add(vocab[index][0])
            vocab[index] = ["", vocab[index][1]]
    added = [token for token in spec.get("added_tokens", ()) if token["content"] not in names]
    return with_vocabulary(spec, vocab) | {"added_tokens": added, "post_processor": None}


def split_on_whitespace(spec: Spec) -> Spec:
    if has_part(spec, "pre_tokenizer", "WhitespaceSplit"):
        return spec
    steps = [{"type": "WhitespaceSplit"}, *parts(spec, "pre_tokenizer")]
    return spec | {"pre_tokenizer": {"type": "Sequence", "pretokenizers": steps}}
