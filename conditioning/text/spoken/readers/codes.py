"""Numbers that count nothing: telephones, versions, postcodes and other codes."""

import re

from conditioning.text.spoken.lexicon import Lexicon
from conditioning.text.spoken.readers.rule import Match, Rule, join
from conditioning.text.spoken.readers.values import say_whole, whole_value
from conditioning.text.spoken.signs import MINUSES

_GAP = rf"(?:{{s}}|[./{MINUSES}])"
_TELEPHONE = rf"""(?<![\w+])(?:
    \+(?![\d.,\ ]{{1,20}}000\b)\d{{1,3}}(?:{_GAP}?\(\d{{1,4}}\))?(?=(?:{_GAP}?\d){{7}})
        \d{{0,12}}(?:{_GAP}\d{{1,9}}){{0,6}}
    |(?:1{_GAP})?(?:\(\d{{2,3}}\){_GAP}?|\d{{3}}[.{MINUSES}])\d{{3,5}}{_GAP}\d{{4}}(?!-\d)
    |(?<!\d[.,\ ])(?=0(?:{_GAP}?\d){{7}})\d{{2,5}}(?:{_GAP}\d{{2,8}}){{1,5}}
    |\(0\d{{1,4}}\){{s}}?\d{{3,8}}(?:{_GAP}\d{{2,8}}){{0,3}}
    |1-8\d\d(?=-[A-Za-z])
    |(?P<low>[2-9]\d{{2,4}})-(?P<high>\d{{4}})(?!-\d)
)(?!\d)"""


def _in_groups(match: Match, lexicon: Lexicon) -> str:
    def say(group: str) -> str:
        is_pair = len(group) == 2 and lexicon.style.get("telephone_pairs")
        return say_whole(group, lexicon) if is_pair or group == "800" else lexicon.digits(group)

    plus = lexicon.symbols["+"] if match[0][0] == "+" else ""
    return join(plus, ", ".join(map(say, re.findall(r"\d+", match[0]))))


def _telephone(match: Match, lexicon: Lexicon) -> str | None:
    """`555-1234` may be a range too, as `2005-2010`, `999-1030` and `800-1200` are."""
    if match["low"] and not lexicon.before("code", match.string, match.start()):
        low, high = int(match["low"]), int(match["high"])
        is_range = abs(high - low) < 200 or high % 50 == 0 or (low != 555 and low < high < 2100)
        if is_range or lexicon.after("measure", match.string, match.end()):
            return None
    return _in_groups(match, lexicon)


def _code(match: Match, lexicon: Lexicon) -> str | None:
    """Digits after a word such as `PIN`, a postcode, or very many digits."""
    text, start, written = match.string, match.start(), match[0]
    is_bare = written.isdecimal() and not written.endswith("000")
    is_code = (
        lexicon.before("code", text, start)
        or (is_bare and len(written) == 5 and lexicon.before("postcode", text, start))
        or (is_bare and len(written) >= 10)
    )
    is_count = is_code and lexicon.after("plural", text, match.end())
    return _in_groups(match, lexicon) if is_code and not is_count else None


def _after_letter(match: Match, lexicon: Lexicon) -> str:
    """Part of a name, as in `B737` and `W2s`, so no unit follows."""
    digits = match[0]
    if re.fullmatch(r"(19|20)\d\d", digits):
        return say_whole(digits, lexicon, "year")
    is_spelled = len(digits) > lexicon.style.get("model_digits", 4) and not digits.endswith("00")
    return lexicon.digits(digits) if is_spelled else say_whole(digits, lexicon)


def _house(match: Match, lexicon: Lexicon) -> str | None:
    """`1428 Elm Street` is read in pairs."""
    text = match.string
    if not lexicon.after("street", text, match.end()) or lexicon.before(
        "year", text, match.start()
    ):
        return None
    hundreds, rest = (lexicon.number(int(pair)) for pair in match.groups())
    return lexicon.say("time under ten" if match[2] < "10" else "time", hour=hundreds, minute=rest)


def _version(match: Match, lexicon: Lexicon) -> str | None:
    parts = match["number"].split(".")
    is_named = match["v"] or lexicon.before("version", match.string, match.start())
    if not is_named and (len(parts) < 3 or whole_value(match["number"], lexicon) is not None):
        return None
    if len(parts) == 4 and not is_named and max(map(len, parts)) == 3:  # An IP address.
        return f" {lexicon.words['.']} ".join(map(lexicon.digits, parts))
    words = f" {lexicon.words['point']} ".join(say_whole(part, lexicon) for part in parts)
    return join(match["v"] and lexicon.words["version"], words)


def _chain(match: Match, lexicon: Lexicon) -> str:
    """`4-4-2` and `1,2,3` have three numbers, and `978-0-306-40615-7` has digits."""
    groups = re.findall(r"\d+", match[0])
    if max(map(len, groups)) > 2:
        return _in_groups(match, lexicon)
    return ", ".join(say_whole(group, lexicon) for group in groups)


RULES = [
    Rule("digit sign", _TELEPHONE, _telephone),
    Rule(
        "digit word",
        r"(?P<v>(?<!\w)(?:[vV]\.?|v\.\ ))?(?P<number>\d{1,9}(?:\.\d{1,9}){1,7})(?!\d|,\d)",
        _version,
    ),
    Rule(
        "digit",
        rf"(?:\d{{1,9}}(?:[/{MINUSES}]\d{{1,9}}){{2,9}}|\d\d?(?:,\d\d?){{2,19}})"
        r"(?!\d|\.\d|,\d{3}|{s}?=)",
        _chain,
    ),
    Rule(
        "digit",
        r"\d{3,30}(?:[\ -]\d{2,8}){0,5}(?!\d|[.,]\d|{s}?(?:{unit}|{currency})(?!\w))",
        _code,
    ),
    Rule(
        "digit", r"(?<={letter})(?:(?<!\d[xhm])\d++(?![.,/]\d|[%°])|(?<=x)\d(?=s))", _after_letter
    ),
    Rule("digit", r"([1-9]\d?)(?!00)(\d\d)(?={s}[A-Z])", _house),
]
