"""Where a clause ends, for a first chunk that is not to wait for the end of its sentence."""

from collections.abc import Iterator

import regex

from conditioning.text.splitting import sentences
from conditioning.text.splitting.draft import Draft
from conditioning.text.splitting.language import Language
from conditioning.text.splitting.marks import CLOSER, IN_GRAPHEME, WORD, Gap

_FEWEST_WORDS = 3
_MARK = regex.compile(r"[,;:،؛၊፣፤՝、，；：､—―–…]")
# Not inside a number or a date: `1,200`, `3–5`, `May 3, 2020`.
_PAUSE = regex.compile(
    rf"(?!(?<=\d).\s?\d)(?:[,;:،؛၊፣፤՝…–]{CLOSER}{{0,2}}+(?=\s)|[、，；：､—―](?=[\s\w])(?!{IN_GRAPHEME}))"
)
_WORD = regex.compile(WORD)


def gaps(draft: Draft, limit: int, language: Language) -> Iterator[Gap]:
    """The ends of clauses and of sentences before `limit`. The first of them comes first."""
    text = draft.text
    for mark in _MARK.finditer(text, 0, limit):
        if len(_WORD.findall(text, 0, mark.start())) < _FEWEST_WORDS:
            continue
        letter = draft.next_letter(mark.start())
        if letter is not None and (pause := _PAUSE.match(text, mark.start())):
            yield from sentences.gaps(draft, letter, language)
            yield Gap(pause.end(), "clause")
    yield from sentences.gaps(draft, limit, language)
