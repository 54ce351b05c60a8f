"""The lines of a user's file, or of standard input."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from conditioning.common.limits import MAX_TEXT_CHARACTERS

STDIN = "-"
# Undecodable bytes are kept as surrogates, so that the error can name their line.
_UNDECODED = re.compile("[\udc80-\udcff\0]")


class LineError(ValueError):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line} {problem}")


@contextmanager
def open_text(path: str, encoding: str) -> Iterator[TextIO]:
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"there is no encoding named {encoding!r}") from None
    with sys.stdin.buffer if path == STDIN else Path(path).open("rb") as raw:
        try:
            yield io.TextIOWrapper(raw, encoding, errors="surrogateescape")
        except UnicodeError as error:
            raise ValueError(f"the input is not {encoding} ({error}); check --encoding") from None


def check_decoded(text: str, line: int, encoding: str) -> str:
    """`line` is the number of the line that `text` starts on."""
    if match := _UNDECODED.search(text):
        nul = "has a NUL character, so it is damaged or " if match[0] == "\0" else ""
        raise LineError(
            line + text.count("\n", 0, match.start()),
            f"{nul}is not {encoding} text; name the file's encoding with --encoding, "
            "such as utf-16, cp932 or cp1252",
        )
    return text


def read_lines(file: TextIO, encoding: str) -> Iterator[str]:
    """Each line with its line feed. Files that were joined have a BOM on later lines too."""
    lines = iter(lambda: file.readline(MAX_TEXT_CHARACTERS + 1), "")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_TEXT_CHARACTERS:
            raise LineError(number, f"is over the limit of {MAX_TEXT_CHARACTERS:,} characters")
        yield check_decoded(line, number, encoding).removeprefix("\ufeff")
