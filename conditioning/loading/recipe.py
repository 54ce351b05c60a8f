"""The arguments of `load`."""

from dataclasses import dataclass

from conditioning.checkpoint.sources import Source
from conditioning.text.rule_files import RulesSource
from conditioning.text.rules import Rules
from conditioning.tokens.tokenizer import Tokenizer


@dataclass(frozen=True)
class Recipe:
    """All that a process needs to load the same model."""

    source: Source
    device: str = "auto"
    precision: str = "float32"
    tokenizer: Tokenizer | Source | bytes | None = None
    rules: RulesSource | Rules | None = None
    table: str | None = None
    revision: str | None = None
    allow_unknown: bool = False
    language: str | None = None
    spell_out: str = "needed"
    caption: bool = False  # the side for voice descriptions, in place of the text's
