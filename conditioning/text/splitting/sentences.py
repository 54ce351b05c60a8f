"""Where sentences and paragraphs end. yasbd judges each full stop, from a few words around it."""

from collections.abc import Iterator
from functools import cache

import regex
import yasbd
from yasbd.rules import load_rule

from conditioning.text.splitting.draft import PARAGRAPH_BREAK, SIGHT, Draft
from conditioning.text.splitting.marks import (
    CLOSER,
    EMOJI,
    IN_GRAPHEME,
    NEWLINE,
    PARAGRAPH,
    QUOTATIVE,
    UNSPACED,
    Gap,
)

_STOPS = ".!?…‼⁇⁈⁉؟۔։።"
_WIDE_STOPS = "。！？｡．।॥"
_MARKER = r"(?:[-*+•・]|\d{1,3}[.)）]|#{1,6})"
_CANDIDATE = regex.compile(
    rf"(?P<paragraph>{PARAGRAPH})"
    # A line break is only a space in wrapped prose, but not in a list, or without spaces.
    rf"|{NEWLINE}(?:(?=\h{{0,8}}(?:{_MARKER}\h|[・「『]))|(?<=[{UNSPACED}」』）］】]\r?\n))"
    rf"|{NEWLINE}(?<=(?:^|\n)\h{{0,8}}{_MARKER}\h[^\n]{{1,200}}\n)(?=\p{{Lu}})"
    rf"|(?P<turn>[」』])(?=[「『])"
    rf"|(?P<stops>[{_STOPS}{_WIDE_STOPS}]{{1,16}}+)(?P<closers>(?:\h?»(?!\w)|{CLOSER}|[*_]){{0,8}}+)"
    # An emoji before a space comments on the sentence; one that touches a word leads that word.
    rf"(?:\h?{EMOJI}{{1,48}}+(?=\s))?"
)
_GOES_ON = regex.compile(rf"\h?[{_STOPS}{_WIDE_STOPS},;:、，]|{IN_GRAPHEME}")
_QUOTATIVE = regex.compile(QUOTATIVE)
_IS_WIDE = regex.compile(rf"[{_WIDE_STOPS}]")
_UNSPACED_NEXT = regex.compile(rf"[{UNSPACED}「『]|{EMOJI}")
_LIST_NUMBER = regex.compile(r"(?<=(?:^|\n)[\h#*]{0,8}(?:\d{1,3}|[IVX]{1,4}))[.．]")
_LAST_WORD = regex.compile(r"(?r)[\w.]{0,24}")
_NO_VOWEL = regex.compile(r"[b-df-hj-np-tv-xz]+|\w|\d+")
# A doubled capital is a plural abbreviation, in Spanish above all: EE. UU.
_DOUBLED = regex.compile(r"(\p{Lu})\1")
_DIALOGUE_TAG = regex.compile(r"(?:\p{Lu}\S* ){1,2}(?:said|says|asks|\p{Ll}+ed)\b")
_CONTEXT = 32


class Sentences:
    def __init__(self, language: str) -> None:
        self._detector = yasbd.BoundaryDetector(language, preserve_quote_and_paren=False)
        rules = load_rule(language, ext_registry={})
        lists = (getattr(rules, name) for name in dir(rules) if name.endswith("_ABBRVS"))
        self._abbreviations = {word.lower() for words in lists for word in words}

    def paragraphs(self, draft: Draft, limit: int) -> Iterator[Gap]:
        """The paragraph ends among `gaps`, found without judging any sentence."""
        for match in PARAGRAPH_BREAK.finditer(draft.text, 0, limit):
            yield _gap(draft, match.start(), is_paragraph=True)
        draft.need(limit + 1)
        if len(draft.text) <= limit:
            yield Gap(draft.trimmed(len(draft.text)), "end")

    def gaps(self, draft: Draft, limit: int) -> Iterator[Gap]:
        """The ends of sentences that lie before `limit`, in order."""
        text = draft.text
        for match in _CANDIDATE.finditer(text, 0, limit + 2 * SIGHT):
            if match.start() >= limit:
                break
            letter = draft.next_letter(match.start())
            end = match.end() if match["stops"] or match["turn"] else match.start()
            if not match["stops"] or self._ends_sentence(draft, match, letter):
                is_paragraph = match["paragraph"] or PARAGRAPH_BREAK.search(
                    text, end, min(draft.blank_end(end) + 1, letter or match.start() + SIGHT)
                )
                yield _gap(draft, end, bool(is_paragraph))
        draft.need(limit, impatient=True)
        draft.next_letter(limit)
        if len(text) <= limit:
            yield Gap(draft.trimmed(len(text)), "end")

    def _ends_sentence(self, draft: Draft, match: regex.Match[str], letter: int | None) -> bool:
        text, stops, end = draft.text, match["stops"], match.end()
        if _GOES_ON.match(text, end) or _LIST_NUMBER.match(text, match.start()):
            return False
        following = text[end : end + 1]
        if _IS_WIDE.search(stops) or ("." not in stops and _UNSPACED_NEXT.match(following)):
            is_decimal = stops == "．" and following.isdigit()
            is_quoted = following == "っ" or (match["closers"] and _QUOTATIVE.match(following))
            return not (is_decimal or is_quoted or set(stops) == {"…"})
        if not following.isspace():
            return False
        if letter is None:
            return True
        if text[letter].islower() and not draft.has_words(end, letter):
            return self._ends_before_lower_case(text, match)
        if match["closers"] and stops != ".":
            draft.need(letter + _CONTEXT)
            return not _DIALOGUE_TAG.match(text, letter, letter + _CONTEXT)
        return "…" in stops or self._ask_library(draft, match, letter)

    def _ends_before_lower_case(self, text: str, match: regex.Match[str]) -> bool:
        """yasbd never ends a sentence here, though people who type fast and some models do."""
        if match["closers"] or "…" in match["stops"] or ".." in match["stops"]:
            return False
        word = _word_before(text, match.start())
        if match["stops"] != ".":
            return word.islower()  # Not `Yahoo! is` or `Oh! what a day`.
        word = word.lower()
        return not ("." in word or word in self._abbreviations or _NO_VOWEL.fullmatch(word))

    def _ask_library(self, draft: Draft, match: regex.Match[str], letter: int) -> bool:
        text = draft.text
        words = text[max(match.start() - _CONTEXT, 0) : match.end("stops")].split()
        before = " " + " ".join(words[-2:])

        def ends_before(stop: int) -> bool:
            after = " ".join(text[match.end() : stop].split())
            return len(before) in self._detector.detect(f"{before} {after}")

        if _DOUBLED.fullmatch(_word_before(text, match.start())):
            return not _DOUBLED.match(text, letter, draft.word_end(letter))
        # One letter usually settles it. After an abbreviation the word does: `U.S. The`.
        return ends_before(letter + 1) or ends_before(draft.word_end(letter))


def _word_before(text: str, end: int) -> str:
    match = _LAST_WORD.match(text, 0, end)
    return match[0] if match else ""


def _gap(draft: Draft, end: int, is_paragraph: bool) -> Gap:
    if draft.is_end(end):
        return Gap(draft.trimmed(end), "end")
    return Gap(draft.trimmed(end), "paragraph" if is_paragraph else "sentence")


@cache
def sentences_for(language: str) -> Sentences:
    known = [code for code in yasbd.get_supported_langs() if code != "auto"]
    if language not in known:
        raise ValueError(
            f"there are no sentence rules for the language {language!r}; "
            f"use the nearest of {', '.join(known)}"
        )
    return Sentences(language)
