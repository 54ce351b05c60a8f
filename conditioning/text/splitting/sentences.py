"""Where sentences and paragraphs end."""

from collections.abc import Iterator
from functools import cache

import regex

from conditioning.text.splitting.draft import PARAGRAPH_BREAK, SIGHT, Draft
from conditioning.text.splitting.language import Language
from conditioning.text.splitting.marks import EMOJI, NEWLINE, PARAGRAPH, STOP, UNSPACED, Gap
from conditioning.text.splitting.stops import Stop

_MARKER = r"(?:[-*+•・]|\d{1,3}[.)）]|#{1,6})"
# `“` closes in German and opens elsewhere, and a straight mark does both, so neighbours decide.
_CLOSER = (
    r"\h?»(?!\w)|\h[\"'](?=\s)|[\p{Pe}”’›*_]|“(?![\w\p{Ps}])"
    rf"""|["'](?:(?![{UNSPACED}])|(?=[とっ])|(?<=["'][^"'\n]{{1,200}}["']))"""
)
# One quotation after another is a new speaker's if it has a pause, and else one of a list.
_TURN = r"[」』](?=[「『])(?<!「[^「」、。！？…]{0,40}」|『[^『』、。！？…]{0,40}』)"


@cache
def _candidates(own_stops: str | None) -> regex.Pattern[str]:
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


def paragraphs(draft: Draft, limit: int) -> Iterator[Gap]:
    """The paragraph ends among `gaps`, found without judging any sentence."""
    for match in PARAGRAPH_BREAK.finditer(draft.text, 0, limit):
        yield _gap(draft, match.start(), is_paragraph=True)
    draft.need(limit + 1)
    if len(draft.text) <= limit:
        yield Gap(draft.trimmed(len(draft.text)), "end")


def gaps(draft: Draft, limit: int, language: Language) -> Iterator[Gap]:
    """The ends of sentences that lie before `limit`, in order."""
    text = draft.text
    for match in _candidates(language.own_stops).finditer(text, 0, limit + 2 * SIGHT):
        if match.start() >= limit:
            break
        letter = draft.next_letter(match.start())
        end = match.end() if match["stops"] or match["turn"] else match.start()
        if not match["stops"] or Stop(language, draft, match, letter).ends_sentence():
            is_paragraph = match["paragraph"] or PARAGRAPH_BREAK.search(
                text, end, min(draft.blank_end(end) + 1, letter or match.start() + SIGHT)
            )
            yield _gap(draft, end, bool(is_paragraph))
    draft.need(limit)
    draft.next_letter(limit)
    if len(text) <= limit:
        yield Gap(draft.trimmed(len(text)), "end")


def _gap(draft: Draft, end: int, is_paragraph: bool) -> Gap:
    if draft.is_end(end):
        return Gap(draft.trimmed(end), "end")
    return Gap(draft.trimmed(end), "paragraph" if is_paragraph else "sentence")
