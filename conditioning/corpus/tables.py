"""The rows of a CSV or TSV file."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from statistics import multimode

from conditioning.common.limits import MAX_TEXT_CHARACTERS
from conditioning.corpus.headers import declared_delimiter, find_column, find_delimiter, find_header
from conditioning.corpus.lines import LineError, Rows
from conditioning.corpus.records import Dialect

# How much of a table's start is looked at to tell how it is written.
_TOP_CHARACTERS = 1 << 17


@dataclass(frozen=True)
class _Layout:
    dialect: Dialect
    lines_above: int  # the first row
    text: int  # the index of its cell
    key: int | None
    has_header: bool


def read_table(
    lines: Iterator[str],
    column: str | None,
    key_column: str | None,
    delimiter: str | None,
    usual: str,
) -> Rows:
    """`usual` is the delimiter of the file's kind. A number for `column` means no header."""
    csv.field_size_limit(MAX_TEXT_CHARACTERS)
    top, size = [], 0
    for line in lines:
        top.append(line)
        if (size := size + len(line.strip())) > _TOP_CHARACTERS:
            break
    if column is not None and column.isdecimal():
        layout = _by_position(top, int(column), key_column, delimiter, usual)
    else:
        layout = _by_name(top, column or "text", key_column, delimiter, usual)
    rows = top[layout.lines_above :]
    dialect = replace(layout.dialect, unquoted=layout.dialect.has_bare_quotes(rows))
    return _rows(replace(layout, dialect=dialect), chain(rows, lines))


def _by_name(
    top: list[str], column: str, key_column: str | None, delimiter: str | None, usual: str
) -> _Layout:
    number, delimiter, names = find_header(top, column, delimiter, usual)
    text = find_column(names, column, "--column")
    key = find_column(names, key_column, "--key-column") if key_column else None
    return _Layout(Dialect(delimiter, len(names)), number, text, key, has_header=True)


def _by_position(
    top: list[str], column: int, key_column: str | None, delimiter: str | None, usual: str
) -> _Layout:
    if key_column and not key_column.isdecimal():
        raise ValueError("a number in --column means no header, so --key-column needs one too")
    key = int(key_column) - 1 if key_column else None
    if column == 0 or key == -1:
        raise ValueError("--column and --key-column count from 1")
    declared = declared_delimiter(top[0])
    rows = top[1:] if declared else top
    delimiter = delimiter or declared or find_delimiter(rows, usual)
    needed = max(column, (key or 0) + 1)
    records = (each for each in Dialect(delimiter).records(rows) if isinstance(each, tuple))
    widths = [len(cells) for _, cells in records if len(cells) >= needed and any(cells)]
    # A colon or a space may well be in most of the texts. A table's own marks are in few.
    width = min((multimode(widths) if delimiter in ",;\t|" else widths) or [needed])
    dialect = Dialect(delimiter, width, last_takes_rest=delimiter != "," and column == width)
    return _Layout(dialect, len(top) - len(rows), column - 1, key, has_header=False)


def _rows(layout: _Layout, lines: Iterator[str]) -> Rows:
    text_at, key_at, width = layout.text, layout.key, layout.dialect.width
    for record in layout.dialect.records(lines, layout.lines_above + 1):
        if isinstance(record, LineError):
            yield record
            continue
        line, cells = record
        if len(cells) != width or not cells[text_at].strip():
            if not any(map(str.strip, cells)):
                continue
            if problem := _misfit(layout, cells):
                yield LineError(line, problem)
                continue
        yield line, cells[text_at].strip(), None if key_at is None else cells[key_at].strip()


def _misfit(layout: _Layout, cells: list[str]) -> str | None:
    """Why a row that is wider or narrower than its table cannot be read, if it cannot."""
    width, delimiter = layout.dialect.width, layout.dialect.delimiter
    for name, index in (("text", layout.text), ("key", layout.key or 0)):
        if index >= len(cells):
            return f"has {len(cells)} cell(s), and the {name} is in cell {index + 1}"
    # Without a header, this may be the true width, and the other rows' texts have been cut.
    ends_early = not layout.has_header and layout.text + 1 == len(cells) != width
    if ends_early or any(map(str.strip, cells[width:])):
        return (
            f"has {len(cells)} cells where the table has {width}; a text with "
            f"{delimiter!r} in it needs quotes, or the file needs another --delimiter"
        )
    return None
