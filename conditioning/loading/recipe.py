"""The arguments of `load`."""

from dataclasses import dataclass

from conditioning.checkpoint.sources import Source
from conditioning.tokens.tokenizer import Tokenizer


@dataclass(frozen=True)
class Recipe:
    """All that a process needs to load the same model."""

    source: Source
    device: str = "auto"
    precision: str = "float32"
    tokenizer: Tokenizer | Source | bytes | None = None
    rules: str | None = None
    table: str | None = None
    revision: str | None = None
    allow_unknown: bool = False
    caption: bool = False  # the side for voice descriptions, in place of the text's
