"""Times of day, durations, and other numbers around a colon."""

from conditioning.text.spoken.lexicon import Lexicon, inflect
from conditioning.text.spoken.readers.rule import Match, Rule, join
from conditioning.text.spoken.readers.values import is_plural, say_whole

_TIME = r"""(?<![\d:])(?<!\d[.,])(?P<hour>2[0-4]|[01]?\d)
    (?:(?P<mark>[:：.]|{hour_mark})(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?(?:(?<=h\d\d)min)?)?
    (?![\d%]|[:.,]\d)
    (?:{s}?(?P<half>[AaPp]\.{s}?[Mm]\b\.?|[AP]M\b|{meridiem}\b)|{s}?(?P<clock>{clock})(?![\w'’]))?"""


def _measure(digits: str, unit: str, lexicon: Lexicon) -> str:
    name, value = lexicon.units[unit], str(int(digits))
    form = lexicon.form("cardinal", lexicon.gender(inflect(name, False)))
    return join(say_whole(value, lexicon, form), inflect(name, is_plural(value, lexicon)))


def _time(match: Match, lexicon: Lexicon) -> str | None:
    text, half, minute = match.string, match["half"], int(match["minute"] or 0)
    is_marked = half or (match["clock"] and (match["mark"] or match["clock"] != "h"))
    if match["mark"] in (None, ".") and not is_marked:
        introduced = match["mark"] and lexicon.before("time", text, match.start())
        if not introduced or lexicon.after("measure", text, match.end()):
            return None
    if not is_marked and lexicon.before("score", text, match.start()):
        return None
    if match["second"] and not (is_marked or lexicon.before("time", text, match.start())):
        parts = ((match["hour"], "h"), (match["minute"], "min"), (match["second"], "s"))
        hours, minutes, seconds = (_measure(digits, unit, lexicon) for digits, unit in parts)
        return join(hours, minutes, lexicon.symbols["&"], seconds)
    phrase = "time" if minute else "hour alone" if half else "hour"
    if 0 < minute < 10 and "time under ten" in lexicon.words:
        phrase = "time under ten"
    if match["clock"] and f"{phrase} with clock" in lexicon.words:
        phrase += " with clock"
    words = lexicon.say(
        phrase,
        hour=lexicon.number(int(match["hour"]), "hour"),
        hours=_measure(match["hour"], "h", lexicon),
        minute=lexicon.number(minute, "minute"),
        minutes=_measure(str(minute), "min", lexicon),
    )
    if int(match["second"] or 0):
        words = join(words, lexicon.symbols["&"], _measure(match["second"], "s", lexicon))
    return join(words, half and (half if "." in half else half.upper()))


def _ratio(match: Match, lexicon: Lexicon) -> str:
    """`16:9` and `3:2`. A verse or a page, as in `104:127`, has only a pause."""
    parts = match[0].replace("：", ":").split(":")
    first, *rest = (
        say_whole(part, lexicon, "year" if len(part) == 4 else "cardinal") for part in parts
    )
    is_ratio = max(map(len, parts)) <= 2 or "1" in (parts[0], parts[-1])
    for last in rest:
        first = lexicon.say("ratio", first=first, last=last) if is_ratio else f"{first}, {last}"
    return first


RULES = [
    Rule("digit", _TIME, _time, ranges=True),
    Rule("digit", r"\d{1,9}(?:[:：]\d{1,9}){1,3}(?!\d|[.,]\d)", _ratio, ranges=True),
]
