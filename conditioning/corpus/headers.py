"""What the first lines of a table tell: its header, or without one its delimiter."""

import csv
import re
from collections.abc import Sequence
from itertools import pairwise

from conditioning.corpus.lines import DamagedLine, LineError

_DELIMITERS = ",;\t|"
# Spreadsheets put a title or a `sep=` line above the header.
_HEADER_SEARCH = 50
_SEP_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_NUMBER = re.compile(r"-?\d[\d.,]*\s*")
_QUOTED_CELL = re.compile(r'(?:^|(?<=[,;\t|])) *"(?:[^"]|"")*+"(?=[,;\t|]|$)')


def find_column(names: Sequence[str], column: str, option: str) -> int:
    """The index of a column, which is given by its name in any case, or by its position."""
    found = _matches(names, column)
    if len(found) > 1:
        raise ValueError(f"the input has two columns named {column!r}; rename one")
    if found:
        return found[0]
    if column.isdecimal() and 0 < int(column) <= len(names):
        return int(column) - 1
    raise ValueError(
        f"the input has no column named {column!r}, only {', '.join(names)}; "
        f"choose one with {option}"
    )


def _matches(names: Sequence[str], column: str) -> list[int]:
    wanted = column.strip().casefold()
    return [index for index, name in enumerate(names) if name.strip().casefold() == wanted]


def declared_delimiter(line: str) -> str | None:
    """The delimiter of Excel's `sep=;` line."""
    match = _SEP_LINE.fullmatch(line)
    return match[1] if match else None


def find_header(
    top: list[str], column: str, delimiter: str | None, usual: str
) -> tuple[int, str, list[str]]:
    """The header's line number, its delimiter and its names."""
    delimiters = [delimiter] if delimiter else list(dict.fromkeys(usual + _DELIMITERS))
    for number, line in enumerate(top[:_HEADER_SEARCH], 1):
        if isinstance(line, DamagedLine):
            raise LineError(number, line.problem)
        for each in delimiters:
            names = _cells(line, each)
            if _matches(names, column) and _is_header(top, number - 1, each, delimiters):
                return number, each, names
    first = next(line.strip() for line in top if line.strip())
    raise ValueError(
        f"the input has no column named {column!r}: it starts with {first[:120]!r}. Pass --column "
        "with a name, or with a position (from 1) if there is no header; if that line is a title, "
        "delete it"
    )


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _span(line: str, delimiter: str) -> int:
    """The number of cells, without the empty ones that a spreadsheet pads a line with."""
    cells = enumerate(_cells(line, delimiter), 1)
    return max((position for position, cell in cells if cell.strip()), default=0)


def _is_header(top: list[str], index: int, delimiter: str, delimiters: list[str]) -> bool:
    """Whether only titles are above a line. Below a real header, the column's name is data."""
    above = ["" if declared_delimiter(line) else line for line in top[:index]]
    widest = max((_span(line, delimiter) for line in above), default=0)
    if not widest:
        return True
    line = top[index]
    if _has_number(line, delimiter):
        return False
    below = top[index + 1 : index + 2]
    # Merged cells that group the columns leave gaps. Numbers then show where the data begins.
    if index == 1 and "" in _cells(above[0], delimiter)[1:widest]:
        return any(_has_number(text, delimiter) for text in below)
    for each in delimiters:  # Two neighbours of one width are a table that has begun.
        spans = [_span(text, each) for text in (*above, line)]
        is_set_off = each == delimiter and spans[-2] == 0
        if not is_set_off and any(upper == lower > 1 for upper, lower in pairwise(spans)):
            return False
    if _span(line, delimiter) > 1:
        return widest < _span(line, delimiter)
    # In a single column, only a blank line or a `#` tells a title from a header.
    is_apart = not _span(above[-1], delimiter) and all(map(str.strip, below))
    return widest == 1 and (is_apart or all(text.startswith("#") for text in above))


def _has_number(line: str, delimiter: str) -> bool:
    return any(_NUMBER.fullmatch(cell) for cell in _cells(line, delimiter))


def find_delimiter(top: list[str], usual: str) -> str:
    """The delimiter of a table without a header: the only one that most of its lines have."""
    lines = [_QUOTED_CELL.sub("x", line) for line in top if line.strip()]
    found = [each for each in _DELIMITERS if 2 * sum(each in line for line in lines) >= len(lines)]
    if usual == "\t" and usual in found:  # Sentences have commas, but no tabs.
        return usual
    found = [each for each in found if not _is_punctuation(each, lines, "".join(found))] or found
    if len(found) > 1:
        doubt = f"could be {' or '.join(map(repr, found))}"
    elif found and _is_punctuation(found[0], lines, ": "):
        doubt = f"is unclear, since {found[0]!r} looks like part of a sentence"
    else:
        return found[0] if found else usual
    raise ValueError(f"the input has no header, and its delimiter {doubt}; pass --delimiter")


def _is_punctuation(mark: str, lines: list[str], others: str) -> bool:
    """As in `S_01:Hello, there`, where one of `others` has ended the first cell."""
    parts = [line.split(mark, 1) for line in lines if mark in line]
    count = sum(rest[:1] in " " and any(map(first.count, others)) for first, rest in parts)
    return mark in ",;" and 2 * count > len(parts)
