"""One column of a CSV or TSV file."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from conditioning.common.limits import MAX_TEXT_CHARACTERS
from conditioning.corpus.lines import LineError

_DELIMITERS = ",;\t|"
# Spreadsheets put a title or a `sep=` line above the header.
_HEADER_SEARCH = 50


def read_column(
    lines: Iterator[str], column: str | None, delimiter: str | None, usual: str
) -> Iterator[tuple[int, str]]:
    """Each row's first line number and its cell. `usual` is the delimiter of the file's kind."""
    csv.field_size_limit(MAX_TEXT_CHARACTERS)
    top = list(islice(lines, _HEADER_SEARCH))
    if column is not None and column.isdecimal():  # A position, in a file without a header.
        skipped, index, width, delimiter = 0, int(column) - 1, None, delimiter or usual
        if index < 0:
            raise ValueError("--column counts from 1")
    else:
        candidates = [delimiter] if delimiter else list(dict.fromkeys(usual + _DELIMITERS))
        skipped, delimiter, index, width = _find_header(top, column or "text", candidates)
    for line, cells in _records(chain(top[skipped:], lines), delimiter, skipped):
        if not any(map(str.strip, cells)):
            continue
        width = width or len(cells)
        if any(map(str.strip, cells[width:])):
            raise LineError(
                line,
                f"has {len(cells)} cells where the table has {width}; a text with "
                f"{delimiter!r} in it needs quotes, or the file needs another --delimiter",
            )
        if index >= len(cells):
            raise LineError(line, f"has {len(cells)} cell(s), and the text is in cell {index + 1}")
        yield line, cells[index].strip()


def _find_header(top: list[str], column: str, delimiters: list[str]) -> tuple[int, str, int, int]:
    """The header's line number and delimiter, the column's index, and the number of columns."""
    wanted = column.strip().casefold()
    for number, line in enumerate(top, 1):
        for delimiter in delimiters:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [cell.strip().casefold() for cell in cells]
            if names.count(wanted) > 1:
                raise LineError(number, f"has two columns named {column!r}; rename one")
            if wanted in names:
                return number, delimiter, names.index(wanted), len(names)
    first = next((line.strip() for line in top if line.strip()), "")
    raise ValueError(
        f"the input has no column named {column!r}: it starts with {first[:120]!r}. Pass --column "
        "with a name, or with a position (from 1) if there is no header"
    )


def _records(lines: Iterable[str], delimiter: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    if delimiter in "\t|":
        lines = _with_bare_quotes_escaped(lines, delimiter)
    # After `a, "b, c"` the quotes would otherwise count as text.
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    while True:
        line = skipped + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            raise LineError(
                line, f"has a quote that is not closed or not doubled ({error})"
            ) from None
        if delimiter in "\t|" and any("\n" in cell and delimiter in cell for cell in cells):
            raise LineError(line, "opens a quote that runs into the next rows; close or double it")
        yield line, cells


def _with_bare_quotes_escaped(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    """Speech corpora write such files without quoting, so `"Hi," he said` is one plain cell."""
    mark = re.escape(delimiter)
    bare = re.compile(rf'(?:^|{mark})"(?:[^"{mark}]|"")*+"[^{mark}\n]')
    for line in lines:
        if bare.search(line):
            cells = line.removesuffix("\n").replace('"', '""').split(delimiter)
            line = delimiter.join(f'"{cell}"' for cell in cells) + "\n"
        yield line
