"""A table of symbols, in which each character or phoneme has its own id."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from conditioning.results import Ints, Ragged
from conditioning.tokens.engine import Engine


@dataclass(frozen=True)
class Voice:
    """What a table's own file says of the text that it takes."""

    rules: str
    language: str | None = None
    espeak: str | None = None


class _Codes(dict[int, str]):
    """For `str.translate`, which then writes each id as the character of that number."""

    def __missing__(self, code: int) -> None:
        return None


def _code_points(texts: list[str]) -> np.ndarray:
    return np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<i4")


class SymbolEngine(Engine):
    drops_characters = True

    def __init__(
        self,
        symbols: Mapping[str, Sequence[int]],
        label: str,
        voice: Voice,
        *,
        controls: Sequence[str] = (),
        pad: str,
        blank: Sequence[int] = (),
    ) -> None:
        """`blank` follows every symbol. A symbol of several characters wins over its parts."""
        self.label = label
        self.voice = voice
        self.roles = {"pad": pad}
        self.vocab_size = 1 + max(index for ids in symbols.values() for index in ids)
        self._ids = {symbol: ids[0] for symbol, ids in symbols.items()}
        self._symbols = {index: symbol for symbol, index in reversed(self._ids.items())}
        self._controls = frozenset(index for symbol in controls for index in symbols[symbol])
        self._control_codes = {symbol: "".join(map(chr, symbols[symbol])) for symbol in controls}
        self._text_codes = {
            symbol: "".join(map(chr, (*ids, *blank)))
            for symbol, ids in symbols.items()
            if self._controls.isdisjoint(ids)
        }
        self.characters = frozenset(symbol for symbol in self._text_codes if len(symbol) == 1)
        self._codes = _Codes({ord(each): self._text_codes[each] for each in self.characters})
        self._has_clusters = len(self.characters) < len(self._text_codes)
        clusters = sorted(self._text_codes.keys() - self.characters, key=len, reverse=True)
        self._symbol = re.compile("|".join([*map(re.escape, clusters), "."]), re.DOTALL)

    @property
    def control_ids(self) -> frozenset[int]:
        return self._controls

    def _coded(self, text: str) -> str:
        if self._has_clusters:
            return self._looked_up(text, self._text_codes)
        return text.translate(self._codes)

    def _looked_up(self, text: str, codes: Mapping[str, str]) -> str:
        return "".join([codes.get(symbol, "") for symbol in self._symbol.findall(text)])

    def encode(self, text: str) -> list[int]:
        return list(map(ord, self._coded(text)))

    def encode_with_controls(self, text: str) -> list[int]:
        return list(map(ord, self._looked_up(text, self._text_codes | self._control_codes)))

    def encode_batch(self, texts: list[str]) -> Ragged:
        ids = self._single_ids(texts)
        if ids.min(initial=0) < 0:
            texts = list(map(self._coded, texts))
            ids = _code_points(texts).astype(np.int64)
        return Ragged(ids, np.fromiter(map(len, texts), np.int64, len(texts)))

    def _single_ids(self, texts: list[str]) -> Ints:
        """Each character's id, or -1 where it does not have just one."""
        return self._by_code_point.take(_code_points(texts), mode="clip")

    @cached_property
    def _by_code_point(self) -> Ints:
        table = np.full(max(self._codes, default=0) + 2, -1, dtype=np.int64)
        if not self._has_clusters:
            single = {code: ord(ids) for code, ids in self._codes.items() if len(ids) == 1}
            table[list(single)] = list(single.values())
        return table

    def drops_any(self, texts: list[str]) -> bool:
        return int(self._single_ids(texts).min(initial=0)) < 0 and super().drops_any(texts)

    def dropped(self, text: str) -> list[str]:
        if self.characters.issuperset(text):
            return []
        symbols = dict.fromkeys(self._symbol.findall(text))
        return [symbol for symbol in symbols if symbol not in self._text_codes]

    def decode(self, ids: list[int]) -> str:
        return "".join(self._symbols.get(index, "") for index in ids)

    def token_to_id(self, token: str) -> int | None:
        return self._ids.get(token)

    def id_to_token(self, token_id: int) -> str | None:
        return self._symbols.get(token_id)
