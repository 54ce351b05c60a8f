"""Text that may not be complete yet, from the start of the next chunk on.

Every question here either has an answer that more text cannot change, or raises `NeedMore`.
A cut that is chosen through them is therefore the same however the text arrived.
"""

from dataclasses import dataclass

import regex

from conditioning.text.splitting.marks import PARAGRAPH, RULE, UNSPACED

# No pattern that finds a boundary reads further than this, or than the next letter.
SIGHT = 160
_LETTER = regex.compile(r"\p{L}")
_SPOKEN = regex.compile(r"[\p{L}\p{N}]")
_REST_OF_WORD = regex.compile(rf"[^\s{UNSPACED}]{{0,24}}")
_WORD = regex.compile(rf"[{UNSPACED}]{{1,4}}|[^\s{UNSPACED}]{{1,24}}")
_RULE_LINE = regex.compile(rf"{RULE}(?=[\r\n]|\Z)")
_BLANK = regex.compile(rf"(?:\s++|{_RULE_LINE.pattern})*+")
PARAGRAPH_BREAK = regex.compile(PARAGRAPH)


class NeedMore(Exception):
    """The answer depends on text that has not come: a mark that ends, or up to `length`."""

    def __init__(self, length: int) -> None:
        self.length = length


@dataclass(frozen=True)
class Draft:
    text: str
    is_complete: bool

    def need(self, length: int, *, impatient: bool = False) -> None:
        """`impatient` says that any one character may settle the question."""
        if len(self.text) < length and not self.is_complete:
            raise NeedMore(len(self.text) + 1 if impatient else length)

    def search(self, pattern: regex.Pattern[str], start: int, stop: int) -> regex.Match[str] | None:
        """The first match in a range, of a pattern that more text could not lengthen."""
        if (match := pattern.search(self.text, start, stop)) is None:
            self.need(stop, impatient=True)
        return match

    def next_letter(self, start: int) -> int | None:
        match = self.search(_LETTER, start, start + SIGHT)
        return match.start() if match else None

    def word_end(self, start: int) -> int:
        self.need(start)
        match = _REST_OF_WORD.match(self.text, start)
        end = match.end() if match else len(self.text)
        self.need(end + 1)
        return end

    def has_words(self, start: int, end: int) -> bool:
        return _SPOKEN.search(self.text, start, end) is not None

    def ends_soon(self, start: int) -> bool:
        """Whether the text ends after `start` with nothing more to say."""
        return (
            self.next_letter(start) is None
            and len(self.text) < start + SIGHT
            and not self.has_words(start, len(self.text))
        )

    def is_end(self, start: int) -> bool:
        return self.ends_soon(start) and self.blank_end(start) == len(self.text)

    def rule_end(self) -> int:
        """The length of the rule line that the text starts with, or 0."""
        self.next_letter(0)
        match = _RULE_LINE.match(self.text)
        return match.end() if match else 0

    def blank_end(self, start: int) -> int:
        """Past whitespace and rule lines, as far as the text goes now."""
        match = _BLANK.match(self.text, start)
        return match.end() if match else start

    def lone_word_end(self, start: int) -> int | None:
        """Where the paragraph ends, if only one word lies between `start` and there."""
        if (first := self.next_letter(start)) is None:
            return None
        word = _WORD.match(self.text, first)
        end = word.end() if word else first
        second = self.next_letter(end)
        stop = min(len(self.text), end + SIGHT) if second is None else second
        if paragraph := PARAGRAPH_BREAK.search(self.text, end, stop):
            return paragraph.start()
        return stop if self.ends_soon(end) else None

    def trimmed(self, end: int) -> int:
        while end and self.text[end - 1].isspace():
            end -= 1
        return end
