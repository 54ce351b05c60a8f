"""Where sentences and paragraphs end."""

from collections.abc import Iterable, Iterator
from functools import cache

import regex

from conditioning.text.splitting.draft import PARAGRAPH_BREAK, SIGHT, Draft
from conditioning.text.splitting.language import Language
from conditioning.text.splitting.marks import EMOJI, NEWLINE, PARAGRAPH, STOP, STOPS, UNSPACED, Gap
from conditioning.text.splitting.stops import Stop

_MARKER = r"(?:[-*+•・]|\d{1,3}[.)）]|#{1,6})"
# `“` closes in German and opens elsewhere, and a straight mark does both, so neighbours decide.
_CLOSER = (
    r"\h?»(?!\w)|\h[\"'](?=\s)|[\p{Pe}”’›*_]|“(?![\w\p{Ps}])"
    rf"""|["'](?:(?![{UNSPACED}])|(?=[とっ])|(?<=["'][^"'\n]{{1,200}}["']))"""
)
# One quotation after another is a new speaker's if it has a pause, and else one of a list.
_TURN = r"[」』](?=[「『])(?<!「[^「」、。！？…]{0,40}」|『[^『』、。！？…]{0,40}』)"

# The characters that a gap between sentences can start with.
MAY_END = regex.compile(rf"[\r\n\f\u0085\u2028\u2029」』;:|\u037e፡{STOPS}]")
# A text that ends so may turn out to have a gap, at its very next character.
_UNDECIDED = regex.compile(r"(?r)[」』]|[\r\n\u0085\u2028][^\p{L}]{0,160}")


@cache
def _candidate(own_stops: str | None) -> regex.Pattern[str]:
    own = rf"|(?P<own>\u037e|{own_stops or '(*FAIL)'})"
    return regex.compile(
        rf"(?P<paragraph>{PARAGRAPH})"
        # A line break is only a space in wrapped prose, but not in a list, or without spaces.
        rf"|{NEWLINE}(?:(?=\h{{0,8}}(?:{_MARKER}\h|[・「『]))|(?<=[{UNSPACED}」』）］】]\r?\n))"
        rf"|{NEWLINE}(?<=(?:^|\n)\h{{0,8}}{_MARKER}\h[^\n]{{1,200}}\n)(?=\p{{Lu}})"
        rf"|(?P<turn>{_TURN})"
        rf"|(?P<stops>。(?=[.…]{{1,12}}+\p{{L}})|{STOP}{{1,16}}+(?P<spaced>(?:\s\.){{2,8}}+)?{own})"
        rf"(?P<closers>(?:{_CLOSER}){{0,8}}+)"
        # An emoji before a space comments on the sentence; one that touches a word leads that word.
        rf"(?:\h?{EMOJI}{{1,48}}+(?=\s))?"
    )


def _candidates(text: str, limit: int, language: Language) -> Iterator[regex.Match[str]]:
    """Searching for one character is several times as fast as for the whole pattern."""
    candidate, position = _candidate(language.own_stops), 0
    while mark := MAY_END.search(text, position, limit):
        if match := candidate.match(text, mark.start()):
            yield match
        position = (match or mark).end()


def paragraphs(draft: Draft, limit: int) -> Iterator[Gap]:
    """The paragraph ends among `gaps`, found without judging any sentence."""
    for match in PARAGRAPH_BREAK.finditer(draft.text, 0, limit):
        yield _gap(draft, match.start(), is_paragraph=True)
    draft.need(limit + 1)
    if len(draft.text) <= limit:
        yield Gap(draft.trimmed(len(draft.text)), "end")


def gaps(draft: Draft, limit: int, language: Language) -> Iterator[Gap]:
    """The ends of sentences that lie before `limit`, in order."""
    yield from _judged(draft, _candidates(draft.text, limit, language), language)
    yield from _end_of_text(draft, limit)


def gaps_backwards(draft: Draft, limit: int, language: Language) -> Iterator[Gap]:
    """`gaps` from the last, so that the earlier ones are judged only if they are asked for."""
    yield from _end_of_text(draft, limit)
    yield from _judged(draft, reversed([*_candidates(draft.text, limit, language)]), language)


def _judged(draft: Draft, matches: Iterable[regex.Match[str]], language: Language) -> Iterator[Gap]:
    for match in matches:
        letter = draft.next_letter(match.start())
        end = match.end() if match["stops"] or match["turn"] else match.start()
        if not match["stops"] or Stop(language, draft, match, letter).ends_sentence():
            is_paragraph = match["paragraph"] or PARAGRAPH_BREAK.search(
                draft.text, end, min(draft.blank_end(end) + 1, letter or match.start() + SIGHT)
            )
            yield _gap(draft, end, bool(is_paragraph))


def _end_of_text(draft: Draft, limit: int) -> Iterator[Gap]:
    """It also waits until no further gap can appear before `limit`."""
    draft.need(limit, impatient=not draft.is_complete and bool(_UNDECIDED.match(draft.text)))
    draft.next_letter(limit)
    if len(draft.text) <= limit:
        yield Gap(draft.trimmed(len(draft.text)), "end")


def _gap(draft: Draft, end: int, is_paragraph: bool) -> Gap:
    if draft.is_end(end):
        return Gap(draft.trimmed(end), "end")
    return Gap(draft.trimmed(end), "paragraph" if is_paragraph else "sentence")
