"""Which characters a voice cannot read.

espeak-ng never refuses one. It skips it, says "Chinese letter", or spells a word out.
"""

import re
from functools import cache, lru_cache
from os.path import commonpath

import regex

from conditioning.text.phonemes import espeak

# The languages of espeak-ng that have a script beside Latin.
_LANGUAGES_OF = {
    "Arabic": "ar fa ps sd ug ur",
    "Armenian": "hy hyw",
    "Bengali": "as bn bpy mni",
    "Cherokee": "chr",
    "Cyrillic": "ba be bg bs cv hr kk ky mk mn nog ru sr tt uk uz",
    "Devanagari": "hi kok mr ne",
    "Ethiopic": "am ti",
    "Georgian": "ka",
    "Greek": "el grc",
    "Gujarati": "gu",
    "Gurmukhi": "pa",
    "Han": "cmn hak yue zh",
    "Hangul": "ko",
    "Hebrew": "he",
    "Hiragana": "ja",
    "Kannada": "kn",
    "Katakana": "ja",
    "Malayalam": "ml",
    "Myanmar": "my shn",
    "Oriya": "or",
    "Sinhala": "si",
    "Tamil": "ta",
    "Telugu": "te",
    "Thai": "th",
}
_SPOKEN = regex.compile(r"[[\p{L}\p{N}\p{Sc}]--\p{ASCII}]", regex.V1)
# A lone Greek letter is a symbol, whose name is its reading.
_GREEK_SYMBOL = regex.compile(r"(?<!\p{Greek})\p{Greek}(?!\p{Greek})")
_NO_SOUND = re.compile("[ˈˌ ]")
_NAMELESS = "ᚠ", "ꚠ"  # letters that no voice knows, whose codes start with different digits


def unread(voice: str, text: str) -> list[int]:
    """The positions of the letters, digits and currency signs that would not be spoken."""
    return [
        match.start()
        for match in _SPOKEN.finditer(text)
        if not (_is_read(voice, match[0], _GREEK_SYMBOL.match(text, match.start()) is not None))
    ]


@cache
def _own_scripts(voice: str) -> regex.Pattern[str]:
    language = voice.lower().rpartition("/")[2].partition("-")[0]
    scripts = [script for script, codes in _LANGUAGES_OF.items() if language in codes.split()]
    return regex.compile("|".join(rf"\p{{{each}}}" for each in ("Latin", "Common", *scripts)))


@lru_cache(maxsize=1 << 16)
def _is_read(voice: str, character: str, is_symbol: bool) -> bool:
    if not is_symbol and not _own_scripts(voice).match(character):
        return False
    if regex.match(r"\p{Lm}", character):  # It only changes the letter beside it.
        return True
    sound = _sound(voice, character)
    return bool(sound) and not any(word in sound for word in _words_for_letter(voice))


@cache
def _words_for_letter(voice: str) -> list[str]:
    """What the voice says before the code of an unknown letter, itself or in English."""
    words = (commonpath([_sound(v, each) for each in _NAMELESS]) for v in (voice, "en"))
    return [word for word in words if len(word) > 3]


def _sound(voice: str, character: str) -> str:
    return _NO_SOUND.sub("", "".join(each.phonemes for each in espeak.read(voice, character)))
