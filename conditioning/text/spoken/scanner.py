"""Finding a text's spans: at each digit, sign and telling word, the first rule that reads it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from conditioning.text.spoken.languages import require_words
from conditioning.text.spoken.lexicon import Lexicon, any_of
from conditioning.text.spoken.pieces import Piece, splice
from conditioning.text.spoken.readers import rules_for
from conditioning.text.spoken.readers.rule import Rule
from conditioning.text.spoken.signs import (
    DASHES,
    KANJI_NUMERALS,
    LETTERS,
    MINUSES,
    SPACES,
    TILDES,
    VALUES,
)

# Where a rule may start. Most words and marks cannot, and are passed over without a call.
_TOKEN = r"""(?<!{letter})(?={letter})(?P<word>
        (?:{telling}|[IVX]+(?:e|er|re|ème|º|ª)?|[A-Z]{2,})(?!{letter})
        |{letter}++(?=[\d.@:_+-][\w/@]))
    |(?P<digit>\d+|{kanji}+)
    |(?P<sign>[^\w\s,;!?、。)\]"“”„«».'’(:-]|{value}|[.'’(:](?=\d)|-(?!{letter}{letter}))
"""


class Scanner:
    def __init__(self, language: str) -> None:
        self._lexicon = lexicon = Lexicon(language)
        self._spaced = lexicon.style.get("spaced", True)
        # Between words, a long dash is a pause.
        dashes = MINUSES if self._spaced else DASHES
        self._range = re.compile(f"([{SPACES}]?)[{dashes}{TILDES}]\\1")
        parts = _parts(lexicon)
        self._token = _compile(_TOKEN, parts)
        rules = [(_compile(rule.pattern, parts), rule) for rule in rules_for(lexicon)]
        self._rules: dict[str | None, list[tuple[re.Pattern[str], Rule]]] = {
            kind: [each for each in rules if kind in each[1].starts]
            for kind in ("digit", "word", "sign")
        }

    def spell(self, text: str, keep_emoji: bool = False) -> str:
        if not keep_emoji and not text.isascii():
            from conditioning.text.spoken.emoji import without_emoji

            text = without_emoji(text, self._spaced)
        return splice(text, self.pieces(text), self._spaced)

    def pieces(self, text: str) -> Iterator[Piece]:
        position = 0
        while token := self._token.search(text, position):
            position = token.end()
            if found := self._read(token):
                piece, rule = found
                if rule.ranges:
                    piece = self._with_range(text, piece)
                # An elided or hyphenated word takes the space before its noun: `un'ora`.
                if piece.words.endswith(("'", "-")) and text[piece.end : piece.end + 1] == " ":
                    piece = piece._replace(end=piece.end + 1)
                position = piece.end
                yield piece

    def _read(self, token: re.Match[str]) -> tuple[Piece, Rule] | None:
        text, start = token.string, token.start()
        for pattern, rule in self._rules[token.lastgroup]:
            match = pattern.match(text, start)
            if match and (words := rule.read(match, self._lexicon)) is not None:
                return Piece(start, match.end(), self._lexicon.respell("span", words)), rule
        return None

    def _with_range(self, text: str, first: Piece) -> Piece:
        """Joins two whole spans, as in `9am–5pm` and `$5 - $10`."""
        dash = self._range.match(text, first.end)
        token = dash and self._token.match(text, dash.end())
        found = token and self._read(token)
        if not found or not found[1].ranges:
            return first
        last = found[0]
        # As in `$5 - $3 = $2`. The dash is then read by itself.
        if text[last.end : last.end + 2].lstrip().startswith(("=", "＝")):
            return first
        words = self._lexicon.say("range", first=first.words, last=last.words)
        return Piece(first.start, last.end, words)


@lru_cache(32)
def scanner_for(language: str) -> Scanner:
    require_words(language)
    return Scanner(language)


def _parts(lexicon: Lexicon) -> dict[str, str]:
    """What `{name}` stands for in a pattern."""
    weekdays = lexicon.style.get("weekdays", "").split()
    starts = (*lexicon.months, *lexicon.currencies, *lexicon.abbreviations, *lexicon.before_numbers)
    words = {re.split(f"[^{LETTERS}]", each)[0].lower() for each in (*starts, *weekdays, "v", "x")}
    # Grouped by their first letter, few of them are tried at each word.
    groups = groupby(sorted(words - {""}), key=lambda word: word[0])
    telling = "|".join(
        f"[{first}{first.upper()}](?i:{any_of(word[1:] for word in group)})"
        for first, group in groups
    )
    return {
        "s": f"[{SPACES}]",
        "dash": f"[{DASHES}{TILDES}]",
        "letter": f"[{LETTERS}]",
        "kanji": f"[{KANJI_NUMERALS}]",
        "value": f"[{VALUES}Ⅰ-ⅻα-ωΔ]",
        "telling": f"(?:{telling})",
        "month": f"(?i:{any_of(lexicon.months)})",
        "unit": any_of(lexicon.units),
        "currency": any_of(lexicon.currencies),
        "scale": any_of(lexicon.scales),
        "symbol": any_of(lexicon.symbols),
        "abbreviation": any_of(lexicon.abbreviations),
        "before_number": any_of(lexicon.before_numbers),
    } | {name: f"(?:{pattern})" for name, pattern in lexicon.patterns.items()}


def _compile(pattern: str, parts: dict[str, str]) -> re.Pattern[str]:
    """A part that the language lacks matches nothing."""
    filled = re.sub(r"\{([a-z_]+)\}", lambda name: parts.get(name[1], "(?!)"), pattern)
    return re.compile(filled, re.VERBOSE)
