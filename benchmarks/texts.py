"""Texts for timing. None is handed out twice, so no contender's cache can help it."""

import random
import re
from pathlib import Path

NOVELS = {"en": "botchan.en.txt", "ja": "wagahai.ja.txt"}
# English in words, Japanese in characters: about 25 tokens, and about 150.
_SIZES = {
    "en": {"short": (8, 22), "long": (80, 120)},
    "ja": {"short": (20, 60), "long": (200, 280)},
}


def novel(data: Path | None, language: str) -> str:
    """Without the reference folder, the prose of Python's own manual stands in for English."""
    if data is None and language == "en":
        from pydoc_data.topics import topics

        lines = "\n".join(topics.values()).splitlines()
        return "\n".join(line for line in lines if re.match(r"\w|$", line))  # Code is indented.
    return (data / "data" / NOVELS[language]).read_text(encoding="utf-8-sig")


class Texts:
    """Stretches of a novel, each from a place and of a length that is not used again."""

    def __init__(self, data: Path | None, language: str):
        self._language = language
        self._chance = random.Random(0)
        self._used = set()
        text = novel(data, language)
        if language == "en":
            self._units = [
                word for word in text.split() if re.fullmatch(r"[\w.,;:!?'\"-]+", word, re.A)
            ]
        else:  # Without Aozora Bunko's readings and editors' notes, which nobody speaks.
            self._units = re.sub(r"《.*?》|［＃.*?］|[｜\s]", "", text)

    def take(self, count: int, length: str = "short") -> list[str]:
        texts = []
        while len(texts) < count:
            size = self._chance.randint(*_SIZES[self._language][length])
            start = self._chance.randrange(len(self._units) - size)
            if (start, size) not in self._used:
                self._used.add((start, size))
                units = self._units[start : start + size]
                texts.append(" ".join(units) if self._language == "en" else units)
        return texts
