"""Numbers with their signs, money, scale words and units, and ranges of them."""

import re

from conditioning.text.spoken.lexicon import Lexicon, inflect
from conditioning.text.spoken.readers.rule import Match, Rule, join, next_word
from conditioning.text.spoken.readers.values import (
    VALUE,
    is_plural,
    say_value,
    split_number,
    whole_value,
)
from conditioning.text.spoken.signs import DASHES, MINUSES

_END = r"(?![\w'’]|-{letter}-)"
_AMOUNT = rf"""
    (?P<sign>(?<![\w)\]%°.{DASHES}])(?:[{MINUSES}+±▼]|−{{s}}))?
    (?:(?<!{{letter}})(?P<money>{{currency}}){{s}}?(?P<inner_sign>[{MINUSES}])?)?
    (?P<first>{VALUE})
    (?:(?P<dash>{{s}}?{{dash}}{{s}}?)(?P<last_sign>[{MINUSES}+])?(?P<last>{VALUE})
        (?![:/]\d|[{DASHES}]\d|{{ordinal}}(?!\w)|'?s\b|h\d))?
    (?P<even>[.,][-–—]{{1,2}}(?!\w))?
    (?:{{s}}?(?P<scale>{{scale}}|(?(money)(?i:k|m|mm|mn|b|t|tn)|(?!))){_END}(?:\.(?={{s}}{{currency}}))?)?
    (?:(?(scale)(?:{{s}}{{of}})?){{s}}?
        (?:(?P<currency>{{currency}})(?!{{s}}?\d)|(?(money)(?!)|(?P<unit>{{unit}}|["”]))){_END}
        (?:\.(?=,|{{s}}[a-z(])(?<=[a-z]{{2}}\.))?)?
    (?:{{s}}?/{{s}}?(?P<per>{{unit}}|{{period}}){_END})?
"""
_MONEY_SCALES = {"k": "k", "m": "mn", "mm": "mn", "b": "bn", "t": "tn"}
_QUOTATION_REACH = 400


def _amount(match: Match, lexicon: Lexicon) -> str:
    text, value = match.string, match["last"] or match["first"]
    unit = match["unit"]
    # A closing quotation mark is no inch, and is given back as it is.
    quote = unit if unit in ('"', "”") and not is_inch(text, match.start("unit"), value) else ""
    currency = lexicon.currencies.get(match["currency"] or match["money"])
    name = currency.partition("/")[0] if currency else None
    if unit and not quote:
        name = lexicon.units.get(unit) or lexicon.units["″"]
    scale = match["scale"] and (
        lexicon.scales.get(match["scale"])
        or lexicon.scales[_MONEY_SCALES.get(match["scale"].lower(), match["scale"].lower())]
    )
    # `mil` leaves the agreement to the noun after it.
    noun = name if scale == lexicon.scales["k"] else scale or name
    gender = lexicon.gender(inflect(noun, False) if noun else _counted_noun(match, lexicon))
    form = lexicon.form("cardinal", gender, text, match.start()) if gender else "cardinal"
    if not (scale or name or match["sign"] or match["per"]) and _is_year(match, lexicon):
        form = "year"

    if currency and not (scale or match["last"]):
        words = _money(value, currency, lexicon, form)
    else:
        words = _count(value, scale, name, lexicon, form)
        if gender and not (name or scale) and _takes_of(value, lexicon):
            words = join(words, lexicon.words.get("of"))
    if match["last"]:
        first = say_value(match["first"], lexicon, form)
        words = _range(match, first, join(_sign(match["last_sign"], lexicon), words), lexicon)
    if per := match["per"]:
        usual = join(lexicon.words["per"], inflect(lexicon.units.get(per, per), False))
        words = join(words, lexicon.words.get(f"/{per}", usual))
    return join(_sign(match["sign"] or match["inner_sign"], lexicon), words) + (quote or "")


def is_inch(text: str, at: int, value: str) -> bool:
    """Whether the quotation mark at `at` closes no quotation, and follows a likely length."""
    before = text[max(at - _QUOTATION_REACH, 0) : at]
    is_open = re.search(r'(?:[“„]|(?<![\w.,!?])"(?=\S))[^"“”„]*+\Z', before)
    return text[at - 1] != " " and not is_open and not re.fullmatch(r"\d{4,}", value)


def _sign(sign: str | None, lexicon: Lexicon) -> str:
    return lexicon.symbols[sign] if sign in ("+", "±") else lexicon.words["minus"] if sign else ""


def _counted_noun(match: Match, lexicon: Lexicon) -> str:
    """The next word, if the number counts it and is not a name, as it is in `page 1 shows`."""
    if lexicon.before("label", match.string, match.start()):
        return ""
    is_one = not is_plural(match["last"] or match["first"], lexicon)
    return next_word(match) if is_one or lexicon.after("plural", match.string, match.end()) else ""


def _is_year(match: Match, lexicon: Lexicon) -> bool:
    text, first = match.string, match["first"]
    if len(first) != 4 or not first.isdecimal() or not 1000 < int(first) < 2100:
        return False
    return lexicon.before("year", text, match.start()) or not (
        lexicon.before("count", text, match.start()) or lexicon.after("plural", text, match.end())
    )


def _takes_of(value: str, lexicon: Lexicon) -> bool:
    """Round millions are nouns: `dos millones de euros`."""
    whole = whole_value(value, lexicon)
    return bool(whole and whole % 1_000_000 == 0)


def _count(value: str, scale: str | None, name: str | None, lexicon: Lexicon, form: str) -> str:
    plural = is_plural(value, lexicon)
    words = join(say_value(value, lexicon, form), scale and inflect(scale, plural))
    if not name:
        return words
    is_noun = scale != lexicon.scales["k"] if scale else _takes_of(value, lexicon)
    return join(
        words, (is_noun and lexicon.words.get("of")) or "", inflect(name, plural or bool(scale))
    )


def _money(value: str, currency: str, lexicon: Lexicon, form: str) -> str:
    """`currency` is the unit's name, and after a slash that of its hundredth."""
    name, _, cent = currency.partition("/")
    whole, _, decimals = split_number(value, lexicon)
    if not cent or not 0 < len(decimals) <= 2:
        return _count(value, None, name, lexicon, form)
    units = _count(whole.lstrip("0") or "0", None, name, lexicon, form)
    if not (cents := int(decimals.ljust(2, "0"))):
        return units
    cent_form = lexicon.form("cardinal", lexicon.gender(inflect(cent, False)))
    hundredths = _count(str(cents), None, cent, lexicon, cent_form)
    if not whole.strip("0"):
        return hundredths
    return lexicon.say("money", units=units, cents=hundredths, number=lexicon.number(cents))


def _range(match: Match, first: str, last: str, lexicon: Lexicon) -> str:
    """A dash between two numbers is a range, a score, a minus, or only a dash."""
    text, dash = match.string, match["dash"]
    low, high = (whole_value(match[end], lexicon) for end in ("first", "last"))
    is_short_year = len(match["first"]) == 4 and len(match["last"]) <= 2
    falls = low is not None and high is not None and low >= high and not is_short_year
    falls = falls and not match["sign"]
    in_sum = re.compile(r"\s?[=+×*÷]").match(text, match.end()) or re.search(
        r"[=+×*÷]\s?\Z", text[max(match.start() - 2, 0) : match.start()]
    )
    if (
        in_sum
        or ("−" in dash and (falls or dash != "−"))
        or (falls and lexicon.before("sum", text, match.start()))
    ):
        return join(first, lexicon.words["minus"], last)
    if dash.strip() in "—―" and dash != dash.strip() and falls:
        return first + dash + last
    if lexicon.before("between", text, match.start()):
        return join(first, lexicon.symbols["&"], last)
    is_bare = match.end() == match.end("last") and not lexicon.after("plural", text, match.end())
    if dash == "-" and is_bare and "hyphen" in lexicon.words and len(match["first"]) > 2:
        return lexicon.say("hyphen", first=first, last=last)
    return lexicon.say(
        "score" if falls and len(match["first"]) < 4 else "range", first=first, last=last
    )


def _height(match: Match, lexicon: Lexicon) -> str:
    feet, inches = (
        _count(match[group], None, lexicon.units[unit], lexicon, "cardinal")
        for group, unit in ((1, "ft"), (2, "″"))
    )
    return join(feet, inches)


def _compound(match: Match, lexicon: Lexicon) -> str:
    """`3mal` and `5-jährig` are one word."""
    return lexicon.number(int(match[1])) + match[2].lstrip("-")


RULES = [
    Rule("digit", r"(\d{1,6})({compound})(?!\w)", _compound),
    Rule("digit", r"""(\d)['’′]{s}?(\d\d?)(?:["”″]|'')""", _height),
    Rule("digit sign word", _AMOUNT, _amount, ranges=True),
]
