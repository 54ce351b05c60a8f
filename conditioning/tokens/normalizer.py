"""From a user's text to the text that the engine takes: spelt out, normalised, as phonemes."""

from collections.abc import Callable

from conditioning.tokens.engine import Engine
from conditioning.tokens.engines.symbols import SymbolEngine
from conditioning.tokens.settings import Settings


class Normalizer:
    def __init__(self, settings: Settings, engine: Engine) -> None:
        self._rules = settings.rules
        self._engine = engine
        self._phonemize = _phonemizer(settings) if settings.rules.phonemes else None

    def __call__(self, text: str) -> str:
        return self._ruled(text)

    def batch(self, texts: list[str]) -> list[str]:
        texts = self._rules.normalize_batch(texts)
        return list(map(self._phonemize, texts)) if self._phonemize else texts

    def _ruled(self, text: str) -> str:
        text = self._rules.normalize(text)
        return self._phonemize(text) if self._phonemize else text


def _phonemizer(settings: Settings) -> Callable[[str], str]:
    from conditioning.text.phonemes.phonemizer import Phonemizer

    engine, rules, language = settings.engine, settings.rules, settings.language
    if not isinstance(engine, SymbolEngine):
        raise settings.misfit("a table of phoneme symbols")
    # A voice names its own in espeak-ng, which its language does not tell.
    is_own = f"{engine.voice.language}-".startswith(f"{language}-")
    voice = (is_own and engine.voice.espeak) or rules.espeak_voices.get(language, language)
    return Phonemizer(rules.phonemes, voice, engine.characters)
