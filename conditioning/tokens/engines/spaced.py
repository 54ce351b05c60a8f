"""An engine whose vocabulary has a token that stands for a space."""

import re
from typing import Any

from conditioning.results import Ragged
from conditioning.tokens.engine import Engine

_USUAL_TOKEN = "[SPACE]"
# All that `str.isspace` is true of.
_WHITESPACE = (
    " \t\n\v\f\r\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007"
    "\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000"
)


def own_space_token(engine: Engine) -> str | None:
    """The token that a vocabulary has for spaces, if its own steps would drop them."""
    if engine.token_to_id(_USUAL_TOKEN) is None or engine.encode(" "):
        return None
    marks_words = engine.token_to_id("▁") is not None  # SentencePiece drops only a lone space.
    return None if marks_words else _USUAL_TOKEN


class SpacedEngine(Engine):
    """Encodes word by word. The token is no part of any word, so typed out it stays text.

    Other whitespace that would be dropped is a space too, so that no words run together.
    """

    word_cut = "at every space"

    def __init__(self, words: Engine, space_id: int) -> None:
        self.label, self.vocab_size, self.unk_id = words.label, words.vocab_size, words.unk_id
        self.roles, self.drops_characters = words.roles, words.drops_characters
        self.template = words.template
        self._words = words
        self._space_id = space_id
        self._controls = words.control_ids - {space_id}
        dropped = "".join(each for each in _WHITESPACE if not words.encode(each))
        self._gap = re.compile(f"\r\n|[ {dropped}]" if "\r" in dropped else f"[ {dropped}]")

    def __reduce__(self) -> tuple[Any, ...]:
        return SpacedEngine, (self._words, self._space_id)

    @property
    def control_ids(self) -> frozenset[int]:
        return self._controls

    def encode(self, text: str) -> list[int]:
        ids: list[int] = []
        for word in self._gap.split(text):
            ids += [*self._words.encode(word), self._space_id] if word else [self._space_id]
        return ids[:-1]

    def encode_with_controls(self, text: str) -> list[int]:
        space = str(self.id_to_token(self._space_id))
        return self._words.encode_with_controls(space.join(self._gap.split(text)))

    def encode_batch(self, texts: list[str]) -> Ragged:
        return Ragged.of(map(self.encode, texts))

    def dropped(self, text: str) -> list[str]:
        return self._words.dropped(self._gap.sub("", text))

    def decode(self, ids: list[int]) -> str:
        return "".join(" " if i == self._space_id else self._words.decode([i]) for i in ids)

    def token_to_id(self, token: str) -> int | None:
        return self._words.token_to_id(token)

    def id_to_token(self, token_id: int) -> str | None:
        return self._words.id_to_token(token_id)
