"""Signs and abbreviations that stand for a word."""

import re

from conditioning.text.spoken.lexicon import Lexicon, inflect
from conditioning.text.spoken.readers.rule import Match, Rule
from conditioning.text.spoken.readers.values import POWER, say_power, say_whole
from conditioning.text.spoken.signs import (
    CIRCLED,
    MINUSES,
    SUBSCRIPTS,
    SUPERSCRIPTS,
    TILDES,
    circled_value,
    plain,
)


def _abbreviation(match: Match, lexicon: Lexicon) -> str | None:
    """`Doctor/Drive` is a title before a name, and a street after one."""
    text, end = match.string, match.end()
    title, slash, street = lexicon.abbreviations[match[1]].partition("/")
    is_street = slash and lexicon.before("street", text, match.start())
    is_title = slash and title and re.compile(r"\s[A-Z]").match(text, end)
    if is_street and (not is_title or lexicon.before("house", text, match.start())):
        words = street
    elif is_title:
        return title
    elif slash:
        return None
    else:
        words = title
    # The abbreviation's stop may be the sentence's too.
    is_last = match[0][-1] == "." and re.compile(r"\s*\Z|\n|\s[A-Z]").match(text, end, end + 4)
    return words + "." if is_last and not lexicon.before("joining", text, end) else words


def _symbol(name: str) -> Rule:
    patterns = {
        "×": r"(?:(?<=[\d)])[x*]|(?<=[\d)]{s})[x*](?={s}))(?={s}?[(\d])",
        "minus": rf"""−|(?<=[\d)]{{s}})[{MINUSES}](?={{s}}[\d(])
            |(?<=\b[a-z]{{s}})-(?={{s}}\d+{{s}}?=)""",
        "about": rf"[{TILDES}](?={{s}}?{{currency}}?\d)",
        "number": r"(?<!\w)\#(?={s}?\d)",
        "over": r"(?<=[\d)])/(?=[\d(])|(?<=[\d)]{s})/(?={s}[\d(])",
    }
    return Rule("sign word", patterns[name], lambda _, to: to.words.get(name) or to.symbols[name])


def _comparison(match: Match, lexicon: Lexicon) -> str:
    return lexicon.words[match[0]]


def _small_digits(match: Match, lexicon: Lexicon) -> str:
    return say_whole(plain(match[0]), lexicon)


RULES = [
    Rule(
        "word sign",
        r"(?<![\w.])({before_number})\.?(?={s}?\d|(?<=\.){s}[IVX]+\b)",
        lambda match, lexicon: lexicon.before_numbers[match[1]],
    ),
    Rule("word", r"(?<![\w.'’-])({abbreviation})(?![\w'’-])\.?", _abbreviation),
    *map(_symbol, ("×", "minus", "about", "number", "over")),
    Rule(
        "sign",
        r"(?<![<>=-])(?:[<>]=?(?={s}?[-−]?{currency}?\d)|(?<=\w{s})[<>]=?(?={s}\w))",
        _comparison,
    ),
    # After a longer word, a raised digit marks a footnote.
    Rule(
        "sign",
        rf"(?<=[\w)])(?<!{{letter}}{{3}}){POWER}",
        lambda match, lexicon: say_power(match[0], lexicon),
    ),
    Rule("sign", f"[{SUPERSCRIPTS}]+|[{SUBSCRIPTS}]+", _small_digits),
    Rule("sign", f"[{CIRCLED}]", lambda match, lexicon: lexicon.number(circled_value(match[0]))),
    # A row of signs is a rule or an arrow, and is not read.
    Rule("sign", r"[=+&@]{3,}|[=-]>|==", lambda match, _: match[0]),
    Rule("sign", "{symbol}", lambda match, lexicon: lexicon.symbols[match[0]]),
    Rule(
        "sign",
        "{currency}(?!{letter})",
        lambda match, lexicon: inflect(lexicon.currencies[match[0]].partition("/")[0], True),
    ),
    Rule(
        "sign",
        r"(?![′″]){unit}(?!{letter})",
        lambda match, lexicon: inflect(lexicon.units[match[0]], True),
    ),
]
