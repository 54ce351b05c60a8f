"""Finding the characters that an engine leaves out without a trace."""

from collections.abc import Callable
from functools import cache

from conditioning.tokens.engine import Engine


class LostCharacters:
    """The characters of a text for which `is_lost` holds. It is asked once about the others."""

    def __init__(self, is_lost: Callable[[str], bool]) -> None:
        self._is_lost = is_lost
        self._kept: set[str] = set()
        self._keeps_ascii: bool | None = None

    def __call__(self, text: str) -> list[str]:
        if self._keeps_ascii is None:
            self._keeps_ascii = not any(map(self._is_lost, map(chr, range(128))))
        if (self._keeps_ascii and text.isascii()) or self._kept.issuperset(text):
            return []
        new = [each for each in dict.fromkeys(text) if each not in self._kept]
        lost = list(filter(self._is_lost, new))
        self._kept.update(set(new).difference(lost))
        return lost


def vanishing(engine: Engine, matters: Callable[[str], bool]) -> Callable[[str], bool]:
    """Whether a character matters, and yet gives no ids but those of a space."""

    @cache
    def blanks() -> set[int | None]:
        return {*engine.encode(" "), *map(engine.token_to_id, "▁ ")} - {engine.unk_id}

    return lambda each: matters(each) and blanks().issuperset(engine.encode(each))
