"""Where a clause ends, for a first chunk that is not to wait for the end of its sentence."""

from collections.abc import Iterator

import regex

from conditioning.text.splitting import sentences
from conditioning.text.splitting.draft import Draft
from conditioning.text.splitting.language import Language
from conditioning.text.splitting.marks import CLOSER, IN_GRAPHEME, WORD, Gap

_FEWEST_WORDS = 3
_MARKS = "[,;:،؛၊፣፤՝、，；：､—―–…]"
# English puts no comma before some clauses. Only after a noun is `that` likely to start one.
_PREPOSITION = "about|after|during|from|into|like|over|through|under|upon|with|within"
_AFTER_NOUN = (
    rf"(?<=\b(?i:an?|the)(?: [\p{{L}}-]{{1,24}}){{0,2}} (?!(?:{_PREPOSITION}) )\p{{L}}{{4,24}})"
)
_UNMARKED = rf"(?<=\w)(?= (?:because|although|unless|whereas) |{_AFTER_NOUN} (?:that|which|who) )"
_CANDIDATE = regex.compile(_MARKS)
_ENGLISH_CANDIDATE = regex.compile(rf"{_MARKS}|{_UNMARKED}")
# Not inside a number or a date: `1,200`, `3–5`, `May 3, 2020`.
_PAUSE = regex.compile(
    rf"(?!(?<=\d).\s?\d)(?:[,;:،؛၊፣፤՝…–]{CLOSER}{{0,2}}+(?=\s)|[、，；：､—―](?=[\s\w])(?!{IN_GRAPHEME}))"
)
_WORD = regex.compile(WORD)


def gaps(draft: Draft, limit: int, language: Language) -> Iterator[Gap]:
    """The ends of clauses and of sentences before `limit`. The first of them comes first."""
    text = draft.text
    candidate = _ENGLISH_CANDIDATE if language.code == "en" else _CANDIDATE
    for mark in candidate.finditer(text, 0, limit):
        # With no mark to pause at, the shortest clauses would sound broken off.
        if len(_WORD.findall(text, 0, mark.start())) < _FEWEST_WORDS + (not mark[0]):
            continue
        letter = draft.next_letter(mark.start())
        pause = _PAUSE.match(text, mark.start()) if mark[0] else mark
        if pause and letter is not None:
            yield from sentences.gaps(draft, letter, language)
            yield Gap(pause.end(), "clause")
    yield from sentences.gaps(draft, limit, language)
