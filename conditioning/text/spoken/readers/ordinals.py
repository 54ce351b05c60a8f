"""Ordinals, and Roman numerals where the words around them show that they are numbers."""

import re

from conditioning.text.spoken.lexicon import Lexicon
from conditioning.text.spoken.readers.rule import Match, Rule, next_word
from conditioning.text.spoken.signs import plain

_ROMAN = r"(?=[IVXLC])C{0,3}(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})(?<=[IVXLC])"
_ROMAN_DIGITS = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}


def roman_value(numeral: str) -> int:
    values = [_ROMAN_DIGITS[letter] for letter in plain(numeral).upper()]
    following = [*values[1:], 0]
    return sum(-a if a < b else a for a, b in zip(values, following, strict=True))


def _say(value: int, suffix: str, match: Match, lexicon: Lexicon) -> str:
    """The suffix gives the form where it can (`1.ª`), and otherwise the words around it do."""
    form = lexicon.style.get("ordinal_forms", {}).get(suffix.lstrip("."))
    gender = lexicon.gender(next_word(match))
    return lexicon.number(
        value, form or lexicon.form("ordinal", gender, match.string, match.start())
    )


def _ordinal(match: Match, lexicon: Lexicon) -> str | None:
    text, suffix = match.string, match["suffix"]
    if suffix in (".", "°"):  # Also the end of a sentence, and degrees.
        introduced = lexicon.before("ordinal", text, match.start()) and (
            lexicon.gender(next_word(match))
            or re.match(r"\s[a-z]|,|\s?[-–]", text[match.end() : match.end() + 2])
        )
        if not introduced and not lexicon.after("ordinal", text, match.end()):
            return None
    return _say(int(re.sub(r"\D", "", match["number"])), suffix, match, lexicon)


def _roman(match: Match, lexicon: Lexicon) -> str | None:
    text, start, numeral = match.string, match.start(), match["numeral"]
    value, suffix = roman_value(numeral), match["suffix"]
    is_letter = len(numeral) == 1 and numeral.isascii()
    if lexicon.after("century", text, match.end()) and numeral not in ("L", "C"):
        return _say(value, suffix or "", match, lexicon)
    if set(numeral) & set("LC") and (is_letter or not lexicon.before("numbered", text, start)):
        return None
    if is_letter and lexicon.after("not_numeral", text, match.end()):
        return None
    for ruler, gender in (("king", "masculine"), ("queen", "feminine")):
        if lexicon.before(ruler, text, start) and suffix in (None, ".", "er", "re"):
            return _ruler(value, gender, match, lexicon)
    if suffix and suffix != ".":
        return None if is_letter else _say(value, suffix, match, lexicon)
    follows_name = re.search(r"\b[A-Z]\w{2,}\s\Z", text[max(start - 24, 0) : start])
    is_plain = not is_letter and numeral not in ("XX", "XXX") and (follows_name or numeral != "IV")
    if is_plain or lexicon.before("numbered", text, start):
        return lexicon.number(value) + (suffix or "")
    return None


def _ruler(value: int, gender: str, match: Match, lexicon: Lexicon) -> str:
    if value > lexicon.style.get("ordinal_rulers", 99):
        return lexicon.number(value)
    form = "ordinal feminine" if gender == "feminine" else "ordinal"
    if lexicon.style.get("ordinal_days"):
        form = "ordinal"
    phrase = "queen" if gender == "feminine" and "queen" in lexicon.words else "king"
    # The stop of `Ludwig XIV.` may end the sentence too.
    ends = match["suffix"] == "." and not re.match(
        r"\s[a-zäöü(]|,", match.string[match.end() : match.end() + 2]
    )
    return lexicon.say(phrase, ordinal=lexicon.number(value, form)) + "." * ends


RULES = [
    Rule(
        "digit",
        r"(?<!\d[.,])(?P<number>{grouped}|\d{1,9})(?P<suffix>{ordinal})(?!\w)",
        _ordinal,
        ranges=True,
    ),
    Rule(
        "word sign",
        rf"(?<![\w.'’/-])(?P<numeral>{_ROMAN}|[Ⅰ-ⅻ])(?P<suffix>{{ordinal}})?(?!\w|[-.&]\w)",
        _roman,
    ),
]
