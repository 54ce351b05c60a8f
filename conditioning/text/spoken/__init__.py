"""Spelling out: numbers, money, dates, times, units and signs as the words that are said.

`scanner` finds the spans of a text and has `readers/` put them into the words of `words/`. Those
are imported with the first text that needs them. `damage` finds what a model would mishear.
"""

from collections.abc import Iterable

from conditioning.text.spoken.languages import check_language, has_words
from conditioning.text.spoken.signs import NUMERIC
from conditioning.text.spoken.speller import LEVELS, Speller

__all__ = ["LEVELS", "MAX_SPAN", "Speller", "spans", "spell_out"]

MAX_SPAN = 96
"""How many characters to either side of a position decide whether a span covers it."""
# The rest of MAX_SPAN is for the words around a span, which say how it is read.
_LONGEST_SPAN = 56


def spell_out(text: str, language: str) -> str:
    """Write a text's numbers, money, dates, times, units, addresses and symbols as words.

    `spell_out("It is $4.50.", "en")` gives `"It is four dollars and fifty cents."`. `language` is
    one of de, en, es, fr, it, ja, nl and pt, and may have a region, as in `en-gb`. Emoji are left
    out, tags such as `[laughter]` stay, and in Japanese so do plain digits.
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be a str, not {type(text).__name__}")
    from conditioning.text.spoken.scanner import scanner_for

    return scanner_for(check_language(language)).spell(text)


def spans(text: str, language: str) -> Iterable[tuple[int, int]]:
    """The start and end of each stretch around a number that is spoken as one, in order."""
    if not NUMERIC.search(text) or not has_words(language := check_language(language)):
        return []
    from conditioning.text.spoken.scanner import scanner_for

    # Whether `27"` takes in its quotation mark depends on text further back than MAX_SPAN.
    return [
        (start, end - (text[end - 1] in '"”'))
        for start, end, _ in scanner_for(language).pieces(text)
        if end - start <= _LONGEST_SPAN and NUMERIC.search(text, start, end)
    ]
