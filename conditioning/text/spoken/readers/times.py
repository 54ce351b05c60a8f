"""Times of day, durations, and other numbers around a colon."""

import re

from conditioning.text.spoken.lexicon import Lexicon
from conditioning.text.spoken.readers.counting import say_count
from conditioning.text.spoken.readers.rule import Match, Rule, join
from conditioning.text.spoken.readers.values import say_whole

_TIME = r"""(?<![\d:])(?<!\d[.,])(?P<hour>2[0-4]|[01]?\d)
    (?:(?P<mark>[:：.]|{hour_mark})(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?
        (?:(?<=[h\ ]\d\d){s}?min\b)?)?
    (?![\d%]|[:.,]\d)
    (?:{s}?(?P<half>[AaPp]\.{s}?[Mm]\b\.?|[AP]M\b|{meridiem}\b)
        |{s}?(?P<clock>{clock})(?![\w'’]))?"""
_RATIO = r"\d\d?(?::\d)+|16:10|1:[\d.,]+0|\d+:1"


def _measure(digits: str, unit: str, lexicon: Lexicon) -> str:
    return say_count(str(int(digits)), None, lexicon.units[unit], lexicon)


def _time(match: Match, lexicon: Lexicon) -> str | None:
    text, half, clock = match.string, match["half"], match["clock"]
    hour, minute = int(match["hour"]), int(match["minute"] or 0)
    # `3 h` and `3 horas` are amounts.
    is_marked = half or (clock and (match["mark"] or clock not in lexicon.units))
    if not is_marked:
        if not match["mark"] or lexicon.before("score", text, match.start()):
            return None
        is_introduced = lexicon.before("time", text, match.start())
        if match["mark"] == "." and (
            not is_introduced or lexicon.after("measure", text, match.end())
        ):
            return None
        if match["second"] and not is_introduced:
            return _duration(match, lexicon)
    phrase = "time" if minute else "hour alone" if half else "hour"
    phrases = [f"{phrase} with clock"] if clock else []
    phrases += ["time under ten"] if 0 < minute < 10 else []
    phrases += [f"{phrase} after twelve"] if hour > 12 else []
    words = lexicon.say(
        *phrases,
        phrase,
        hour=lexicon.number(hour, "hour"),
        hours=_measure(match["hour"], "h", lexicon),
        minute=lexicon.number(minute, "minute"),
        minutes=_measure(str(minute), "min", lexicon),
    )
    if int(match["second"] or 0):
        words = join(words, lexicon.symbols["&"], _measure(match["second"], "s", lexicon))
    return join(words, half and (half if "." in half else half.upper()))


def _duration(match: Match, lexicon: Lexicon) -> str:
    parts = ((match["hour"], "h"), (match["minute"], "min"), (match["second"], "s"))
    hours, minutes, seconds = (_measure(digits, unit, lexicon) for digits, unit in parts)
    return join(hours, minutes, lexicon.symbols["&"], seconds)


def _around_colons(match: Match, lexicon: Lexicon) -> str | None:
    """A ratio or a score, as `16:9` is. A verse or a page, as in `104:127`, has only a pause."""
    parts = re.findall(r"[\d.,]+", match[0])
    is_ratio = lexicon.before("score", match.string, match.start())
    if not is_ratio and " " in match[0]:
        return None
    is_ratio = is_ratio or bool(re.fullmatch(_RATIO, match[0]))
    words, *rest = (
        say_whole(re.sub(r"\D", "", part), lexicon, "year" if len(part) == 4 else "cardinal")
        for part in parts
    )
    for last in rest:
        words = lexicon.say("ratio", first=words, last=last) if is_ratio else f"{words}, {last}"
    return words


RULES = [
    Rule("digit", _TIME, _time, ranges=True),
    Rule(
        "digit",
        r"\d{1,9}(?:\ ?[:：]\ ?(?:{grouped}|\d{1,9})){1,3}(?!\d|[.,]\d)",
        _around_colons,
        ranges=True,
    ),
]
