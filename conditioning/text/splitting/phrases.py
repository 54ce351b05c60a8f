"""Places to cut inside a sentence, from a comma down to a grapheme, and what each costs."""

from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import Any

import regex

from conditioning.results import Boundary
from conditioning.text.splitting.marks import (
    CLOSER,
    EMOJI,
    IN_GRAPHEME,
    OPENER,
    QUOTATIVE,
    UNSPACED,
    Gap,
)

_SPACE = r"[^\S\u00a0\u2007\u202f]"  # Not the no-break ones.
_AT_SPACE = rf"(?<=\S)(?={_SPACE})"
_WORD_COST = 1.0

# Each pattern ends where the chunk would. A later one overrides an earlier one.
_PATTERNS: list[tuple[Boundary, float, str]] = [
    ("word", _WORD_COST, rf"{_AT_SPACE}|\u200b"),
    # A word as short as `the` or `to` leans on the next one, and so does half a name.
    ("word", 1.2, rf"\b\p{{L}}{{1,3}}{_AT_SPACE}|\b\p{{Lu}}\p{{Ll}}+{_AT_SPACE}(?=\s+\p{{Lu}})"),
    # Numbers keep their units and signs, and abbreviations the word that they qualify.
    ("word", 3.0, rf"[\d\p{{Sc}}§#]{_AT_SPACE}|\w\.{_AT_SPACE}|^\S{{1,3}}[.)]{_AT_SPACE}"),
    ("clause", 0.3, rf"{_AT_SPACE}(?=\s+{OPENER})|(?<=[{UNSPACED}」』”])(?=[「『（“])"),
    ("clause", 0.3, rf"(?<=\p{{Thai}}){_AT_SPACE}(?=\s+\p{{Thai}})"),
    ("clause", 0.3, rf"""[\p{{Pe}}”»"]{_AT_SPACE}|[」』）](?=[{UNSPACED}])(?!{QUOTATIVE})"""),
    ("clause", 0.3, rf"(?:\.\s?\.|[…!?]){_AT_SPACE}|…(?=[{UNSPACED}])(?!{QUOTATIVE})"),
    # Punctuation and emoji stay with the word before them, and an opening mark with the next.
    ("word", 3.5, rf"{_AT_SPACE}(?=\s+[^\s\w]+(?:\s|$))(?!\s+{OPENER})|[\p{{Ps}}«]{_AT_SPACE}"),
    ("clause", 0.0, rf"[,;:،؛၊፣፤՝]{CLOSER}*+{_AT_SPACE}(?!(?<=\d,)\s+\d{{4}}\b)"),
    ("clause", 0.0, r"[、，；：､](?!(?<=\d.)\d)(?![、，；：､。\p{Pe}])"),
    ("clause", 0.0, r"(?:(?<![—―])[—―]++|(?<!-)--++|\s[-–])(?=\s|(?<![-–])\p{L}|(?<=--)\p{L})"),
]
_COMPILED = [(kind, cost, regex.compile(pattern)) for kind, cost, pattern in _PATTERNS]
_HAS_UNSPACED = regex.compile(rf"[{UNSPACED}]")
_THAI = regex.compile(r"\p{Thai}")
# BudouX also cuts addresses, numbers and emoji, so only a cut like this one is taken from it.
_BETWEEN_PHRASES = regex.compile(
    rf"(?<=[{UNSPACED}》］])(?=[\p{{L}}\p{{N}}]|{EMOJI})(?![ーぁぃぅぇぉゃゅょっァィゥェォャュョッ々])"
)
_INSIDE_WORD = regex.compile(r"(?<=\p{L}[-/_?&=@.]|\d[/_?&=@])(?=\w)")
_IN_GRAPHEME = regex.compile(IN_GRAPHEME)
_GRAPHEME = regex.compile(r"\X")


@cache
def _phrase_parser(language: str) -> Any:
    import budoux

    loaders = {
        "zh": budoux.load_default_simplified_chinese_parser,
        "th": budoux.load_default_thai_parser,
    }
    return loaders.get(language, budoux.load_default_japanese_parser)()


def _word_gaps(text: str, language: str) -> list[Gap]:
    gaps = {}
    if _HAS_UNSPACED.search(text):
        phrases = _phrase_parser("th" if _THAI.search(text) else language).parse(text)
        for end in accumulate(map(len, phrases)):
            if _BETWEEN_PHRASES.match(text, end):
                gaps[end] = Gap(end, "word", _WORD_COST)
    for kind, cost, pattern in _COMPILED:
        for match in pattern.finditer(text):
            gaps[match.end()] = Gap(match.end(), kind, cost)
    return [gap for end, gap in gaps.items() if not _IN_GRAPHEME.match(text, end)]


def _grapheme_gaps(text: str) -> list[Gap]:
    joints = {match.end() for match in _INSIDE_WORD.finditer(text)}
    ends = (match.end() for match in _GRAPHEME.finditer(text))
    return [Gap(end, "grapheme", 0.0 if end in joints else 1.0) for end in ends]


def tiers(text: str, language: str) -> Iterator[list[Gap]]:
    """The gaps of `text`: those between words, then, for when none fits, those inside one."""
    yield _word_gaps(text, language)
    yield _grapheme_gaps(text)


def first_grapheme(text: str) -> str:
    match = _GRAPHEME.match(text)
    return match[0] if match else text
