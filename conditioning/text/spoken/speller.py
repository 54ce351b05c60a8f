"""The first step of `normalize`, at one of its three levels."""

from collections.abc import Callable

from conditioning.text.spoken.damage import Damage
from conditioning.text.spoken.languages import check_language, require_words
from conditioning.text.spoken.signs import NUMERIC

LEVELS = ("needed", "all", "none")
_search_numeric = NUMERIC.search


class Speller:
    """Spells out texts for one model. Threads may share it.

    `heard` gives what the model gets of a text, with U+FFFD for a character that it does not know.
    """

    def __init__(
        self, level: str, language: str, heard: Callable[[str], str], *, keep_emoji: bool = False
    ) -> None:
        if not isinstance(level, str) or level not in LEVELS:
            error = ValueError if isinstance(level, str) else TypeError
            raise error(f"spell_out must be 'needed', 'all' or 'none', not {level!r}")
        self.level = level
        self.language = check_language(language)
        if level == "all":
            require_words(self.language)
        self._keep_emoji = keep_emoji
        self._damage = Damage(heard)

    def __call__(self, text: str, row: int = 0) -> str:
        """`row` numbers the text for errors."""
        if self.level == "needed":
            if _search_numeric(text) and self._damage.search(text):
                return self._repair(text, row)
        elif self.level == "all":
            from conditioning.text.spoken.scanner import scanner_for

            return self._repair(scanner_for(self.language).spell(text, self._keep_emoji), row)
        return text

    def batch(self, texts: list[str]) -> list[str]:
        """The texts spelled out. It is the same list if none can have changed."""
        if self.level == "none":
            return texts
        rows = range(len(texts)) if self.level == "all" else self._damage.suspect_rows(texts)
        spelled = list(texts) if rows else texts
        for row in rows:
            spelled[row] = self(texts[row], row)
        return spelled

    def _repair(self, text: str, row: int) -> str:
        if sites := _search_numeric(text) and self._damage.sites(text):
            from conditioning.text.spoken.repair import repair

            return repair(text, sites, self.language, self._damage, row)
        return text
