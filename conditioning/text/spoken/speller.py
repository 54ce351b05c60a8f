"""The first step of `normalize`, at one of its three levels."""

from collections.abc import Callable

from conditioning.errors import option
from conditioning.text.spoken.damage import Damage
from conditioning.text.spoken.languages import check_language, require_words
from conditioning.text.spoken.signs import NUMERIC
from conditioning.text.spoken.suspects import NEAR

LEVELS = ("needed", "all", "none")


class Speller:
    """Spells out texts for one model. Threads may share it.

    `heard` gives what the model gets of a text, with U+FFFD for a character that it does not know.
    """

    def __init__(
        self, level: str, language: str, heard: Callable[[str], str], *, keep_emoji: bool = False
    ) -> None:
        if not isinstance(level, str) or level not in LEVELS:
            error = ValueError if isinstance(level, str) else TypeError
            raise error(f"{option('spell_out')} must be 'needed', 'all' or 'none', not {level!r}")
        self.level = level
        self.language = check_language(language)
        if level == "all":
            require_words(self.language)
        self._keep_emoji = keep_emoji
        self._damage = Damage(heard)

    def __call__(self, text: str, row: int = 0) -> str:
        """`row` numbers the text for errors."""
        if self.level != "needed":
            if self.level == "none":
                return text
            from conditioning.text.spoken.scanner import scanner_for

            # What it leaves, such as Japanese digits, can still be damaged.
            text = scanner_for(self.language).spell(text, self._keep_emoji)
        if not (number := NUMERIC.search(text)):
            return text
        damage = self._damage
        if not damage.suspects.pattern.search(text, number.start() - NEAR):
            return text
        if not (sites := list(damage.sites(text))):
            return text
        from conditioning.text.spoken.repair import repair

        return repair(text, sites, self.language, damage, row)

    def batch(self, texts: list[str]) -> list[str]:
        """The texts spelled out. The list itself comes back if none can have changed."""
        if self.level == "none":
            return texts
        rows = range(len(texts)) if self.level == "all" else self._damage.suspects.rows(texts)
        spelled = list(texts) if rows else texts
        for row in rows:
            spelled[row] = self(texts[row], row)
        return spelled
