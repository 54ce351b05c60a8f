"""Signs and abbreviations that stand for a word."""

import re

from conditioning.text.spoken.lexicon import Lexicon, inflect
from conditioning.text.spoken.readers.rule import Match, Rule, final_stop, next_word, word_for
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

# The letters that are used as signs, in the order of each language's names for them.
_GREEK = "αβγδεθλμπσφω"


def _abbreviation(match: Match, lexicon: Lexicon) -> str | None:
    """`Doctor/Drive` is a title before a name, and a street after one."""
    text, start = match.string, match.start()
    words, slash, street = lexicon.abbreviations[match[1]].partition("/")
    if not slash:
        return words + final_stop(match, lexicon)
    is_title = words and next_word(match)[:1].isupper()
    if street and lexicon.before("house" if is_title else "street", text, start):
        return street + final_stop(match, lexicon)
    return words if is_title else None


def _times(match: Match, lexicon: Lexicon) -> str:
    """Some languages have another word for sizes: `2 x 4 m`."""
    text = match.string
    is_sum = bool(re.match(r"[\d\s.,x*×+()-]*=", text[match.end() : match.end() + 24]))
    is_sum = is_sum or lexicon.before("factor", text, match.start())
    is_size = match[0] == "x" or (match[0] == "×" and match["unit"])
    is_size = is_size and (text[match.start() - 1] == " ") == (text[match.end()] == " ")
    return (
        lexicon.words["by"]
        if is_size and not is_sum and "by" in lexicon.words
        else lexicon.symbols["×"]
    )


def _greek(match: Match, lexicon: Lexicon) -> str:
    return lexicon.words["greek"].split()[_GREEK.index(match[0].lower())]


def _currency(match: Match, lexicon: Lexicon) -> str:
    return inflect(lexicon.currencies[match[0]].partition("/")[0], True)


RULES = [
    Rule(
        "word sign",
        r"(?<![\w.])({before_number})\.?(?={s}?\d|(?<=\.){s}[IVX]+\b)",
        lambda match, lexicon: lexicon.before_numbers[match[1]],
    ),
    Rule("word", r"(?<![\w.'’-])({abbreviation})(?![\w'’-])\.?", _abbreviation),
    Rule(
        "word sign",
        r"""(?:(?<=[\d)])[x*×]|(?<=[\d)]{s})[x*×](?={s}))
        (?={s}?[(\d](?:[\d.,]{0,9}{s}?(?P<unit>{unit})\b)?)""",
        _times,
    ),
    word_for("×", r"(?<=\d)x(?={s}{multiplied}\b)"),
    word_for("minus", rf"−|(?<=[\d)%]{{s}})[{MINUSES}](?={{s}}(?:[\d(]|{{currency}}\d))"),
    word_for("minus", rf"(?:(?<=\w{{s}})|(?<=[\d%]))[{MINUSES}](?={{s}}?\S{{1,12}}{{s}}?=)"),
    word_for("about", rf"[{TILDES}](?={{s}}?{{currency}}?\d)"),
    word_for("number", r"(?<!\w)\#(?={s}?\d)"),
    word_for("over", r"(?<=[\d)])/(?=[\d(])|(?<=[\d)]{s})/(?={s}[\d(])"),
    Rule(
        "sign",
        r"(?<![<>=-])(?:[<>]=?(?=[-−]?{currency}?\d)|(?<=\S{s})[<>]=?(?={s}\S))",
        lambda match, lexicon: lexicon.words[match[0]],
    ),
    # After a longer word, a raised digit marks a footnote.
    Rule(
        "sign",
        rf"(?<=[\w)])(?<!{{letter}}{{3}}){POWER}",
        lambda match, lexicon: say_power(match[0], lexicon),
    ),
    Rule(
        "sign",
        f"[{SUPERSCRIPTS}]+|[{SUBSCRIPTS}]+",
        lambda match, lexicon: say_whole(plain(match[0]), lexicon),
    ),
    Rule("sign", f"[{CIRCLED}]", lambda match, lexicon: lexicon.number(circled_value(match[0]))),
    Rule("sign", f"(?<![Ͱ-Ͽἀ-῾])[{_GREEK}Δ](?![Ͱ-Ͽἀ-῾'’])", _greek),
    # A row of signs is a line or an arrow, and is not read.
    Rule("sign", r"[=+&@$%]{3,}|[=-]>", lambda match, _: match[0]),
    word_for("=", "=="),
    Rule("sign", "{symbol}", lambda match, lexicon: lexicon.symbols[match[0]]),
    Rule("sign", "{currency}(?!{letter})", _currency),
    Rule(
        "sign",
        "(?![′″]){unit}(?!{letter})",
        lambda match, lexicon: inflect(lexicon.units[match[0]], True),
    ),
]
