"""The characters that numbers are written with, as the insides of a pattern's `[...]`."""

import re
import unicodedata

SPACES = " \u00a0\u2009\u202f"
HYPHENS = "\\-\u2010\u2011"
# What may stand for a minus. A long dash before a number is a pause.
MINUSES = HYPHENS + "\u02d7\u2012\u2013\u2212\ufe63\uff0d"
DASHES = MINUSES + "\u2014\u2015\u2043\u23af\u2500\u2501"
TILDES = "~\u223c\u301c\uff5e"
SUPERSCRIPTS = "⁰¹²³⁴-⁹"
SUBSCRIPTS = "₀-₉"
FRACTIONS = "¼-¾⅐-⅞"
CIRCLED = "①-⒛⓪-⓿❶-➓㉑-㉟㊱-㊿"
KANJI_DIGITS = "〇一二三四五六七八九"
KANJI_NUMERALS = KANJI_DIGITS + "十百千"
LETTERS = "A-Za-zÀ-ÖØ-öø-ɏ"
# Each of these has a value of its own, with no digit beside it.
VALUES = SUPERSCRIPTS + SUBSCRIPTS + FRACTIONS + CIRCLED + "㎟-㎦♀♂"
# Ranges are several times quicker than `\d`. These are the digits of Latin, Arabic, Persian,
# Devanagari, Bengali, Thai and full-width text.
DIGITS = "0-9٠-٩۰-۹०-९০-৯๐-๙０-９"
NUMERIC = re.compile(f"[{DIGITS}{KANJI_NUMERALS}{VALUES}]")
EMOJI = (
    "\u200d\u20e3\u231a\u231b\u23e9-\u23fa\u25b6\u25c0\u25fb-\u25fe\u2600-\u2604\u2607-\u263f"
    "\u2641\u2643-\u2668\u2670-\u2775\u2794-\u27bf\u2934\u2935\u2b05-\u2b55\ufe0f"
    "\U0001f000-\U0001f0ff\U0001f170-\U0001faff\U000e0020-\U000e007f"
)


def plain(text: str) -> str:
    """In ordinary characters: `²` gives `2`, `½` gives `1/2`, and `－` gives `-`."""
    return unicodedata.normalize("NFKC", text).replace("⁄", "/").replace("−", "-")


def circled_value(sign: str) -> int:
    return int(unicodedata.numeric(sign))
