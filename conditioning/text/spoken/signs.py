"""The characters that numbers are written with, as the insides of a pattern's `[...]`."""

import re
import unicodedata

SPACES = " \u00a0\u2009\u202f"
# What may stand for a minus. A long dash before a number is a pause.
MINUSES = "\\-\u02d7\u2010-\u2013\u2212\ufe63\uff0d"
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
NUMERALS = "0-9٠-٩۰-۹०-९০-৯๐-๙０-９" + KANJI_NUMERALS + VALUES
NUMERIC = re.compile(f"[{NUMERALS}]")

# The signs that say something beside a number.
SPEAKING = (
    VALUES + DASHES + TILDES + '〇"”″′#$%&*+/<=>^¢-¥§°±×÷‰⁄⁺⁻₠-₿℃℉→∕√∞≈≠≤≥≦≧▲△▼▽＃-＆＊＋／＜-＞￥'
)
# Spaces and punctuation, which can only keep two numbers apart.
SEPARATING = (
    "\t-\r -/:-@\\[-`{-~\xa0¡«·»¿\u2000-\u206f\u23e4\u2e3a\u2e3b≪≫\u3000-〃〈-】・！-／：；［-｀"
)

_QUOTATION_REACH = 400


def plain(text: str) -> str:
    """In ordinary characters: `²` gives `2`, `½` gives `1/2`, and `－` gives `-`."""
    return unicodedata.normalize("NFKC", text).replace("⁄", "/").replace("−", "-")


def circled_value(sign: str) -> int:
    return int(unicodedata.numeric(sign))


def is_inch(text: str, at: int) -> bool:
    """Whether the quotation mark at `at` follows a likely length, and closes no quotation."""
    before = text[max(at - _QUOTATION_REACH, 0) : at]
    is_open = re.search(r'(?:[“„]|(?<![\w.,!?])"(?=\S))[^"“”„]*+\Z', before)
    return not is_open and not re.search(r"(?:\s|\d{4})\Z", before[-4:])
