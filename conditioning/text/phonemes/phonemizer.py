"""The step from text to a model's own phoneme symbols."""

import re
from collections.abc import Iterable

from conditioning.text.phonemes import espeak
from conditioning.text.phonemes.punctuation import STYLES


class Phonemizer:
    def __init__(self, style: str, voice: str, symbols: Iterable[str]) -> None:
        espeak.check_voice(voice)
        self._style = STYLES[style]
        self._voice = voice
        self._without_symbol = re.compile(f"[^{re.escape(''.join(symbols))}]+")

    def __call__(self, text: str) -> str:
        """Text that the voice cannot read stays as it is, for the tokenizer to refuse."""
        if text.isascii():
            return self._phonemes(text)
        from conditioning.text.phonemes.scripts import unread  # Its library loads slowly.

        parts: list[str] = []
        start = 0
        for first, end in unread(self._voice, text):
            parts += self._phonemes(text[start:first]), text[first:end]
            start = end
        return " ".join(filter(None, (*parts, self._phonemes(text[start:]))))

    def _phonemes(self, text: str) -> str:
        """Without the punctuation and fine marks that the model has no symbol for."""
        return (
            self._without_symbol.sub("", self._style(self._voice, text)).lstrip(" ") if text else ""
        )
