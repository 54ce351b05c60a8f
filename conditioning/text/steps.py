"""The kinds of step that text rules are made of.

A function here takes the keys of a step's TOML table, and returns the step. Where it can, that
is a callable written in C, so a batch runs without a Python frame for each text.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from operator import methodcaller
from typing import Any

Step = Callable[[str], str]


def strip() -> Step:
    return str.strip


def strip_end(characters: str) -> Step:
    return methodcaller("rstrip", characters)


def collapse_whitespace() -> Step:
    return lambda text: " ".join(text.split())


def capitalize(only_lower: bool = False) -> Step:
    """`only_lower` leaves a title-case letter such as ǅ as it is."""
    return lambda text: (
        text if only_lower and not text[:1].islower() else text[:1].upper() + text[1:]
    )


def nfkc() -> Step:
    return partial(unicodedata.normalize, "NFKC")


def nfkd() -> Step:
    return partial(unicodedata.normalize, "NFKD")


def nfd() -> Step:
    return partial(unicodedata.normalize, "NFD")


def lower() -> Step:
    return str.lower


def replace(pairs: Sequence[Sequence[str]]) -> Step:
    """Replace each string in turn, so a later pair sees what an earlier one left."""

    def step(text: str) -> str:
        for old, new in pairs:
            if old in text:
                text = text.replace(old, new)
        return text

    return step


def substitute(pattern: str, replacement: str) -> Step:
    compiled = re.compile(pattern)
    compiled.sub(replacement, "")  # This refuses a replacement that names no group.
    # Given as a string, the replacement would be looked up for each text, matched or not.
    return partial(compiled.sub, methodcaller("expand", replacement))


def translate(table: Mapping[str, str] | None = None, delete: str = "") -> Step:
    """Map characters in one pass. A search beats `str.translate`, since few of them occur."""
    mapping = dict.fromkeys(delete, "") | dict(table or {})
    pattern = re.compile(f"[{re.escape(''.join(mapping))}]")
    return partial(pattern.sub, lambda match: mapping[match[0]])


def fold(ranges: Iterable[str]) -> Step:
    """Give each character of the ranges (first and last, as in `"ａｚ"`) its own NFKC form."""
    characters = (chr(code) for ends in ranges for code in range(ord(ends[0]), ord(ends[1]) + 1))
    return translate({each: unicodedata.normalize("NFKC", each) for each in characters})


def unwrap(pairs: Sequence[str]) -> Step:
    """Remove brackets while one pair encloses all: `「(a)」` gives `a`, and `(a)(b)` stays."""
    openers = {pair[1]: pair[0] for pair in pairs}
    brackets = re.compile(f"[{re.escape(''.join(pairs))}]")

    def step(text: str) -> str:
        if not text or openers.get(text[-1]) != text[0]:
            return text
        unclosed: dict[str, list[int]] = {opener: [] for opener in openers.values()}
        closed_at = {}
        for match in brackets.finditer(text):
            if match[0] in unclosed:
                unclosed[match[0]].append(match.start())
            elif waiting := unclosed[openers[match[0]]]:
                closed_at[waiting.pop()] = match.start()
        depth = 0
        while closed_at.get(depth) == len(text) - 1 - depth:
            depth += 1
        return text[depth : len(text) - depth]

    return step


def unwrap_once(pairs: Sequence[str]) -> Step:
    """Remove each pair once if it starts and ends the text, whether or not the two match up."""

    def step(text: str) -> str:
        for pair in pairs:
            if text[:1] + text[-1:] == pair:
                text = text[1:-1]
        return text

    return step


def end_sentence(final: str, weak: str, closers: str) -> Step:
    """End on a final mark: `a` gives `a.`, `"a,"` gives `"a."`, and `"a?"` stays."""

    def step(text: str) -> str:
        words = text.rstrip(closers + " ")
        if not words or words[-1] in final:
            return text
        if words[-1] not in weak:
            return f"{text}."
        return f"{words.rstrip(weak + ' ')}.{text[len(words) :].strip()}"

    return step


def end_with(mark: str, unless: str) -> Step:
    """Add `mark` to a text whose last character is not one of `unless`."""
    return lambda text: text + mark if text and text[-1] not in unless else text


def indent_short(under_words: int, spaces: int) -> Step:
    return lambda text: " " * spaces + text if 0 < len(text.split()) < under_words else text


_KINDS: list[Callable[..., Step]] = [
    strip,
    strip_end,
    collapse_whitespace,
    capitalize,
    nfkc,
    nfkd,
    nfd,
    lower,
    replace,
    substitute,
    translate,
    fold,
    unwrap,
    unwrap_once,
    end_sentence,
    end_with,
    indent_short,
]
KINDS = {kind.__name__: kind for kind in _KINDS}


def build_step(kind: str, languages: Sequence[str] = (), **options: Any) -> Step:
    """`languages` limits any step to those, which is for `Rules.in_language` to see to."""
    if kind not in KINDS:
        raise ValueError(f"there is no kind of step {kind!r}; the kinds are {', '.join(KINDS)}")
    return KINDS[kind](**options)
