"""A pattern, and the function that puts what it matches into words."""

import re
from collections.abc import Callable
from typing import NamedTuple

from conditioning.text.spoken.lexicon import Lexicon

Match = re.Match[str]


class Rule(NamedTuple):
    # What a match can start with: any of "digit", "word" and "sign".
    starts: str
    # A verbose pattern, in which `{name}` is one of the scanner's or the language's parts.
    pattern: str
    # With None, the next rule is tried.
    read: Callable[[Match, Lexicon], str | None]
    # Whether a dash between two such spans means "to".
    ranges: bool = False


def join(*words: str | None) -> str:
    return " ".join(filter(None, words))


def next_word(match: Match) -> str:
    found = re.compile(r"\s([^\W\d_]{1,30})").match(match.string, match.end())
    return found[1] if found else ""
