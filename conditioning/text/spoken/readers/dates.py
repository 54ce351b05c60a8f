"""Dates, with the month as a word or a number, and decades."""

from conditioning.text.spoken.lexicon import Lexicon
from conditioning.text.spoken.readers.rule import Match, Rule, final_stop
from conditioning.text.spoken.readers.values import say_whole
from conditioning.text.spoken.signs import MINUSES

_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?!\d)"
_DAYS = rf"""(?P<day>{_DAY})(?P<suffix>{{day_suffix}})?
    (?:{{s}}?{{dash}}{{s}}?(?P<last>{_DAY}){{day_suffix}}?)?"""
_YEAR = r"(?:,?{s}(?:(?P<link>{of}){s})?(?P<year>[12]\d{3})(?!\w|[.,:]\d))?"
_MONTH = r"(?P<month>{month})(?!{letter})(?P<stop>\.(?=,|{s}[\da-z]))?"
_STARTS = r"(?<![\w:/])(?<!\d[.,])"
_ENDS = r"(?![\w%]|[.,:/]\d)"


def _day(day: str, lexicon: Lexicon, match: Match) -> str:
    if lexicon.style.get("ordinal_days"):
        form = lexicon.form("ordinal", "masculine", match.string, match.start())
        return lexicon.number(int(day), form)
    return (int(day) == 1 and lexicon.words.get("first day")) or lexicon.number(int(day))


def _say(
    match: Match, lexicon: Lexicon, phrase: str, day: str, month: int, year: str | None
) -> str:
    days = _day(day, lexicon, match)
    if last := match.groupdict().get("last"):
        days = lexicon.say("range", first=days, last=_day(last, lexicon, match))
    if lexicon.before("article", match.string, match.start()) and phrase == "day month":
        phrase = "day month after article"
    date = lexicon.say(phrase, day=days, month=lexicon.month_names[month - 1])
    if not year:
        return date
    # What links the year to the month is kept: `de 2007` and `del 2007`.
    link = match.groupdict().get("link")
    words = _year(year, lexicon)
    return f"{date} {link} {words}" if link else lexicon.say("date year", date=date, year=words)


def _year(year: str, lexicon: Lexicon) -> str:
    return say_whole(year, lexicon, "year")


def _month(match: Match, lexicon: Lexicon) -> int | None:
    """None where the word is more likely not a month: `5 may be`, `2 mar`."""
    written, groups = match["month"], match.groupdict()
    number = lexicon.months.get(written.lower())
    is_sure = groups["year"] or groups.get("suffix") or written[0].isupper()
    if is_sure or not lexicon.after("not_month", match.string, match.start("month")):
        return number
    return None


def _named(phrase: str) -> Rule:
    def read(match: Match, lexicon: Lexicon) -> str | None:
        month = _month(match, lexicon)
        if not month or phrase not in lexicon.words:
            return None
        return _say(match, lexicon, phrase, match["day"], month, match["year"])

    if phrase == "day month":
        pattern = rf"{_STARTS}{_DAYS}(?:{{s}}(?:{{of}}{{s}})?|(?<=\.)){_MONTH}{_YEAR}"
        return Rule("digit", pattern, read, ranges=True)
    return Rule("word", rf"{_MONTH}{{s}}{_DAYS}{_ENDS}{_YEAR}", read, ranges=True)


def _month_and_year(match: Match, lexicon: Lexicon) -> str | None:
    if not (month := _month(match, lexicon)):
        return None
    name = match["month"]
    if name.lower() != lexicon.month_names[month - 1].lower():
        name = lexicon.month_names[month - 1]
    between = match.string[max(match.end("month"), match.end("stop")) : match.start("year")]
    return name + between + _year(match["year"], lexicon)


def _in_figures(match: Match, lexicon: Lexicon) -> str | None:
    """The language's own order, unless only the other one gives a date."""
    day, month, year = match["a"], match["b"], match["year"]
    if not year and not lexicon.before("date", match.string, match.start()):
        return None
    if match["mark"] == "." and len(year or "") == 2 and len(day + month) < 4:
        return None  # A version, as in 3.11.12.
    if not year and lexicon.after("measure", match.string, match.end()):
        return None
    month_first = bool(lexicon.style.get("month_first")) and match["mark"] != "."
    if int(month) > 12 or (month_first and int(day) <= 12):
        day, month = month, day
    if not 1 <= int(month) <= 12:
        return None
    phrase = "month day" if month_first and int(match["a"]) <= 12 else "day month"
    return _say(match, lexicon, phrase, day, int(month), year) + final_stop(match, lexicon)


def _year_first(match: Match, lexicon: Lexicon) -> str | None:
    if not 1 <= (month := lexicon.months.get(match["month"].lower()) or _int(match["month"])) <= 12:
        return None
    return _say(match, lexicon, "day month", match["day"], month, match["year"])


def _int(digits: str) -> int:
    return int(digits) if digits.isdecimal() else 0


def _decade(match: Match, lexicon: Lexicon) -> str | None:
    if len(match[0]) == 3 and lexicon.before("seconds", match.string, match.start()):
        return None
    return lexicon.respell("decade", _year(match["year"], lexicon) + match["ending"].strip(" '’"))


def _short_year(match: Match, lexicon: Lexicon) -> str | None:
    """`anni '80`"""
    is_year = lexicon.before("year", match.string, match.start())
    return _year(match[1], lexicon) if is_year else None


def _weekday(match: Match, lexicon: Lexicon) -> str | None:
    """`Sat, 3 May`: the short name of a day is one only before a date."""
    names: list[str] = lexicon.style.get("weekdays", "").split()
    if match[1] not in names:
        return None
    return next(name for name in names if name.startswith(match[1]) and name.endswith("day"))


RULES = [
    Rule("sign", r"(?<!\w)['’](\d{2,3})(?![\w'’])", _short_year),
    _named("day month"),
    _named("month day"),
    Rule("word", _MONTH + _YEAR.removesuffix("?"), _month_and_year, ranges=True),
    Rule(
        "digit",
        rf"""{_STARTS}(?P<year>[12]\d{{3}})(?P<mark>[/.{MINUSES}])(?P<month>\d\d?)(?P=mark)
        (?P<day>{_DAY})(?![./-]\d)""",
        _year_first,
        ranges=True,
    ),
    Rule(
        "digit",
        rf"""{_STARTS}(?P<day>{_DAY})-(?P<month>{{month}})-(?P<year>\d{{4}}|\d\d){_ENDS}""",
        _year_first,
    ),
    Rule("word", rf"(?P<month>{{month}})-(?P<day>{_DAY})-(?P<year>\d{{4}}){_ENDS}", _year_first),
    Rule(
        "digit",
        rf"""{_STARTS}(?P<a>{_DAY})(?P<mark>[/.{MINUSES}])(?P<b>{_DAY})
        (?:(?P=mark)(?P<year>[12]\d{{3}}|(?<![{MINUSES}])\d\d)|(?<=/\d)|(?<=/\d\d)|{{day_stop}})
        {_ENDS}(?!-\d\d?(?![\d./]))""",
        _in_figures,
        ranges=True,
    ),
    Rule(
        "digit sign",
        r"(?:(?<!\w)['’](?=\d0s))?(?<!{letter})(?P<year>[12]\d\d0|[1-9]0)(?P<ending>{decade})(?!\w)",
        _decade,
        ranges=True,
    ),
    Rule(
        "word", r"([A-Z][a-z]{2,4})\.?(?=,?{s}(?:{month}\.?{s}\d|\d\d?\w{0,2}{s}{month}))", _weekday
    ),
]
