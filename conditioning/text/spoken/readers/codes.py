"""Numbers that count nothing: telephones, versions, postcodes and other codes."""

import re

from conditioning.text.spoken.lexicon import Lexicon
from conditioning.text.spoken.readers.rule import Match, Rule, join
from conditioning.text.spoken.readers.values import say_whole, whole_value
from conditioning.text.spoken.signs import MINUSES

_GAP = rf"(?:{{s}}|[./{MINUSES}])"
_TELEPHONE = rf"""(?<![\w+])(?:
    \+\d{{1,3}}(?:{_GAP}?\(\d{{1,4}}\))?(?=(?:{_GAP}?\d){{7}})\d{{0,12}}(?:{_GAP}\d{{1,9}}){{0,6}}
    |(?:1{_GAP})?(?:\(\d{{2,5}}\){_GAP}?|\d{{3}}[.{MINUSES}])\d{{3,5}}{_GAP}\d{{4}}
    |(?<!\d[.,\ ])(?=0(?:{_GAP}?\d){{7}})\d{{2,5}}(?:{_GAP}\d{{2,8}}){{1,5}}
    |\(0\d{{1,4}}\){{s}}?\d{{3,8}}(?:{_GAP}\d{{2,8}}){{0,3}}
    |[2-9]\d{{2,4}}-(?!\d\d00)\d{{4}}
)(?!\d)"""


def _in_groups(match: Match, lexicon: Lexicon) -> str:
    pairs = lexicon.style.get("telephone_pairs")
    groups = (
        say_whole(group, lexicon) if pairs and len(group) == 2 else lexicon.digits(group)
        for group in re.findall(r"\d+", match[0])
    )
    return join(lexicon.symbols["+"] if match[0][0] == "+" else "", ", ".join(groups))


def _telephone(match: Match, lexicon: Lexicon) -> str | None:
    text = match.string
    may_be_years = re.fullmatch(r"(?!555)\d{3}-1\d{3}", match[0])
    if may_be_years and not lexicon.before("code", text, match.start()):
        return None
    return _in_groups(match, lexicon)


def _introduced(match: Match, lexicon: Lexicon) -> str | None:
    """Digits after a word such as `PIN`, or after a letter, as in `B737`, or very many."""
    text, start = match.string, match.start()
    is_round = match[0].endswith("00")
    is_code = (
        (lexicon.before("code", text, start) and not lexicon.after("plural", text, match.end()))
        or (len(match[0]) == 5 and lexicon.before("postcode", text, start) and not is_round)
        or (match[0].isdecimal() and len(match[0]) >= 10 and not is_round)
    )
    return _in_groups(match, lexicon) if is_code else None


def _after_letter(match: Match, lexicon: Lexicon) -> str | None:
    is_round = match[0].endswith("00") or re.fullmatch(r"(19|20)\d\d", match[0])
    return None if is_round or not lexicon.style.get("spell_models") else lexicon.digits(match[0])


def _house(match: Match, lexicon: Lexicon) -> str | None:
    """`1428 Elm Street` is read in pairs."""
    if not lexicon.after("street", match.string, match.end()) or match[0].endswith("00"):
        return None
    if lexicon.before("year", match.string, match.start()):
        return None
    pair = lexicon.say("time under ten", hour="", minute=lexicon.number(int(match[2]))).strip()
    return join(
        lexicon.number(int(match[1])), pair if match[2] < "10" else say_whole(match[2], lexicon)
    )


def _version(match: Match, lexicon: Lexicon) -> str | None:
    parts = match["number"].split(".")
    is_named = match["v"] or lexicon.before("version", match.string, match.start())
    if not is_named and (len(parts) < 3 or whole_value(match["number"], lexicon) is not None):
        return None
    if len(parts) == 4 and not is_named and max(map(len, parts)) == 3:
        return f" {lexicon.words['.']} ".join(map(lexicon.digits, parts))
    words = f" {lexicon.words['point']} ".join(say_whole(part, lexicon) for part in parts)
    return join(match["v"] and lexicon.words["version"], words)


def _chain(match: Match, lexicon: Lexicon) -> str:
    """`4-4-2` has three numbers, and `978-0-306-40615-7` has digits."""
    groups = re.findall(r"\d+", match[0])
    if max(map(len, groups)) > 2:
        return _in_groups(match, lexicon)
    return ", ".join(say_whole(group, lexicon) for group in groups)


RULES = [
    Rule("digit sign", _TELEPHONE, _telephone),
    Rule(
        "digit word",
        r"(?P<v>(?<!\w)[vV])?(?P<number>\d{1,9}(?:\.\d{1,9}){1,7})(?!\d|,\d)",
        _version,
    ),
    Rule("digit", rf"\d{{1,9}}(?:[/{MINUSES}]\d{{1,9}}){{2,9}}(?!\d|[.,]\d|{{s}}?=)", _chain),
    Rule(
        "digit",
        r"(?=\d{3})\d{1,30}(?:[ -]\d{2,8}){0,5}(?!\d|[.,]\d|{s}?(?:%|{currency}))",
        _introduced,
    ),
    Rule("digit", r"(?<={letter})\d{3,}+(?![.,]\d)", _after_letter),
    Rule("digit", r"([1-9]\d?)(\d\d)(?={s}[A-Z])", _house),
]
