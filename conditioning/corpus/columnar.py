"""The rows of a Parquet or Arrow file. A row's line is its number, from 1."""

from collections.abc import Iterator
from itertools import count, repeat
from pathlib import Path
from typing import Any, BinaryIO

from conditioning.corpus.headers import find_column
from conditioning.corpus.lines import LineError, Rows, open_bytes
from conditioning.errors import FormatError

COLUMNAR_FORMATS = ("parquet", "arrow")
_ARROW_FILE = b"ARROW1\0\0"
_SIGNATURES = {b"PAR1\x15": "parquet", _ARROW_FILE: "arrow", b"\xff\xff\xff\xff": "arrow"}
_BATCH_ROWS = 8192


def columnar_format(file: Path) -> str | None:
    """The format that a file's first bytes tell."""
    with file.open("rb") as stream:
        start = stream.read(8)
    return next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), None)


def read_columnar(path: str, kind: str, column: str, key_column: str | None) -> Rows:
    try:
        import pyarrow  # type: ignore[import-untyped]
    except ImportError:
        raise ImportError(
            f"reading {kind.title()} needs pyarrow: pip install 'tts-conditioning[parquet]'"
        ) from None
    wanted = {"--column": column} | ({"--key-column": key_column} if key_column else {})
    read = _parquet_batches if kind == "parquet" else _arrow_batches
    with open_bytes(path) as file:
        try:
            yield from _rows(read(file, wanted), column, key_column)
        except (pyarrow.ArrowException, OSError) as error:
            raise FormatError(f"{path} is damaged or is not {kind.title()}: {error}") from None


def _names(schema: Any, wanted: dict[str, str]) -> list[str]:
    return [schema.names[find_column(schema.names, name, flag)] for flag, name in wanted.items()]


def _parquet_batches(file: BinaryIO, wanted: dict[str, str]) -> Iterator[list[Any]]:
    """Only the wanted columns are read, a page at a time: the others often hold the audio."""
    from pyarrow.parquet import ParquetFile  # type: ignore[import-untyped]

    if not file.seekable():
        raise ValueError("Parquet is read from its end, so it cannot come from a pipe; name a file")
    table = ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    names = _names(table.schema_arrow, wanted)
    for batch in table.iter_batches(_BATCH_ROWS, columns=list(set(names)), use_threads=False):
        yield [batch[name] for name in names]


def _arrow_batches(file: Any, wanted: dict[str, str]) -> Iterator[list[Any]]:
    from pyarrow import ipc

    # The file format, which Feather is, has an index. Hugging Face's datasets are bare streams.
    if file.seekable() and file.peek(8).startswith(_ARROW_FILE):
        reader = ipc.open_file(file)
        batches = map(reader.get_batch, range(reader.num_record_batches))
    else:
        if file.peek(8).startswith(_ARROW_FILE):
            file.read(len(_ARROW_FILE))  # A stream follows.
        batches = reader = ipc.open_stream(file)
    names = _names(reader.schema, wanted)
    for batch in batches:
        for start in range(0, len(batch), _BATCH_ROWS):
            yield [batch[name].slice(start, _BATCH_ROWS) for name in names]


def _rows(batches: Iterator[list[Any]], column: str, key_column: str | None) -> Rows:
    numbers = count(1)
    for texts, *rest in batches:
        keys = _as_text(rest[0], str(key_column), numbers=True) if rest else repeat(None)
        for text, key, number in zip(_as_text(texts, column), keys, numbers, strict=False):
            if text is None or (rest and key is None):
                name = column if text is None else key_column
                yield LineError(number, f"has null in {name!r}, which is not text")
            else:
                yield number, text.strip(), key and key.strip()


def _as_text(values: Any, name: str, numbers: bool = False) -> list[str | None]:
    import pyarrow

    types = pyarrow.types
    if types.is_dictionary(values.type):
        values = values.dictionary_decode()
    is_text = any(word in str(values.type) for word in ("string", "binary", "null"))
    if types.is_nested(values.type) or not (is_text or numbers):
        raise ValueError(f"the column {name!r} holds {values.type}, which is not text")
    texts: list[str | None] = values.cast(pyarrow.large_string()).to_pylist()
    return texts
