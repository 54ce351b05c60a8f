"""What every markup's reader shares: scanning text as it arrives, and saying where words were.

A reader takes a token only when more text could not change it, so what it says is the same
however the source was cut into deltas.
"""

from functools import cached_property
from typing import NamedTuple

import regex

NEWLINE = r"(?>\r\n|[\r\n])"
LINE_END = r"(?![^\r\n])"
# What a reader can put between words, from the weakest to the strongest.
SEPARATORS = SPACE, LINE, CELL, PARAGRAPH = " ", "\n", ", ", "\n\n"
# Ends a chunk at once, whatever follows. No text holds it, since it is a lone surrogate.
STOP = "\ud800"
# How far a pattern may look behind its token.
_BEHIND = 16
# A token this long is tried again only once it has grown by a share, which keeps time linear.
_LONG_TOKEN = 512
_HAS_PAUSE = regex.compile(r"[,;:.!?、。！？]")


class Piece(NamedTuple):
    """Text to say, and the part of the source that it stands for."""

    text: str
    start: int
    end: int


class Syntax:
    """Named patterns, tried in order. A token named `run` may be taken in any number of parts.

    Two tokens must not have an inner group of one name, or `lastgroup` would give that group.
    """

    def __init__(self, **tokens: str) -> None:
        self._either = "|".join(f"(?P<{name}>{pattern})" for name, pattern in tokens.items())

    @cached_property
    def token(self) -> regex.Pattern[str]:
        return regex.compile(self._either, regex.DOTALL)

    @cached_property
    def unsettled(self) -> regex.Pattern[str]:
        """It never matches in full, and matches in part just when `token` looks past the end."""
        return regex.compile(f"(?>{self._either})(*FAIL)", regex.DOTALL)


class Reader:
    """Turns one utterance's source into plain text. A subclass has `syntax` and `take`."""

    syntax: Syntax

    def __init__(self, offset: int) -> None:
        self._source = ""
        self._offset = offset  # of `_source`, in all that was fed
        self._position = 0
        self._deltas: list[str] = []
        self._awaited = 0  # how many more characters make another try worthwhile
        self._pieces: list[Piece] = []
        self._separator = ""
        self._said_end = offset
        self.said = ""  # the last two characters that were said

    def take(self, kind: str | None, token: regex.Match[str]) -> None:
        """Act on a token. An empty one has to change `syntax`."""
        raise NotImplementedError

    def read(self, delta: str, is_complete: bool) -> list[Piece]:
        self._deltas.append(delta)
        self._awaited -= len(delta)
        if self._awaited > 0 and not is_complete:
            return []
        source = self._source = "".join([self._source, *self._deltas])
        position = self._position
        if position == 0 and source.startswith("\ufeff"):
            position = 1
        while position < len(source):
            token = self.syntax.token.match(source, position)
            assert token, "a syntax ends with a token that always matches"
            kind = token.lastgroup
            may_wait = not is_complete and kind != "run"
            if may_wait and self.syntax.unsettled.match(source, position, partial=True):
                break
            self.take(kind, token)
            position = token.end()
        held, done = len(source) - position, max(position - _BEHIND, 0)
        self._awaited = held // 8 if held > _LONG_TOKEN else 0
        self._source, self._position = source[done:], position - done
        self._offset += done
        pieces, self._pieces, self._deltas = self._pieces, [], []
        return pieces

    def place(self, index: int) -> int:
        """A token's index as an offset, which stays right after more text has come."""
        return self._offset + index

    def say(self, token: regex.Match[str], text: str | None = None) -> None:
        """Say the token as it is written, or `text` in its place."""
        if not (text := token[0] if text is None else text):
            return
        if separator := self._separator:
            if separator == CELL and _HAS_PAUSE.match(self.said[-1:]):
                separator = SPACE
            if self.said:
                self._pieces.append(Piece(separator, self._said_end, self._said_end))
            self._separator = ""
        self._said_end = self._offset + token.end()
        self._pieces.append(Piece(text, self._offset + token.start(), self._said_end))
        self.said = (self.said + separator + text[-2:])[-2:]

    def separate(self, separator: str) -> None:
        """Put this before the next words, if any come, unless a stronger one is already due."""
        self._separator = max(self._separator or SPACE, separator, key=SEPARATORS.index)

    def break_line(self) -> None:
        """One line break is a space, and two end a paragraph."""
        self.separate(PARAGRAPH if self._separator == LINE else LINE)

    def stop(self) -> None:
        """Release what was said, without waiting to see what follows it."""
        self._pieces.append(Piece(STOP, self._said_end, self._said_end))
        self._separator = self.said = ""
