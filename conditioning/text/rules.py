"""Text rules: how a model family normalises text, and which BOS, EOS and pad it uses."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from conditioning.common.records import read_records
from conditioning.errors import near_matches
from conditioning.text import steps as step_kinds
from conditioning.text.steps import Step


@dataclass(frozen=True)
class Rules:
    """One `[[rules]]` record of `tokenizers/`. `Rules()` changes nothing."""

    name: str | None = None
    steps: Sequence[Step] = ()
    language: str = "en"
    max_tokens: int = 128
    # The usual spellings of each token. With none, the token is not used.
    bos: Sequence[str] = ()
    eos: Sequence[str] = ()
    pad: Sequence[str] = ()
    split_on_whitespace: bool = False

    def normalize(self, text: str) -> str:
        for step in self.steps:
            text = step(text)
        return text

    def normalize_batch(self, texts: Iterable[str]) -> list[str]:
        for step in self.steps:
            texts = map(step, texts)
        return list(texts)

    def __reduce__(self) -> tuple[Any, ...]:
        return find_rules, (self.name,)


@cache
def _records() -> dict[str, dict[str, Any]]:
    records: dict[str, dict[str, Any]] = {}
    for file in read_records("tokenizers"):
        for record in file["rules"]:
            names = record.pop("names")
            record["steps"] = [file["steps"][step] for step in record.get("steps", ())]
            records |= dict.fromkeys(names, file["defaults"] | record)
    return records


def _build_step(kind: str, **options: Any) -> Step:
    step: Step = getattr(step_kinds, kind)(**options)
    return step


def find_rules(name: str | None) -> Rules:
    if name is None:
        return Rules()
    if not isinstance(name, str):
        raise TypeError(f"rules must be a name, not {type(name).__name__}")
    if name not in _records():
        raise ValueError(f"there are no rules named {name!r}{near_matches(name, _records())}")
    record = dict(_records()[name])
    return Rules(name, [_build_step(**step) for step in record.pop("steps")], **record)
