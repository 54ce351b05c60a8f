"""The two ways in which models keep punctuation, which espeak-ng leaves out of its phonemes."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from itertools import accumulate, pairwise

from conditioning.text.phonemes import espeak

_QUOTES_AND_BRACKETS = '"«»“”(){}[]'
# A comma or a stop between two digits belongs to the number.
_MARK = rf"[;:!?¡¿—…{re.escape(_QUOTES_AND_BRACKETS)}]|(?<![0-9])[,.]|[,.](?![0-9])"
_MARKS = re.compile(
    # The lookahead only saves time.
    rf"(?=[\s;:!?¡¿—…,.{re.escape(_QUOTES_AND_BRACKETS)}])"
    rf"((?:(?<!\s)\s++)?(?:(?:{_MARK})\s*+)++)"
)
_INLINE = re.compile(f"[{re.escape(_QUOTES_AND_BRACKETS)}]")


def clause_ends(voice: str, text: str) -> str:
    """Each clause, then the mark that ends it: `Well — "no."` gives `wˈɛl; nˈəʊ.`"""
    parts, gap = [], ""
    for clause in espeak.read(voice, text, glides=True):
        mark, ends_sentence = _terminator(clause.text)
        if clause.phonemes or mark:
            parts.append(clause.phonemes + mark)
            gap = "" if ends_sentence else " "
    return unicodedata.normalize("NFD", " ".join(parts) + gap)


def _terminator(clause: str) -> tuple[str, bool]:
    """The symbol of the mark that ends a clause, and whether it ends the sentence too."""
    end = start = len(clause.rstrip())
    while start and espeak.mark_kind(clause[start - 1]):
        start -= 1
    if start == end or clause.count("\n", end) > 1:  # The end of the text, or of a paragraph.
        return "", True
    # The first of several marks decides.
    mark = (
        ""
        if clause.startswith("...", start)
        else _symbols().get(espeak.mark_kind(clause[start]), "")
    )
    return mark, mark in (".", "?", "!") or clause[start] in "。？！।॥"


@cache
def _symbols() -> dict[int, str]:
    return {espeak.mark_kind(mark): mark for mark in ",.;:?!"} | {espeak.mark_kind("—"): ";"}


def all_marks(voice: str, text: str) -> str:
    """The words between marks, with each mark where it stood: `Well — "no."` keeps all four."""
    return " ".join(_line(voice, line) for line in text.split("\n") if line.strip()).strip()


def _line(voice: str, line: str) -> str:
    parts = _MARKS.split(line.strip("\r"))
    phrases = parts[::2]
    read = [_words(voice, phrase) if phrase else [] for phrase in phrases]
    if _INLINE.search(line):
        _read_across_quotes(voice, phrases, parts[1::2], read)
    parts[::2] = map(" ".join, read)
    return "".join(parts).rstrip(" ")


def _read_across_quotes(
    voice: str, phrases: list[str], marks: list[str], read: list[list[str]]
) -> None:
    """Quotes and brackets do not end a phrase, so the words around them are read together."""
    breaks = [i for i, mark in enumerate(marks, 1) if _INLINE.sub("", mark).strip()]
    for start, end in pairwise([0, *breaks, len(phrases)]):
        group = [index for index in range(start, end) if phrases[index]]
        counts = [len(read[index]) for index in group]
        if len(group) > 1 and all(counts):
            together = _words(voice, " ".join(phrases[index] for index in group))
            if len(together) == sum(counts):  # Otherwise the marks have no sure place.
                for index, last in zip(group, accumulate(counts), strict=True):
                    read[index] = together[last - len(read[index]) : last]


def _words(voice: str, phrase: str) -> list[str]:
    return " ".join([clause.phonemes for clause in espeak.read(voice, phrase)]).split()


STYLES: dict[str, Callable[[str, str], str]] = {"clause_ends": clause_ends, "all_marks": all_marks}
