"""Text to the conditioning tensors of text-to-speech models, without PyTorch.

>>> model = load("flan-t5-small")
>>> states, mask = model.condition(["A calm, low voice.", ""], max_len=16)
>>> states.shape
(2, 16, 512)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from conditioning.conditioner import Conditioner
from conditioning.errors import DeviceError, FormatError, NotFoundError, TextError
from conditioning.loading.api import load, load_tokenizer
from conditioning.results import Chunk, Condition, Tokens
from conditioning.text.spoken import spell_out
from conditioning.tokens.tokenizer import Tokenizer

__version__ = "0.2.0"
__all__ = [
    "Chunk",
    "Condition",
    "Conditioner",
    "DeviceError",
    "Example",
    "FormatError",
    "NotFoundError",
    "Shards",
    "Splitter",
    "TextError",
    "Tokenizer",
    "Tokens",
    "load",
    "load_tokenizer",
    "read_shards",
    "spell_out",
]

# Most programs use none of these, and need not wait for their modules.
_IMPORTED_AT_USE = {
    "Example": "corpus.shard_file",
    "Shards": "corpus.shards",
    "Splitter": "text.splitting.splitter",
    "read_shards": "corpus.shards",
}

if TYPE_CHECKING:
    from conditioning.corpus.shard_file import Example
    from conditioning.corpus.shards import Shards, read_shards
    from conditioning.text.splitting.splitter import Splitter
else:

    def __getattr__(name: str) -> Any:
        if name not in _IMPORTED_AT_USE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_IMPORTED_AT_USE[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
