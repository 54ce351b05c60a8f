"""From a user's text to the text that the engine takes: spelt out, normalised, as phonemes."""

import re
from collections.abc import Callable

from conditioning.text.spoken import Speller
from conditioning.tokens.engine import Engine
from conditioning.tokens.engines.symbols import SymbolEngine
from conditioning.tokens.settings import Settings


class Normalizer:
    def __init__(self, settings: Settings, engine: Engine) -> None:
        rules, level = settings.rules, settings.spell_out
        self._rules = rules.in_language(settings.language)
        self._engine = engine
        self._phonemize = _phonemizer(settings) if rules.phonemes else None
        if level == "all" and not rules.takes_words:
            raise ValueError(f"the rules {rules.name!r} take phonemes, which cannot be spelt out")
        if level == "needed" and not (rules.name and rules.takes_words):
            level = "none"
        self._speller = Speller(level, settings.language, self._heard, keep_emoji=rules.keep_emoji)

    def __call__(self, text: str, row: int = 0) -> str:
        return self.unspelled(self._speller(text, row))

    def batch(self, texts: list[str]) -> list[str]:
        texts = self._rules.normalize_batch(self._speller.batch(texts))
        return list(map(self._phonemize, texts)) if self._phonemize else texts

    def unspelled(self, text: str) -> str:
        text = self._rules.normalize(text)
        return self._phonemize(text) if self._phonemize else text

    def _heard(self, text: str) -> str:
        """What the model gets of a short text, with U+FFFD for each character that it lacks."""
        engine, text = self._engine, self.unspelled(text)
        unknown = engine.dropped(text)
        if engine.unk_id in engine.encode(text):
            unknown = [*unknown, *(c for c in set(text) if engine.unk_id in engine.encode(c))]
        parts = re.split("|".join(map(re.escape, unknown)), text) if unknown else [text]
        return "\ufffd".join(engine.decode(engine.encode(part)) for part in parts)


def _phonemizer(settings: Settings) -> Callable[[str], str]:
    from conditioning.text.phonemes.phonemizer import Phonemizer

    engine, rules, language = settings.engine, settings.rules, settings.language
    if not isinstance(engine, SymbolEngine):
        raise settings.misfit("a table of phoneme symbols")
    # A voice names its own in espeak-ng, which its language does not tell.
    is_own = f"{engine.voice.language}-".startswith(f"{language}-")
    voice = (is_own and engine.voice.espeak) or rules.espeak_voices.get(language, language)
    return Phonemizer(rules.phonemes, voice, engine.characters)
