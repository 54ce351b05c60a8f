"""Which characters a voice cannot read.

espeak-ng never refuses one. It skips it, says "Chinese letter", or spells a word out.
"""

import re
from difflib import SequenceMatcher
from functools import cache, lru_cache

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
_SPOKEN = regex.compile(r"[[\p{L}\p{N}\p{Sc}]--\p{ASCII}]\p{M}*", regex.V1)
# A lone Greek letter is a symbol, whose name is its reading.
_GREEK_SYMBOL = regex.compile(r"(?<!\p{Greek})\p{Greek}(?!\p{Greek})")
_NO_SOUND = re.compile("[ˈˌ ]")
_NAMELESS = "ᚠ", "ꚠ"  # letters that no voice knows, whose codes start with different digits


def unread(voice: str, text: str) -> list[tuple[int, int]]:
    """The runs of letters, digits and currency signs that would not be spoken, with accents."""
    runs: list[tuple[int, int]] = []
    for match in _SPOKEN.finditer(text):
        start, end = match.span()
        if not _is_read(voice, text[start], _GREEK_SYMBOL.match(text, start) is not None):
            runs.append((runs.pop()[0] if runs and runs[-1][1] == start else start, end))
    return runs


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
    # A letter with no name of its own may still be read inside a word, without its accent.
    return any(
        (sound := _sound(voice, f"{around}{character}{around}")) != _sound(voice, around * 2)
        and not any(word in sound for word in _words_for_letter(voice))
        for around in ("", "ta")[: 1 + character.isalpha()]
    )


@cache
def _words_for_letter(voice: str) -> list[str]:
    """What the voice says before the code of an unknown letter, itself or in English."""
    words = []
    for speaker in (voice, "en"):
        first, second = (_sound(speaker, each) for each in _NAMELESS)
        words.append(first[: SequenceMatcher(None, first, second).get_matching_blocks()[0].size])
    return [word for word in words if len(word) > 3]


def _sound(voice: str, character: str) -> str:
    return _NO_SOUND.sub("", "".join(each.phonemes for each in espeak.read(voice, character)))
