"""Numbers with their signs, money, scale words and units, and ranges of them."""

import re

from conditioning.text.spoken.lexicon import Lexicon, inflect
from conditioning.text.spoken.readers.counting import say_count, say_money, takes_of
from conditioning.text.spoken.readers.rule import Match, Rule, final_stop, join, next_word
from conditioning.text.spoken.readers.values import VALUE, is_plural, say_value, whole_value
from conditioning.text.spoken.signs import DASHES, MINUSES, is_inch

_END = r"(?![\w'’]|-{letter}-)"
# An abbreviation's stop, as in `5 ft. high` and `2 Mio. €`.
_STOP = r"(?:(?<={letter}{2})\.(?=,|{s}[a-z(]|{s}{currency}|{s}{dotted}))?"
_AMOUNT = rf"""
    (?P<sign>(?<![\w)\]%°.{DASHES}])(?:[{MINUSES}+±▼]|−{{s}}))?
    (?:(?<!{{letter}})(?P<money>{{currency}}){{s}}?(?P<inner_sign>[{MINUSES}])?)?
    (?P<first>{VALUE})
    (?:(?P<dash>{{s}}?{{dash}}{{s}}?)(?P<last_sign>[{MINUSES}+])?(?P<last>{VALUE})
        (?![:/]\d|[{DASHES}]\d|(?!\.){{ordinal}}(?!\w)|'?s\b|h\d))?
    (?:[.,][-–—]{{1,2}}(?!\w))?
    (?:{{s}}?(?P<scale>{{scale}}|(?(money)(?i:k|m|mm|b|t)|{{short_scale}})){_END}
        (?:(?<={{short_scale_end}})\.)?)?
    (?:(?(scale)(?:{{s}}{{of}})?)(?P<gap>{{s}}|-(?={{letter}}{{2}}))?
        (?:(?P<currency>{{currency}})(?!{{s}}?\d)|(?(money)(?!)|(?P<unit>{{unit}}|["”]))){_END}
        (?(unit){_STOP}))?
    (?:{{s}}?/{{s}}?(?P<per>{{unit}}|{{period}}){_END})?
"""
_SCALE_LETTERS = {"k": "k", "m": "mn", "mm": "mn", "b": "bn", "t": "tn"}
_OPERATOR = r"[=+×*÷]"


def _amount(match: Match, lexicon: Lexicon) -> str:
    text, start, value = match.string, match.start(), match["last"] or match["first"]
    unit, scale = match["unit"], match["scale"] and _scale(match["scale"], lexicon)
    # A closing quotation mark is no inch, and is given back as it is.
    quote = unit if unit in ('"', "”") and not is_inch(text, match.start("unit")) else ""
    currency = lexicon.currencies.get(match["currency"] or match["money"], "")
    name = currency.partition("/")[0]
    if unit and not quote:
        name = lexicon.units.get(unit) or lexicon.units["″"]
    if match["gap"] == "-":  # `a 10-km run`
        name = inflect(name, False)

    # A thousand leaves the agreement to the noun after it.
    noun = name if scale == lexicon.scales["k"] else scale or name
    gender = lexicon.gender(inflect(noun, False) if noun else _counted_noun(match, lexicon))
    form = lexicon.form("cardinal", gender, text, start) if gender else "cardinal"
    if not (scale or name or match["sign"] or match["per"]) and _is_year(match, lexicon):
        form = "year"
    if currency and not (scale or match["last"]):
        words = say_money(value, currency, lexicon, form)
    else:
        words = say_count(value, scale, name, lexicon, form)
        if gender and not (name or scale) and takes_of(value, lexicon):
            words = join(words, lexicon.words.get("of"))
    if match["last"]:
        first = say_value(match["first"], lexicon, form if value.isdecimal() else "cardinal")
        words = _range(match, first, join(_sign(match["last_sign"], lexicon), words), lexicon)
    if per := match["per"]:
        usual = join(lexicon.words["per"], inflect(lexicon.units.get(per, per), False))
        words = join(words, lexicon.words.get(f"/{per}", usual))
    sign = _sign(match["sign"] or match["inner_sign"], lexicon)
    return join(sign, words) + quote + final_stop(match, lexicon)


def _scale(written: str, lexicon: Lexicon) -> str:
    """A word that is written in full keeps its form."""
    name = lexicon.scales.get(written) or lexicon.scales[_SCALE_LETTERS[written.lower()]]
    return written if written in (inflect(name, False), inflect(name, True)) else name


def _sign(sign: str | None, lexicon: Lexicon) -> str | None:
    return sign and (lexicon.symbols[sign] if sign in "+±" else lexicon.words["minus"])


def _counted_noun(match: Match, lexicon: Lexicon) -> str:
    """The next word, if the number counts it and is not a name, as it is in `page 1 shows`."""
    is_one = not is_plural(match["last"] or match["first"], lexicon)
    if is_one and lexicon.before("label", match.string, match.start()):
        return ""
    return next_word(match) if is_one or lexicon.after("plural", match.string, match.end()) else ""


def _is_year(match: Match, lexicon: Lexicon) -> bool:
    text, first = match.string, match["first"]
    if len(first) != 4 or not first.isdecimal() or not 1000 < int(first) < 2100:
        return False
    # In English, `fifteen hundred` is right for a count too.
    if lexicon.before("year", text, match.start()) or (lexicon.code == "en" and first[2:] == "00"):
        return True
    is_estimate = lexicon.before("count", text, match.start()) and next_word(match)
    return not (is_estimate or lexicon.after("plural", text, match.end()))


def _range(match: Match, first: str, last: str, lexicon: Lexicon) -> str:
    """A dash between two numbers is a range, a score, a minus, or only a dash."""
    text, start, end, dash = match.string, match.start(), match.end(), match["dash"]
    low, high = (whole_value(match[side], lexicon) for side in ("first", "last"))
    is_year = len(match["first"]) == 4
    falls = low is not None and high is not None and low >= high and not (is_year or match["sign"])
    in_sum = re.match(rf"\s?{_OPERATOR}", text[end : end + 2])
    in_sum = in_sum or re.search(rf"{_OPERATOR}\s?\Z", text[max(start - 2, 0) : start])
    is_minus = "−" in dash and (falls or dash != "−")
    if in_sum or is_minus or (falls and lexicon.before("sum", text, start)):
        return join(first, lexicon.words["minus"], last)
    if falls and dash.strip() in "—―" and dash != dash.strip():
        return first + dash + last
    if lexicon.before("between", text, start):
        return join(first, lexicon.symbols["&"], last)
    phrases = ["score"] if falls else ["range"]
    if dash == "-" and end == match.end("last") and not lexicon.after("plural", text, end):
        phrases.insert(0, "hyphen")
    if not falls and not lexicon.before("preposition", text, start):
        phrases.insert(0, "range without preposition")
    return lexicon.say(*phrases, first=first, last=last)


def _height(match: Match, lexicon: Lexicon) -> str:
    feet = say_count(match[1], None, lexicon.units["ft"], lexicon)
    return join(feet, say_count(match[2], None, lexicon.units["″"], lexicon))


def _rating(match: Match, lexicon: Lexicon) -> str | None:
    text = match.string
    if lexicon.before("rating", text, match.start()) or lexicon.after("rating", text, match.end()):
        first, last = (say_value(number, lexicon) for number in match.groups())
        return lexicon.say("rating", first=first, last=last)
    return None


def _compound(match: Match, lexicon: Lexicon) -> str:
    """`3mal` and `5-jährig` are one word."""
    return lexicon.number(int(match[1])) + match[2].lstrip("-")


RULES = [
    Rule("digit", r"(\d{1,6})({compound})(?!\w)", _compound),
    Rule("digit", r"""(\d)['’′]{s}?(\d\d?)(?:["”″]|'')""", _height),
    Rule("digit", r"(\d{1,3}(?:[.,]\d\d?)?)/(5|10|20|100)(?![\d/])", _rating),
    Rule("digit sign word", _AMOUNT, _amount, ranges=True),
]
