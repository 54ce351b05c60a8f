"""`load` and `load_tokenizer`."""

from conditioning.checkpoint.sources import Source
from conditioning.conditioner import Conditioner
from conditioning.loading.loader import open_conditioner, tokenizer_alone
from conditioning.loading.recipe import Recipe
from conditioning.tokens.tokenizer import Tokenizer


def load(
    source: Source,
    *,
    device: str = "auto",
    precision: str = "float32",
    tokenizer: Tokenizer | Source | bytes | None = None,
    rules: str | None = None,
    table: str | None = None,
    revision: str | None = None,
    allow_unknown: bool = False,
) -> Conditioner:
    """Load a model's text side.

    Args:
        source: A catalog name, a Hugging Face repo id, a folder, or a `.safetensors` or `.onnx`
            file.
        device: `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`. Only `"auto"` falls back to the CPU.
        precision: Of the matrix products: `"float32"`, `"float16"`, or `"int8"` on the CPU.
        tokenizer: A `Tokenizer` or its source, in place of the model's own.
        rules: The name of the text rules, in place of the family's.
        table: The name of a tensor to use as a bare lookup table.
        revision: A branch, tag or commit of the repository.
        allow_unknown: Let a character that the tokenizer lacks become `<unk>`.
    """
    return open_conditioner(
        Recipe(source, device, precision, tokenizer, rules, table, revision, allow_unknown)
    )


def load_tokenizer(
    source: Source | bytes,
    *,
    rules: str | None = None,
    revision: str | None = None,
    allow_unknown: bool = False,
) -> Tokenizer:
    """Load a tokenizer alone, from a catalog name, a repo id, a folder, a file or its bytes.

    A catalog name brings its own rules and limit. Otherwise text is normalised only by `rules`.
    """
    return tokenizer_alone(source, rules, revision, allow_unknown)
