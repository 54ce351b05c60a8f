"""Finding a text's spans: at each digit, sign and telling word, the first rule that reads it."""

import re
from collections.abc import Iterator
from functools import lru_cache

from conditioning.text.spoken import signs
from conditioning.text.spoken.languages import require_words
from conditioning.text.spoken.lexicon import Lexicon, any_of
from conditioning.text.spoken.pieces import Piece, splice
from conditioning.text.spoken.readers import rules_for
from conditioning.text.spoken.readers.rule import Rule
from conditioning.text.spoken.signs import DASHES, LETTERS, SPACES, TILDES, VALUES

_TOKEN = re.compile(
    rf"(?P<digit>\d+|[{signs.KANJI_NUMERALS}]+)"
    # What follows a word tells whether it may start an address.
    rf"|(?P<word>[{LETTERS}]+)(?=([\d.@:_+-][\w/@.])?)"
    rf"|(?P<sign>[^\w\s,;!?、。]|[{VALUES}Ⅰ-ⅻ])"
)
_RANGE = re.compile(f"([{SPACES}]?)[{signs.MINUSES}{TILDES}]\\1")


class Scanner:
    def __init__(self, language: str) -> None:
        self._lexicon = lexicon = Lexicon(language)
        self._spaced = lexicon.style.get("spaced", True)
        parts = {
            "s": f"[{SPACES}]",
            "dash": f"[{DASHES}{TILDES}]",
            "letter": f"[{LETTERS}]",
            "month": f"(?i:{any_of(lexicon.months)})",
            "unit": any_of(lexicon.units),
            "currency": any_of(lexicon.currencies),
            "scale": any_of(lexicon.scales),
            "symbol": any_of(lexicon.symbols),
            "abbreviation": any_of(lexicon.abbreviations),
            "before_number": any_of(lexicon.before_numbers),
        } | {name: f"(?:{pattern})" for name, pattern in lexicon.patterns.items()}

        def fill(pattern: str) -> str:
            """`{name}` stands for a part. One that the language lacks matches nothing."""
            return re.sub(r"\{([a-z_]+)\}", lambda name: fill(parts.get(name[1], "(?!)")), pattern)

        rules = [(re.compile(fill(rule.pattern), re.VERBOSE), rule) for rule in rules_for(lexicon)]
        self._rules: dict[str, list[tuple[re.Pattern[str], Rule]]] = {
            kind: [each for each in rules if kind in each[1].starts]
            for kind in ("digit", "word", "sign")
        }
        tables = (lexicon.months, lexicon.currencies, lexicon.abbreviations, lexicon.before_numbers)
        self._first_words = (
            {re.split(f"[^{LETTERS}]", key)[0].lower() for table in tables for key in table}
            | set(lexicon.style.get("weekdays", "").lower().split())
            | {"v", "x"}
        )

    def spell(self, text: str, keep_emoji: bool = False) -> str:
        if not keep_emoji and not text.isascii():
            from conditioning.text.spoken.emoji import without_emoji

            text = without_emoji(text, self._spaced)
        return splice(text, self.pieces(text), self._spaced)

    def pieces(self, text: str) -> Iterator[Piece]:
        position = 0
        while token := _TOKEN.search(text, position):
            position = token.end()
            if found := self._read(token):
                piece, rule = found
                if rule.ranges:
                    piece = self._with_range(text, piece)
                # An elided or hyphenated word takes the space before its noun: `un'ora`.
                if piece.words[-1:] in "'-" and text[piece.end - 1] != piece.words[-1:]:
                    piece = piece._replace(end=piece.end + 1)
                position = piece.end
                yield piece

    def _read(self, token: re.Match[str]) -> tuple[Piece, Rule] | None:
        word = token["word"]
        if word and not (token[3] or _is_capitals(word) or word.lower() in self._first_words):
            return None
        for pattern, rule in self._rules["word" if word else token.lastgroup or ""]:
            match = pattern.match(token.string, token.start())
            if match and (words := rule.read(match, self._lexicon)) is not None:
                return Piece(*match.span(), self._lexicon.respell("span", words)), rule
        return None

    def _with_range(self, text: str, first: Piece) -> Piece:
        """Joins two whole spans, as in `9am–5pm` and `$5 - $10`."""
        dash = _RANGE.match(text, first.end)
        token = dash and _TOKEN.match(text, dash.end())
        found = token and self._read(token)
        if not found or not found[1].ranges:
            return first
        words = self._lexicon.say("range", first=first.words, last=found[0].words)
        return Piece(first.start, found[0].end, words)


def _is_capitals(word: str) -> bool:
    """As Roman numerals are, with or without a suffix: `XIV`, `Ier`."""
    return word[0] in "IVX" or word[:2].isupper()


@lru_cache(32)
def scanner_for(language: str) -> Scanner:
    require_words(language)
    return Scanner(language)
