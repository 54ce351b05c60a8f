"""Telling Markdown's emphasis from arithmetic and names, by a run's two neighbours.

CommonMark waits for the closing run, which a stream cannot, and reads `2*3*4` as `234`.
"""

from collections import Counter

import regex

_LATIN = r"[\p{L}\p{N}--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}ー]]"
_WORD_CHARACTER = regex.compile(rf"(?V1){_LATIN}")
# With no emphasis open, these are signs: `x**2`, `(a+b)*c`, `3 *4`, `*.txt`, `a/_b`, `d**n`.
_SIGNS = regex.compile(
    rf"(?V1)(?<={_LATIN}|[)\]])(?:\*(?!\*)|\*\*[-\d(])|(?<=\d )\*\d|\*\.\w|(?<=[/.=])\*(?!\*)"
    r"|(?<=\b[A-Za-z])\*|(?<=[/.=])_"
)


class Emphasis:
    """The runs of `*`, `_` and `~` that are open in a paragraph."""

    def __init__(self) -> None:
        self._open: Counter[str] = Counter()

    def is_mark(self, run: regex.Match[str]) -> bool:
        text, (start, end) = run.string, run.span()
        sign, size = text[start], end - start
        before, after = text[max(start - 1, 0) : start].strip(), text[end : end + 1].strip()
        follows_word = bool(_WORD_CHARACTER.match(before))
        is_in_word = follows_word and bool(_WORD_CHARACTER.match(after))
        if sign == "*" and size >= 3 and not (before or after):  # `*** The End ***`
            return True
        if size > 3 or (sign == "~" and size != 2):
            return False
        if is_in_word and (sign == "_" or (sign == "*" and size == 1)):
            return False
        # `**a *b* c**` opens twice, where `**a **b` is a careless close.
        opens_another = not before and after and size != self._open[sign]
        if self._open[sign] and not opens_another and (before or size > 1):
            self._open[sign] = max(self._open[sign] - size, 0)
            return True
        if not after or _SIGNS.match(text, start, end + 2) or (sign == "_" and follows_word):
            return False
        self._open[sign] += size
        return True
