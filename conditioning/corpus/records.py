"""Cutting a table's lines into cells.

With a comma or a semicolon, quotes follow the rules of CSV. With another delimiter they often do
not: speech corpora are written without quoting, so `"Hi," he said` is one plain cell.
"""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from conditioning.corpus.lines import DamagedLine, LineError

Record = tuple[int, list[str]]  # the line that it starts on, and its cells
_STRETCH_LINES = 256


class _Feed:
    """Lines for `csv.reader`, which can be given back if an open quote has taken too many."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self.waiting: deque[str] = deque()
        self.taken: list[str] = []

    def __iter__(self) -> "_Feed":
        return self

    def __next__(self) -> str:
        line = self.waiting.popleft() if self.waiting else next(self._lines)
        self.taken.append(line)
        return line + "\n"

    def give_back_all_but_one(self) -> None:
        self.waiting.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    width: int | None = None  # the number of columns, once it is known
    last_takes_rest: bool = False  # Then the last cell may have the delimiter in it.
    unquoted: bool = False  # The file has shown that its writer does not quote.

    @property
    def is_strict(self) -> bool:
        return self.delimiter in ",;"

    def has_bare_quotes(self, lines: list[str]) -> bool:
        """Whether some row has a quote that a writer of CSV would have enclosed and doubled."""
        if self.is_strict:
            return False
        return any(
            '"' in cell and cell in lines[record[0] - 1].split(self.delimiter)
            for record in self.records(lines)
            if isinstance(record, tuple)
            for cell in record[1]
        )

    def records(self, lines: Iterable[str], number: int = 1) -> Iterator[Record | LineError]:
        """`number` is that of the first line."""
        lines = iter(lines)
        feed = _Feed(lines)
        reader, waiting = self._reader(feed), feed.waiting
        while stretch := list(islice(lines, _STRETCH_LINES)):
            if (rows := self._plain_csv(stretch)) is not None:
                yield from enumerate(rows, number)
                number += len(rows)
                continue
            waiting.extend(stretch)
            while waiting:
                if '"' in waiting[0] or isinstance(waiting[0], DamagedLine):
                    feed.taken.clear()
                    yield self._quoted_record(reader, feed, number)
                    number += len(feed.taken)
                else:
                    yield number, self._split(waiting.popleft())
                    number += 1

    def _plain_csv(self, lines: list[str]) -> list[list[str]] | None:
        """The cells of many lines at once, where each line is a sound row of CSV."""
        if self.is_strict and not self.last_takes_rest and DamagedLine not in map(type, lines):
            with suppress(csv.Error):
                rows = list(self._reader(lines))
                return rows if len(rows) == len(lines) else None
        return None

    def _reader(self, lines: Iterable[str]) -> Iterator[list[str]]:
        # After `a, "b, c"` the quotes would otherwise count as text.
        return csv.reader(lines, delimiter=self.delimiter, strict=True, skipinitialspace=True)

    def _split(self, line: str) -> list[str]:
        """The cells of a line in which no quote is special."""
        cells = line.split(self.delimiter)
        if self.last_takes_rest and self.width and len(cells) > self.width:
            rest = cells[self.width - 1 :]
            # A row may be padded with a table's marks, but a sentence may end with a colon.
            if any(map(str.strip, rest[1:])) or (rest[0] and self.delimiter not in "\t|"):
                cells[self.width - 1 :] = [self.delimiter.join(rest)]
        return cells

    def _quoted_record(
        self, reader: Iterator[list[str]], feed: _Feed, number: int
    ) -> Record | LineError:
        cells, problem = None, ""
        try:
            cells = next(reader)
        except csv.Error as error:
            problem = f"has a quote that is not closed or not doubled ({error})"
        if cells is None or not self._quotes_enclose(cells, feed.taken):
            feed.give_back_all_but_one()
            is_plain = cells or not self.is_strict
            cells = self._split(feed.taken[0]) if is_plain else None
        for offset, line in enumerate(feed.taken):
            if isinstance(line, DamagedLine):
                return LineError(number + offset, line.problem)
        return LineError(number, problem) if cells is None else (number, cells)

    def _quotes_enclose(self, cells: list[str], lines: list[str]) -> bool:
        """Whether to believe the cells that the rules of CSV have made of some lines."""
        width = self.width or len(cells)
        if self.last_takes_rest and len(lines) == 1 and any(cells[width:]):
            return False
        if self.is_strict:
            return True
        if len(cells) < width <= lines[0].count(self.delimiter) + 1:
            return False  # One cell opens a quote, and a later one closes it.
        if len(lines) > 1:  # Or a later row does.
            return not any("\n" in cell and self.delimiter in cell for cell in cells)
        is_needed = '""' in lines[0] or any(self.delimiter in cell for cell in cells)
        return is_needed or not self.unquoted
