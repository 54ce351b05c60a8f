"""Text to the conditioning tensors of text-to-speech models, without PyTorch.

>>> model = load("flan-t5-small")
>>> states, mask = model.condition(["A calm, low voice.", ""], max_len=16)
>>> states.shape
(2, 16, 512)
"""

from conditioning.conditioner import Conditioner
from conditioning.corpus.shards import read_shards
from conditioning.loading import load, load_tokenizer
from conditioning.results import Chunk, Condition, Tokens
from conditioning.tokens.tokenizer import Tokenizer

__all__ = [
    "Chunk",
    "Condition",
    "Conditioner",
    "Tokenizer",
    "Tokens",
    "load",
    "load_tokenizer",
    "read_shards",
]
