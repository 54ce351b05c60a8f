"""`load` and `load_tokenizer`."""

from typing import cast

from conditioning.checkpoint.sources import Source
from conditioning.conditioner import Conditioner
from conditioning.loading.loader import find_tokenizer, open_conditioner
from conditioning.loading.recipe import Recipe
from conditioning.text.rule_files import RulesSource
from conditioning.tokens.tokenizer import Tokenizer


def load(
    source: Source,
    *,
    device: str = "auto",
    precision: str = "float32",
    tokenizer: Tokenizer | Source | bytes | None = None,
    rules: RulesSource | None = None,
    table: str | None = None,
    revision: str | None = None,
    allow_unknown: bool = False,
    language: str | None = None,
    spell_out: str = "needed",
) -> Conditioner:
    """Load a model's text side.

    Args:
        source: A catalog name, a Hugging Face repo id, a folder, a `.safetensors` or `.onnx`
            file, or `owner/repo/path`.
        device: `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`. Only `"auto"` falls back to the CPU.
        precision: Of the matrix products: `"float32"`, `"float16"`, or `"int8"` on the CPU.
        tokenizer: A `Tokenizer` or its source, in place of the model's own.
        rules: The name of the text rules or a TOML file of them, in place of the family's.
        table: The name of a tensor to use as a bare lookup table.
        revision: A branch, tag or commit of the repository.
        allow_unknown: Let a character that the tokenizer lacks become `<unk>`.
        language: An ISO 639-1 code, or one such as `en-gb`. The default is the model's.
        spell_out: What to write as words: `"needed"` for only what the model would lose or
            misread, `"all"` numbers and symbols, or `"none"`.
    """
    return open_conditioner(
        Recipe(
            source,
            device,
            precision,
            tokenizer,
            rules,
            table,
            revision,
            allow_unknown,
            language,
            spell_out,
        )
    )


def load_tokenizer(
    source: Source | bytes,
    *,
    rules: RulesSource | None = None,
    revision: str | None = None,
    allow_unknown: bool = False,
    language: str | None = None,
    spell_out: str = "needed",
) -> Tokenizer:
    """Load a tokenizer alone. It downloads no weights, and the options are those of `load`.

    `source` may also be a tokenizer's file or its bytes. A catalog name or a model's folder brings
    the model's rules and limit. With a tokenizer file alone, text is normalised only by `rules`.
    """
    recipe = Recipe(
        cast(Source, source),  # Bytes never get as far as a path.
        rules=rules,
        revision=revision,
        allow_unknown=allow_unknown,
        language=language,
        spell_out=spell_out,
    )
    return find_tokenizer(recipe, fetch_weights=False)
