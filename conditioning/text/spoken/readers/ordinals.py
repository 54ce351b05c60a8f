"""Ordinals, and Roman numerals where the words around them show that they are numbers."""

import re

from conditioning.text.spoken.lexicon import Lexicon
from conditioning.text.spoken.readers.rule import Match, Rule, final_stop, next_word
from conditioning.text.spoken.signs import plain

_ROMAN = r"C{0,3}(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})(?<=[IVXLC])"
_ROMAN_DIGITS = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}


def _roman_value(numeral: str) -> int:
    values = [_ROMAN_DIGITS[letter] for letter in plain(numeral).upper()]
    return sum(-a if a < b else a for a, b in zip(values, [*values[1:], 0], strict=True))


def _say(value: int, match: Match, lexicon: Lexicon) -> str:
    """The suffix gives the form where it can (`1.ª`), and otherwise the words around it do."""
    form = lexicon.style.get("ordinal_forms", {}).get((match["suffix"] or "").lstrip("."))
    gender = lexicon.gender(next_word(match))
    form = form or lexicon.form("ordinal", gender, match.string, match.start())
    return lexicon.number(value, form)


def _ordinal(match: Match, lexicon: Lexicon) -> str | None:
    text, end = match.string, match.end()
    # These two are also the end of a sentence, and degrees.
    if match["suffix"] in (".", "°") and not lexicon.after("ordinal", text, end):
        goes_on = re.match(r"\s[a-zäöü]|,|\s?[-–]", text[end : end + 2])
        is_introduced = lexicon.before("ordinal", text, match.start())
        if not is_introduced or not (goes_on or lexicon.gender(next_word(match))):
            return None
    return _say(int(re.sub(r"\D", "", match["number"])), match, lexicon)


def _roman(match: Match, lexicon: Lexicon) -> str | None:
    text, start, numeral, suffix = match.string, match.start(), match["numeral"], match["suffix"]
    value = _roman_value(numeral)
    is_letter = len(numeral) == 1 and numeral.isascii()
    is_numbered = lexicon.before("numbered", text, start)
    # `XL`, `CV` and `Le` are words.
    if set(numeral) & set("LC") and (is_letter or not is_numbered):
        return None
    if lexicon.after("century", text, match.end()):
        return _say(value, match, lexicon)
    if is_letter and lexicon.after("not_numeral", text, match.end()):
        return None
    for ruler in ("king", "queen"):
        if lexicon.before(ruler, text, start):
            return _ruler(value, ruler, match, lexicon) + final_stop(match, lexicon)
    if suffix and suffix != ".":
        # `Ver` and `Via` are words too.
        is_sure = not is_letter or match[0] == "Ier"
        return _say(value, match, lexicon) if is_sure else None
    follows_name = re.search(r"\b[A-Z]\w{2,}\s\Z", text[max(start - 24, 0) : start])
    is_plain = not is_letter and numeral not in ("XX", "XXX") and (follows_name or numeral != "IV")
    return lexicon.number(value) + (suffix or "") if is_plain or is_numbered else None


def _ruler(value: int, ruler: str, match: Match, lexicon: Lexicon) -> str:
    if value > lexicon.style.get("ordinal_rulers", value):
        return lexicon.number(value)
    # The form's name is also that of its phrase, where the language has one for it.
    form = lexicon.form(ruler, "", match.string, match.start())
    return lexicon.say(form, "king", ordinal=lexicon.number(value, form))


RULES = [
    Rule(
        "digit",
        r"(?<!\d[.,])(?P<number>{grouped}|\d{1,9})(?<![\d.,\ ]{16})(?P<suffix>{ordinal})(?!\w)",
        _ordinal,
        ranges=True,
    ),
    Rule(
        "word sign",
        rf"(?<![\w./-])(?P<numeral>{_ROMAN}|[Ⅰ-ⅻ])(?P<suffix>{{ordinal}})?(?!\w|[-.&]\w)",
        _roman,
    ),
]
