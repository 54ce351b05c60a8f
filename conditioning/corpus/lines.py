"""The lines of a user's file, or of standard input."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO, TextIO

from conditioning.common.limits import MAX_TEXT_CHARACTERS

STDIN = "-"
# Undecodable bytes are kept as surrogates, so that the error can name their line.
_UNDECODED = re.compile("[\udc80-\udcff\0]")
_READ_CHARACTERS = 1 << 15


class LineError(ValueError):
    """One row of the input is bad. `line` is the line that it starts on."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(line, problem)
        self.line = line
        self.problem = problem

    def __str__(self) -> str:
        return f"line {self.line} {self.problem}"


Row = tuple[int, str, str | None]  # the line that it starts on, its text and its key
# A reader yields a bad row's error and goes on, so that its caller can skip the row.
Rows = Iterator[Row | LineError]


class DamagedLine(str):
    """A line that cannot be used. It keeps its place, so that the others keep their numbers."""

    problem: str


def open_bytes(path: str) -> BinaryIO:
    return sys.stdin.buffer if path == STDIN else Path(path).open("rb")


@contextmanager
def open_text(path: str, encoding: str) -> Iterator[TextIO]:
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"there is no encoding named {encoding!r}") from None
    with open_bytes(path) as raw:
        try:
            yield io.TextIOWrapper(raw, encoding, errors="surrogateescape")
        except UnicodeError as error:
            raise ValueError(f"the input is not {encoding} ({error}); check --encoding") from None


def _not_decoded(character: str, encoding: str) -> str:
    nul = "has a NUL character, so it is damaged or " if character == "\0" else ""
    return (
        f"{nul}is not {encoding} text; name the file's encoding with --encoding, "
        "such as utf-16, cp932 or cp1252"
    )


def check_decoded(text: str, line: int, encoding: str) -> str:
    """`line` is the number of the line that `text` starts on."""
    if match := _UNDECODED.search(text):
        raise LineError(line + text.count("\n", 0, match.start()), _not_decoded(match[0], encoding))
    return text


def read_lines(file: TextIO, encoding: str) -> Iterator[str]:
    """Each line, without its line feed. One that cannot be used is a `DamagedLine`."""
    return chain.from_iterable(_stretches(file, encoding))


def _stretches(file: TextIO, encoding: str) -> Iterator[list[str]]:
    """Many lines at a time, since one check of them all is far quicker than one of each."""
    while stretch := file.read(_READ_CHARACTERS):
        stretch += (end := file.readline(MAX_TEXT_CHARACTERS + 1))
        while len(end) > MAX_TEXT_CHARACTERS and not end.endswith("\n"):
            end = file.readline(MAX_TEXT_CHARACTERS + 1)  # The rest of a line that is too long.
        lines = stretch.removesuffix("\n").split("\n")
        yield lines if _is_clean(stretch) else [_checked(line, encoding) for line in lines]


def _is_clean(stretch: str) -> bool:
    try:
        stretch.encode("utf-16-le")  # The quickest search for surrogates.
    except UnicodeEncodeError:
        return False
    return len(stretch) <= MAX_TEXT_CHARACTERS and "\0" not in stretch and "\ufeff" not in stretch


def _checked(line: str, encoding: str) -> str:
    if len(line) > MAX_TEXT_CHARACTERS:
        problem = f"is over the limit of {MAX_TEXT_CHARACTERS:,} characters"
    elif match := _UNDECODED.search(line):
        problem = _not_decoded(match[0], encoding)
    else:
        return line.removeprefix("\ufeff")  # Files that were joined have one on later lines too.
    damaged = DamagedLine(line[:MAX_TEXT_CHARACTERS])
    damaged.problem = problem
    return damaged
