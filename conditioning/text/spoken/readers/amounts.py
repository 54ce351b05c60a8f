"""Numbers with their signs, money, scale words and units, and ranges of them."""

import re

from conditioning.text.spoken.lexicon import Lexicon, inflect
from conditioning.text.spoken.readers.counting import say_count, say_money, say_of, takes_of
from conditioning.text.spoken.readers.rule import Match, Rule, final_stop, join, next_word
from conditioning.text.spoken.readers.values import VALUE, is_plural, say_value, whole_value
from conditioning.text.spoken.signs import DASHES, MINUSES, is_inch

_END = r"(?![\w'’]|-{letter}-)"
# An abbreviation's stop, as in `5 ft. high` and `2 Mio. €`.
_STOP = r"(?:(?<={letter}{2})\.(?=,|{s}[a-z(]|{s}{currency}|{s}{dotted}))?"
_AMOUNT = rf"""
    (?P<sign>(?<![\w)\]%°.{DASHES}])(?:[{MINUSES}+±▼]|−{{s}})
        (?!\d{{1,9}}[-–](?![\d{MINUSES}]|{{letter}})))? # Dashes around an aside: -1990-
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
    name, following = currency.partition("/")[0], next_word(match)
    if unit and not quote:
        name = lexicon.units.get(unit) or lexicon.units["″"]
    # `a 10-km run` and `a $5 bill`
    is_attribute = (
        following and "." not in value and name and lexicon.before("attribute", text, start)
    )
    if is_attribute or match["gap"] == "-":
        name, currency = inflect(name, False), ""
    elif match["money"] and following == inflect(name, True):  # `$5 million dollars`
        name = currency = ""

    # A thousand leaves the agreement to the noun after it.
    noun = name if scale == lexicon.scales["k"] else scale or name
    gender = lexicon.gender(inflect(noun, False) if noun else _counted_noun(match, lexicon))
    gender = gender or "feminine" * lexicon.before("feminine", text, start)
    form = lexicon.form("cardinal", gender, text, start) if gender else "cardinal"
    if not (scale or name or match["sign"] or match["per"]) and _is_year(match, lexicon):
        form = "year"
    if currency and not (scale or match["last"]):
        words = say_money(value, currency, lexicon, form)
    else:
        words = say_count(value, scale, name, lexicon, form)
        if not (name or scale) and takes_of(value, lexicon) and _counted_noun(match, lexicon):
            words = join(words, say_of(following, lexicon))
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
    is_minus = "−" in dash and (falls or dash != "−")
    if is_minus or _is_in_sum(match) or (falls and lexicon.before("sum", text, start)):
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


def _is_in_sum(match: Match) -> bool:
    """An operator touches the two numbers, or stands nearby, spaced as their dash is."""
    before = match.string[max(match.start() - 20, 0) : match.start()]
    after = match.string[match.end() : match.end() + 20]
    if match["dash"][0] == " " and match.end() == match.end("last"):
        return bool(re.search(f" {_OPERATOR} | - $", before) or re.search(f" {_OPERATOR} ", after))
    return bool(
        re.search(r"[\d)] ?[+×*÷] ?$", before) or re.match(rf" ?(=|{_OPERATOR} ?[\d(])", after)
    )


def _height(match: Match, lexicon: Lexicon) -> str:
    feet = say_count(match[1], None, lexicon.units["ft"], lexicon)
    return join(feet, say_count(match[2], None, lexicon.units["″"], lexicon))


def _infix(match: Match, lexicon: Lexicon) -> str:
    """`1m80` and `12€50`"""
    name = (lexicon.units | lexicon.currencies)[match[2]].partition("/")[0]
    return join(say_count(match[1], None, name, lexicon), lexicon.number(int(match[3])))


def _rating(match: Match, lexicon: Lexicon) -> str | None:
    text = match.string
    if lexicon.before("rating", text, match.start()) or lexicon.after("rating", text, match.end()):
        first, last = (say_value(number, lexicon) for number in match.groups())
        return lexicon.say("rating", first=first, last=last)
    return None


def _compound(match: Match, lexicon: Lexicon) -> str:
    """`3mal` and `5-jährig` are one word."""
    return lexicon.number(int(match[1])) + match[2].lstrip("-").replace(
        "%", lexicon.units["%"].lower()
    )


RULES = [
    Rule("digit", r"(\d{1,4})({infix})(\d\d)(?!\w)", _infix),
    Rule("digit", r"(\d{1,6})({compound})(?!\w)", _compound),
    Rule("digit", r"""(\d)['’′]{s}?(\d\d?)(?:["”″]|''|(?<={tall})(?![\w'’]))""", _height),
    Rule("digit", r"(\d{1,3}(?:[.,]\d\d?)?)/(5|10|20|100)(?![\d/])", _rating),
    Rule("digit sign word", _AMOUNT, _amount, ranges=True),
]
