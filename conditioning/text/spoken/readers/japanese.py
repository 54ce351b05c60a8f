"""Japanese: signs become words, and digits stay with their counters, which decide the reading."""

import math
import re

from conditioning.text.spoken.lexicon import Lexicon
from conditioning.text.spoken.readers.rule import Match, Rule, word_for
from conditioning.text.spoken.readers.values import POWER
from conditioning.text.spoken.signs import (
    CIRCLED,
    DASHES,
    FRACTIONS,
    KANJI_DIGITS,
    KANJI_NUMERALS,
    MINUSES,
    SUBSCRIPTS,
    SUPERSCRIPTS,
    TILDES,
    VALUES,
    circled_value,
    is_inch,
    plain,
)

_NUMBER = r"(?>\d{1,3}(?:[,，]\d{3}){1,6}(?!\d)|\d++)(?:[.．]\d++)?+"
_NUMERAL = rf"[\d{KANJI_NUMERALS}]"
_AMOUNT = rf"""
    (?P<sign>(?<![\dA-Za-z)）%％{DASHES}])[{MINUSES}]|[▲△▼▽](?=[\d,.]{{1,20}}{{loss}})|(?<=\w)▼)?
    (?P<money>{{currency}})?
    (?:(?:(?P<whole>\d{{1,4}})\ ?)?(?P<glyph>[{FRACTIONS}])
      |(?:(?P<mixed>\d{{1,3}})\ )?(?P<fraction>\d{{1,4}}[/⁄／]\d{{1,4}})(?![\d/／])
      |(?P<number>{_NUMBER})(?P<power>{POWER})?)
    (?P<myriads>[万億兆]?)
    (?:\ ?(?P<unit>{{unit}}|{{currency}}(?!\d)|["”])(?![A-Za-z]))?
    (?:/(?P<per>{{unit}})(?![A-Za-z]))?
    (?P<counter>{{counter}})?
"""


def _amount(match: Match, lexicon: Lexicon) -> str:
    words = match["number"] or _fraction(match, lexicon)
    if match["power"]:
        words += _power(match["power"], lexicon)
    unit = match["unit"] or match["money"] or ""
    if unit in ('"', "”") and is_inch(match.string, match.start("unit")):
        unit = "″"
    name = lexicon.units.get(unit) or lexicon.currencies.get(unit, unit)
    words = (lexicon.words["minus"] if match["sign"] else "") + words + match["myriads"]
    words = name.format(words) if "{}" in name else words + name
    if match["per"]:
        words += lexicon.words["per"] + lexicon.units[match["per"]].replace("{}", "")
    return words + (match["counter"] or "")


def _fraction(match: Match, lexicon: Lexicon) -> str:
    top, bottom = plain(match["glyph"] or match["fraction"]).split("/")
    text, whole = match.string, match["whole"] or match["mixed"]
    is_date = 1 <= int(top) <= 12 and 1 <= int(bottom) <= 31 and not (match["glyph"] or whole)
    is_usual = int(top) < int(bottom) <= 10 and math.gcd(int(top), int(bottom)) == 1
    if is_date and (not is_usual or lexicon.after("date", text, match.end())):
        return lexicon.say("month day", month=str(int(top)), day=str(int(bottom)))
    fraction = lexicon.say("fraction", top=top, bottom=bottom)
    return lexicon.say("mixed", whole=whole, fraction=fraction) if whole else fraction


def _power(written: str, lexicon: Lexicon) -> str:
    exponent = plain(written).strip("^()+").replace("-", lexicon.words["minus"])
    return lexicon.say("power", exponent=exponent)


def _date(match: Match, lexicon: Lexicon) -> str | None:
    year, month, day = (int(match[name]) for name in ("year", "month", "day"))
    if not (1 <= month <= 12 and 1 <= day <= 31):
        return None
    date = lexicon.say("month day", month=str(month), day=str(day))
    return lexicon.say("date year", year=str(year), date=date)


def _time(match: Match, lexicon: Lexicon) -> str:
    parts = zip(map(int, match.groups("0")), lexicon.words["clock"], strict=True)
    hour, *rest = (f"{value}{counter}" for value, counter in parts)
    return hour + "".join(part for part in rest if part[0] != "0")


def _chain(match: Match, lexicon: Lexicon) -> str | None:
    """An address or a telephone number. Two plain numbers are more likely a range."""
    groups = re.findall(r"\d+", match[0])
    text, end = match.string, match.end()
    is_postcode = list(map(len, groups)) == [3, 4] and not groups[1].endswith(("00", "50"))
    is_code = len(groups) > 2 or re.match(r"[0０]\d", groups[0]) or is_postcode
    is_address = lexicon.before("address", text, match.start()) or lexicon.after(
        "address", text, end
    )
    if is_code or is_address:
        return lexicon.words["chain"].join(groups)
    if lexicon.after("sum", text, end):
        return lexicon.words["minus"].join(groups)
    falls = int(groups[0]) >= int(groups[1]) and len(groups[0]) < 4
    if lexicon.after("score", text, end) or (falls and "−" not in match[0]):
        return lexicon.words["score"].join(groups)
    return lexicon.words["minus"].join(groups) if falls else None


def _circled(match: Match, lexicon: Lexicon) -> str:
    """A pause keeps the number apart from one beside it."""
    text, pause = match.string, lexicon.words["pause"]
    before = pause if text[match.start() - 1 : match.start()].isdecimal() else ""
    after = pause if re.compile(rf"[\d{VALUES}]").match(text, match.end()) else ""
    return f"{before}{circled_value(match[0])}{after}"


def _kanji_digits(match: Match, lexicon: Lexicon) -> str | None:
    """`二〇二四` gives `2024`. `〇〇` alone is a blank, and no number."""
    if "〇" not in match[0] or not match[0].strip("〇"):
        return None
    return "".join(str(KANJI_DIGITS.index(digit)) for digit in match[0])


RULES = [
    Rule(
        "digit",
        rf"(?P<year>[12１２]\d{{3}})([/／.{MINUSES}])(?P<month>\d\d?)\2(?P<day>\d\d?)(?![\d.-]\d|\d)",
        _date,
        ranges=True,
    ),
    Rule("digit", r"(\d\d?)[:：]([0-5０-５]\d)(?:[:：](\d\d))?(?!\d)", _time, ranges=True),
    Rule("digit", rf"\d{{1,9}}(?:[{DASHES}]\d{{1,9}}){{1,9}}(?!\d|[.,:：/]\d)", _chain),
    Rule("digit", rf"[{KANJI_DIGITS}]++", _kanji_digits, ranges=True),
    Rule("digit sign", _AMOUNT, _amount, ranges=True),
    word_for("minus", rf"[{MINUSES}](?=\ ?\d[\w.,%]{{0,20}}\ ?[=＝])|−(?=\ ?[\dA-Za-z(])"),
    word_for("from", rf"(?<={_NUMERAL})[{DASHES}{TILDES}](?={_NUMERAL})"),
    word_for("from", rf"(?<={_NUMERAL}{{counter_end}})[{TILDES}](?={_NUMERAL})"),
    # `9時〜午後5時` and `500円〜`, but not the drawl of `100点〜！`.
    word_for(
        "from",
        rf"""(?:(?<=\d)|(?<=\d{{counter_end}})|(?<=\d\w{{counter_end}})|(?<=\d\w\w{{counter_end}}))
        (?:[{TILDES}](?![{TILDES}!！?？♪っ])|–(?=\w))""",
    ),
    word_for("from", rf"(?<={{weekday}})[{TILDES}](?={{weekday}}曜)"),
    word_for("score", r"(?<=\d)[:：](?=\d)"),
    word_for("times", r"(?:(?<=[\d)])|(?<=[\d)]\ ))[x*＊×](?=\ ?[\d(])"),
    word_for("number", r"(?:[\#＃№]|No\.)(?=\ ?\d)"),
    Rule("sign", rf"(?<=[A-Za-z)）]){POWER}", lambda match, lexicon: _power(match[0], lexicon)),
    Rule("sign", f"[{CIRCLED}{SUBSCRIPTS}{SUPERSCRIPTS}]", _circled),
    Rule("sign", "{symbol}", lambda match, lexicon: lexicon.symbols[match[0]]),
    Rule(
        "sign", "(?![′″]){unit}", lambda match, lexicon: lexicon.units[match[0]].replace("{}", "")
    ),
]
