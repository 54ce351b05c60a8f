"""A `.tiktoken` file, or an encoding by name, on the tiktoken library."""

import base64
import re
from pathlib import PurePath
from typing import Any

from conditioning.errors import FormatError, NotFoundError
from conditioning.results import Ragged
from conditioning.tokens.engine import Engine
from conditioning.tokens.engines import patterns
from conditioning.tokens.engines.byte_alphabet import BYTE_OF, CHARACTER_OF
from conditioning.tokens.engines.panics import blame

try:
    import tiktoken
except ModuleNotFoundError:
    raise ModuleNotFoundError(
        "this tokenizer needs tiktoken: install the extra `tiktoken`, or `pip install tiktoken`"
    ) from None

_END, _PROMPT = "<|endoftext|>", "<|endofprompt|>"
_INFILL = {"<|fim_prefix|>": 100_258, "<|fim_middle|>": 100_259, "<|fim_suffix|>": 100_260}
# A file holds ranks alone. Each encoding's number of ranks, word pattern and control tokens:
_ENCODINGS = {
    "o200k_base": (199_998, patterns.O200K, {_END: 199_999, _PROMPT: 200_018}),
    "cl100k_base": (100_256, patterns.CL100K, {_END: 100_257, _PROMPT: 100_276} | _INFILL),
    "r50k_base": (50_256, patterns.GPT2, {_END: 50_256}),
    "qwen": (
        151_643,
        patterns.QWEN2,
        {_END: 151_643, "<|im_start|>": 151_644, "<|im_end|>": 151_645},
    ),
}
# The library's regex engine panics on a run of about a million.
_MAX_SPACES = 100_000
_TOO_MANY_SPACES = re.compile(rf"(?<!\s)\s{{{_MAX_SPACES + 1}}}")


class TiktokenEngine(Engine):
    """Tokens are spelt as in a `vocab.json`, since many are not whole characters."""

    def __init__(self, encoding: tiktoken.Encoding, label: str) -> None:
        self.label = label
        self._encoding = encoding
        self.vocab_size = encoding.n_vocab
        self._controls = frozenset(map(encoding.encode_single_token, encoding.special_tokens_set))

    @classmethod
    def by_name(cls, name: str) -> "TiktokenEngine":
        try:
            return cls(tiktoken.get_encoding(name), name)
        except OSError as error:
            raise NotFoundError(
                f"{name} is not in tiktoken's cache and could not be downloaded "
                f"({type(error).__name__}); load the file {name}.tiktoken by its path"
            ) from error

    @classmethod
    def from_bytes(cls, content: bytes, label: str) -> "TiktokenEngine":
        try:
            lines = map(str.split, filter(str.strip, content.decode("utf-8-sig").splitlines()))
            ranks = {base64.b64decode(token, validate=True): int(rank) for token, rank in lines}
        except ValueError:
            raise FormatError(f"{label} is truncated or is not a .tiktoken file") from None
        for name, (size, pattern, controls) in _ENCODINGS.items():
            if size == len(ranks):
                # A rank beyond them could be a control token's id, and a repeated one panics.
                if set(ranks.values()) != set(range(size)):
                    raise FormatError(f"{label} is damaged: its ranks are not 0 to {size - 1:,}")
                options: dict[str, Any] = {"mergeable_ranks": ranks, "special_tokens": controls}
                return cls(tiktoken.Encoding(name, pat_str=pattern, **options), label)
        known = ", ".join(f"{name} ({entry[0]:,})" for name, entry in _ENCODINGS.items())
        cause = "is truncated" if PurePath(label).stem in _ENCODINGS else "is not a known encoding"
        raise FormatError(
            f"{label} has {len(ranks):,} ranks, so it {cause}. The file does not say how to cut "
            f"words, which is known for {known}; for another, load its tokenizer.json"
        )

    @property
    def control_ids(self) -> frozenset[int]:
        return self._controls

    def encode(self, text: str) -> list[int]:
        _check_spaces(text)
        try:
            return self._encoding.encode_ordinary(text)
        except BaseException as error:
            raise blame(error, f"{self.label} fails on a text") from None

    def encode_with_controls(self, text: str) -> list[int]:
        _check_spaces(text)
        try:
            return self._encoding.encode(text, allowed_special="all")
        except BaseException as error:
            raise blame(error, f"{self.label} fails on a text") from None

    def encode_batch(self, texts: list[str]) -> Ragged:
        # The library's own batch call is slower on sentences: it makes a future for each.
        return Ragged.of(map(self.encode, texts))

    def decode(self, ids: list[int]) -> str:
        try:
            return self._encoding.decode(ids)
        except KeyError as error:
            raise ValueError(f"{self.label} leaves an id unused: {error}") from None

    def token_to_id(self, token: str) -> int | None:
        try:
            return self._encoding.encode_single_token(bytes(BYTE_OF[each] for each in token))
        except KeyError:
            return None

    def id_to_token(self, token_id: int) -> str | None:
        try:
            return "".join(map(CHARACTER_OF.__getitem__, self._encoding.decode_bytes([token_id])))
        except KeyError:
            return None


def _check_spaces(text: str) -> None:
    if len(text) > _MAX_SPACES and _TOO_MANY_SPACES.search(text):
        raise ValueError(f"tiktoken cannot encode a run of over {_MAX_SPACES:,} spaces")
