"""The texts of a corpus file, each with the number of the line that it starts on."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import PurePath

from conditioning.corpus.lines import LineError, open_text, read_lines
from conditioning.corpus.tables import read_column

Row = tuple[int, str]
FORMATS = ("text", "jsonl", "csv", "tsv")
_BY_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".csv": "csv", ".tsv": "tsv"}


@dataclass(frozen=True)
class Corpus:
    path: str  # "-" is standard input
    format: str | None = None
    column: str | None = None
    delimiter: str | None = None
    encoding: str = "utf-8"

    def rows(self) -> Iterator[Row]:
        """Blank lines are skipped. An empty cell or field is a row, so rows stay aligned."""
        with open_text(self.path, self.encoding) as file:
            lines = read_lines(file, self.encoding)
            blank, first = 0, ""
            for first in lines:
                if first.strip():
                    break
                blank += 1
            kind = self._format(first)
            lines = chain("\n" * blank, [first], lines)
            if kind in ("csv", "tsv"):
                yield from read_column(lines, self.column, self.delimiter, ",\t"[kind == "tsv"])
                return
            for number, line in enumerate(lines, 1):
                if text := line.strip():
                    yield number, text if kind == "text" else self._field(text, number).strip()

    def _format(self, first_line: str) -> str:
        if kind := self.format or _BY_SUFFIX.get(PurePath(self.path).suffix.lower()):
            return kind
        if first_line.lstrip().startswith('{"'):
            return "jsonl"
        return "csv" if self.delimiter or self.column else "text"

    def _field(self, line: str, number: int) -> str:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it nests too deeply")
            cause = "it opens an array" if line.startswith("[") else cause
            raise LineError(number, f"is not JSON ({cause}); put one object on each line") from None
        if isinstance(record, str) and self.column is None:
            return record
        if not isinstance(record, dict):
            raise LineError(number, "is not a JSON object; put one object on each line")
        key = self.column or "text"
        if key not in record:
            raise LineError(
                number, f"has no field {key!r}, only {', '.join(record)}; choose one with --column"
            )
        if not isinstance(text := record[key], str):
            raise LineError(number, f"has {json.dumps(text)[:40]} in {key!r}, which is not text")
        return text
