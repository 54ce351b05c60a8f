"""Remembering each word's ids, for engines that encode a word whatever its neighbours."""

from array import array
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np

from conditioning.results import Ragged
from conditioning.tokens.engine import Engine
from conditioning.tokens.padding import with_rows

# About 60,000 words, in 10 MB. Beyond that the cache starts again.
_MAX_CHARACTERS = 500_000
# A text with fewer spaces is not made of words that come again.
_CHARACTERS_PER_SPACE = 16
_ID_BYTES = array("I").itemsize


class WordCache:
    """An engine's `encode` and `encode_batch`. Most of a text is words that it has seen before."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._cut: Callable[[str], list[str]] = _without_spaces
        if engine.word_cut == "with spaces":
            self._cut = partial(_with_spaces, engine.phrases)
        elif engine.word_cut == "at every space":
            self._cut = _at_every_space
        self._ids: dict[str, bytes] = {}
        self._characters = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return WordCache, (self._engine,)

    def encode(self, text: str) -> list[int]:
        if not (words := self._cut(text)):
            return self._engine.encode(text)
        known = self._ids
        try:
            ids = b"".join([known[word] for word in words])
        except KeyError:
            new = set(words).difference(known)
            self._learn(known, {w: array("I", self._engine.encode(w)).tobytes() for w in new})
            ids = b"".join([known[word] for word in words])
        return array("I", ids).tolist()

    def encode_batch(self, texts: list[str]) -> Ragged:
        known, rows = self._ids, []
        waiting: dict[int, list[str]] = {}  # the rows that have a new word
        left: list[int] = []  # the rows that are not made of words
        for row, words in enumerate(map(self._cut, texts)):
            if not words:
                left.append(row)
            try:
                rows.append(b"".join([known[word] for word in words]))
            except KeyError:
                rows.append(b"")
                waiting[row] = words
        if len(left) == len(texts):
            return self._engine.encode_batch(texts)
        if new := list(set(chain.from_iterable(waiting.values())).difference(known)):
            ids, lengths = self._engine.encode_batch(new)
            packed = ids.astype(np.uintc).tobytes()
            spans = pairwise([0, *(lengths.cumsum() * _ID_BYTES).tolist()])
            self._learn(known, {w: packed[a:b] for w, (a, b) in zip(new, spans, strict=True)})
        for row, words in waiting.items():
            rows[row] = b"".join([known[word] for word in words])
        ids = np.frombuffer(b"".join(rows), np.uintc).astype(np.int64)
        result = Ragged(ids, np.fromiter(map(len, rows), np.int64, len(rows)) // _ID_BYTES)
        if not left:
            return result
        rest = self._engine.encode_batch([texts[row] for row in left])
        return with_rows(result, np.array(left), rest)

    def _learn(self, known: dict[str, bytes], new: dict[str, bytes]) -> None:
        known.update(new)
        self._characters += sum(map(len, new))
        if self._characters > _MAX_CHARACTERS:
            # It is replaced, not cleared: this call and other threads still read the old one.
            self._ids, self._characters = {}, 0


def _is_words(text: str) -> bool:
    """Whether a text is words between single spaces. No other whitespace is printable."""
    is_spaced = text.count(" ") * _CHARACTERS_PER_SPACE > len(text)
    return is_spaced and "  " not in text and text.isprintable()


def _at_every_space(text: str) -> list[str]:
    return [] if "\0" in text else text.replace(" ", "\0 ").split("\0")


def _with_spaces(phrases: Sequence[str], text: str) -> list[str]:
    """A line break, such as a template has, may be inside a word, but not beside a space."""
    for phrase in phrases:
        if phrase in text:
            return []
    return _at_every_space(text) if _is_words(text.replace("\n", " ")) else []


def _without_spaces(text: str) -> list[str]:
    # A normaliser may turn a character beyond ASCII into a space, or join it to one.
    is_plain = text.isascii() and _is_words(text) and text[0] != " " != text[-1]
    return text.split(" ") if is_plain else []
