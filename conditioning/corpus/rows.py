"""The rows of a corpus file, whatever its format."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from conditioning.corpus.columnar import COLUMNAR_FORMATS, columnar_format, read_columnar
from conditioning.corpus.lines import (
    STDIN,
    DamagedLine,
    LineError,
    Row,
    Rows,
    open_text,
    read_lines,
)
from conditioning.corpus.tables import read_table

FORMATS = ("text", "jsonl", "csv", "tsv", *COLUMNAR_FORMATS)
_BY_SUFFIX = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".arrow", ".arrows", ".feather"), "arrow"),
    **{".csv": "csv", ".tsv": "tsv", ".parquet": "parquet"},
}


@dataclass(frozen=True)
class Corpus:
    """A file, and the command's options for reading it."""

    path: str  # "-" is standard input
    format: str | None = None
    column: str | None = None
    key_column: str | None = None
    delimiter: str | None = None
    encoding: str = "utf-8"

    @property
    def is_file(self) -> bool:
        """Whether it can be read twice, as a pipe cannot."""
        return self.path != STDIN and Path(self.path).is_file()

    @property
    def _named_format(self) -> str | None:
        return self.format or _BY_SUFFIX.get(Path(self.path).suffix.lower())

    def identity(self) -> dict[str, Any]:
        """What decides the rows. It has no path, so a file may be moved."""
        digest = None
        if self.is_file:
            with Path(self.path).open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        options = {name: value for name, value in asdict(self).items() if name != "path"}
        return {"input_sha256": digest, **options, "format": self._named_format}

    def rows(self) -> Rows:
        """Blank lines are left out. An empty cell or field is a row, so rows stay aligned."""
        kind = self.format or (columnar_format(Path(self.path)) if self.is_file else None)
        kind = kind or self._named_format
        if kind in COLUMNAR_FORMATS:
            return read_columnar(self.path, kind, self.column or "text", self.key_column)
        return self._rows_of_text(kind)

    def _rows_of_text(self, kind: str | None) -> Rows:
        with open_text(self.path, self.encoding) as file:
            lines, blank = read_lines(file, self.encoding), 0
            for first in lines:
                if first.strip():
                    break
                blank += 1
            else:
                return
            kind = kind or self._format_of(first)
            lines = chain(repeat("", blank), [first], lines)
            if kind in ("csv", "tsv"):
                usual = "\t" if kind == "tsv" else ","
                yield from read_table(lines, self.column, self.key_column, self.delimiter, usual)
            elif kind == "text" and self.key_column:
                raise ValueError("plain text has no columns, so --key-column cannot be used")
            else:
                yield from self._row_per_line(lines, is_json=kind == "jsonl")

    def _format_of(self, first_line: str) -> str:
        if first_line.lstrip().startswith('{"'):
            return "jsonl"
        return "csv" if self.delimiter or self.column or self.key_column else "text"

    def _row_per_line(self, lines: Iterator[str], is_json: bool) -> Rows:
        for number, line in enumerate(lines, 1):
            if isinstance(line, DamagedLine):
                yield LineError(number, line.problem)
            elif text := line.strip():
                try:
                    yield self._json_row(text, number) if is_json else (number, text, None)
                except LineError as error:
                    yield error

    def _json_row(self, line: str, number: int) -> Row:
        try:
            record = _decode_json(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it nests too deeply")
            cause = "it opens an array" if line.startswith("[") else cause
            raise LineError(number, f"is not JSON ({cause}); put one object on each line") from None
        if type(record) is str and self.column is None and self.key_column is None:
            return number, record.strip(), None
        if not isinstance(record, dict):
            raise LineError(number, "is not a JSON object; put one object on each line")
        text = _field(record, self.column or "text", number, "--column")
        if self.key_column is None:
            return number, text, None
        key = _field(record, self.key_column, number, "--key-column", numbers=True)
        try:
            key.encode()
        except UnicodeEncodeError:
            raise LineError(number, f"has a lone surrogate in {self.key_column!r}") from None
        return number, text, key


class _Number(str):
    """A JSON number as it is spelt, so that the key `1.10` does not become `1.1`."""


_decode_json = json.JSONDecoder(parse_float=_Number, parse_int=_Number).decode


def _field(record: dict[str, Any], name: str, line: int, option: str, numbers: bool = False) -> str:
    if name not in record:
        raise LineError(
            line, f"has no field {name!r}, only {', '.join(record)}; choose one with {option}"
        )
    value = record[name]
    if type(value) is str or (numbers and isinstance(value, _Number)):
        return value.strip()
    shown = value if isinstance(value, _Number) else json.dumps(value)
    raise LineError(line, f"has {shown[:40]} in {name!r}, which is not text")
