"""Reading and editing the content of a `tokenizer.json`."""

from collections.abc import Mapping, Set
from typing import Any

Spec = dict[str, Any]

CHATML = ("<|im_start|>", "<|im_end|>")
# SentencePiece's control pieces, which a conversion to JSON may leave unmarked.
_SENTENCEPIECE_CONTROLS = ("<s>", "</s>", "<pad>", "<unk>")
# Put before a token's name, so that no text matches it: two noncharacters around a space.
_HIDDEN = "\U0010ffff \ufdd0"


def is_unigram(spec: Spec) -> bool:
    return isinstance(spec["model"].get("vocab"), list)


def without_vocabulary(spec: Spec) -> Spec:
    """All that is small enough to keep."""
    model = {key: value for key, value in spec["model"].items() if key not in ("vocab", "merges")}
    return spec | {"model": model}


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


def control_tokens(spec: Spec, config: Mapping[str, Any]) -> list[str]:
    """The tokens that typed text must not become. Some may not be in the vocabulary."""
    return [
        *(token["content"] for token in spec.get("added_tokens", ()) if token.get("special")),
        # A config may borrow an ordinary character, such as "!", for its pad.
        *(token for token in roles(config).values() if len(token) > 1),
        *map(_content, config.get("additional_special_tokens") or ()),
        *CHATML,
        *(_SENTENCEPIECE_CONTROLS if is_unigram(spec) else ()),
    ]


def hide_tokens(spec: Spec, tokens: Set[str]) -> Spec:
    """Rename tokens out of any text's reach. Removing them would shift the ids after them.

    The library's own switch for this lets `</s>` through in a Unigram vocabulary.
    """

    def hidden(token: str) -> str:
        return _HIDDEN + token if token in tokens else token

    model = spec["model"]
    for added in spec.get("added_tokens", ()):
        added["content"] = hidden(added["content"])
    if is_unigram(spec):
        model["vocab"] = [[hidden(piece), score] for piece, score in model["vocab"]]
    else:
        model["vocab"] = {hidden(piece): index for piece, index in model["vocab"].items()}
    if model.get("unk_token"):
        model["unk_token"] = hidden(model["unk_token"])
    if "merges" in model:
        pairs = (pair.split(" ") if isinstance(pair, str) else pair for pair in model["merges"])
        model["merges"] = [pair for pair in pairs if tokens.isdisjoint((*pair, "".join(pair)))]
    spec["post_processor"] = None
    return spec


def split_on_whitespace(spec: Spec) -> Spec:
    steps = [{"type": "WhitespaceSplit"}, *parts(spec, "pre_tokenizer")]
    return spec | {"pre_tokenizer": {"type": "Sequence", "pretokenizers": steps}}
