"""A number with the noun that it counts: a unit, or money."""

import re

from conditioning.text.spoken.lexicon import Lexicon, inflect
from conditioning.text.spoken.readers.rule import join
from conditioning.text.spoken.readers.values import is_plural, say_value, split_number, whole_value
from conditioning.text.spoken.signs import plain


def takes_of(value: str, lexicon: Lexicon) -> bool:
    """Round millions are nouns: `dos millones de euros`."""
    whole = whole_value(value, lexicon)
    return bool(whole and whole % 1_000_000 == 0)


def say_of(noun: str, lexicon: Lexicon) -> str | None:
    is_elided = lexicon.after("elision", noun, 0)
    return lexicon.words.get("of elided" if is_elided else "of")


def say_count(value: str, scale: str | None, name: str, lexicon: Lexicon, form: str = "") -> str:
    """`scale` and `name` are as the language's file has them. `form` is the number's."""
    form = form or lexicon.form("cardinal", lexicon.gender(inflect(name, False)))
    plural = is_plural(value, lexicon)
    words = join(say_value(value, lexicon, form), scale and inflect(scale, plural))
    if not name:
        return words
    between = None
    if scale != lexicon.scales["k"] if scale else takes_of(value, lexicon):
        between = say_of(name, lexicon)
    elif not plural and re.fullmatch(r"\d/(?!2)\d+", plain(value)):
        between = lexicon.words.get("part of")
    return join(words, between, inflect(name, plural or bool(scale)))


def say_money(value: str, currency: str, lexicon: Lexicon, form: str) -> str:
    """`currency` is the unit's name, and after a slash that of its hundredth."""
    name, _, cent = currency.partition("/")
    whole, _, decimals = split_number(value, lexicon)
    if not cent or not 0 < len(decimals) <= 2:
        return say_count(value, None, name, lexicon, form)
    units = say_count(whole.lstrip("0") or "0", None, name, lexicon, form)
    if not (cents := int(decimals.ljust(2, "0"))):
        return units
    hundredths = say_count(str(cents), None, cent, lexicon)
    if not whole.strip("0"):
        return hundredths
    return lexicon.say("money", units=units, cents=hundredths, number=lexicon.number(cents))
