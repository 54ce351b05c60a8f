"""A pattern, the function that puts what it matches into words, and what such functions share."""

import re
from collections.abc import Callable
from typing import NamedTuple

from conditioning.text.spoken.lexicon import Lexicon

Match = re.Match[str]
_NEXT_WORD = re.compile(r"\s([^\W\d_]{1,30})")
_LINE_END = re.compile(r" ?(?:\n|\Z)")
_CAPITAL = re.compile(r"\s[A-ZÀ-Þ¿¡]")


class Rule(NamedTuple):
    # What a match can start with: any of "digit", "word" and "sign".
    starts: str
    # A verbose pattern, in which `{name}` is one of the scanner's or the language's parts.
    pattern: str
    # With None, the next rule is tried.
    read: Callable[[Match, Lexicon], str | None]
    # Whether a dash between two such spans means "to".
    ranges: bool = False


def word_for(name: str, pattern: str) -> Rule:
    """A rule that gives one of the language's words or symbols, whatever it matches."""
    return Rule("sign word", pattern, lambda _, lexicon: (lexicon.symbols | lexicon.words)[name])


def join(*words: str | None) -> str:
    return " ".join(filter(None, words))


def next_word(match: Match) -> str:
    found = _NEXT_WORD.match(match.string, match.end())
    return found[1] if found else ""


def final_stop(match: Match, lexicon: Lexicon) -> str:
    """The stop that a match ends in, as `5 ft.` does, if it is the sentence's too."""
    text, end = match.string, match.end()
    if text[end - 1] != "." or lexicon.before("joining", text, end):
        return ""
    # Where nouns have capitals, only another word shows that a sentence starts.
    is_noun = lexicon.style.get("capital_nouns") and lexicon.gender(next_word(match))
    return "." if _LINE_END.match(text, end) or (_CAPITAL.match(text, end) and not is_noun) else ""
