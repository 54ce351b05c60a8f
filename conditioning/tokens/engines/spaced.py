"""An engine whose vocabulary has a token that stands for a space."""

from functools import lru_cache
from typing import Any

from conditioning.results import Ragged
from conditioning.tokens.engine import Engine

_CACHED_WORDS = 1 << 15
_CACHED_LENGTH = 40


class SpacedEngine(Engine):
    """Encodes word by word. The token is no part of any word, so typed out it stays text."""

    def __init__(self, words: Engine, space_id: int) -> None:
        self.label, self.vocab_size, self.unk_id = words.label, words.vocab_size, words.unk_id
        self.roles, self.drops_characters = words.roles, words.drops_characters
        self._words = words
        self._space_id = space_id
        self._controls = words.control_ids - {space_id}
        self._cached = lru_cache(_CACHED_WORDS)(words.encode)

    def __reduce__(self) -> tuple[Any, ...]:
        return SpacedEngine, (self._words, self._space_id)

    @property
    def control_ids(self) -> frozenset[int]:
        return self._controls

    def encode(self, text: str) -> list[int]:
        ids: list[int] = []
        for word in text.split(" "):
            ids += self._cached(word) if len(word) < _CACHED_LENGTH else self._words.encode(word)
            ids.append(self._space_id)
        return ids[:-1]

    def encode_with_controls(self, text: str) -> list[int]:
        space = str(self.id_to_token(self._space_id))
        return self._words.encode_with_controls(text.replace(" ", space))

    def encode_batch(self, texts: list[str]) -> Ragged:
        return Ragged.of(map(self.encode, texts))

    def dropped(self, text: str) -> list[str]:
        return self._words.dropped(text.replace(" ", ""))

    def decode(self, ids: list[int]) -> str:
        return "".join(" " if i == self._space_id else self._words.decode([i]) for i in ids)

    def token_to_id(self, token: str) -> int | None:
        return self._words.token_to_id(token)

    def id_to_token(self, token_id: int) -> str | None:
        return self._words.id_to_token(token_id)
