"""Reading an ONNX file's graph, and leaving its weights where they lie.

Protobuf would copy every weight, so the three messages around them are walked here.
"""

import mmap
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from google.protobuf.message import DecodeError

from conditioning.checkpoint.folders import Folder
from conditioning.checkpoint.tensors import Tensor
from conditioning.common.files import check_file
from conditioning.errors import FormatError
from conditioning.graph.builder import INLINE_BYTES, Graph
from conditioning.graph.schema import proto

_VARINT, _SIZED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


class _Span(NamedTuple):
    start: int
    end: int


def read_graph(folder: Folder, name: str) -> Graph:
    """Each large weight is a `Tensor` of bytes, in this file or in a data file that it names."""
    file = check_file(folder.path(name))
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        try:
            graph = _read(data, file)
        except (DecodeError, IndexError, KeyError):
            raise FormatError(f"{file} is truncated or is not an ONNX model") from None
    for entry in graph.model.graph.initializer:
        if entry.data_location == proto.TensorProto.EXTERNAL:
            graph.weights[entry.name] = _external(entry, folder, name)
            entry.ClearField("external_data")
            entry.ClearField("data_location")
    return graph


def files_of(graph: Graph, file: Path) -> list[Path]:
    """The graph's own file, and those of its data."""
    return sorted({file, *(w.file for w in graph.weights.values() if isinstance(w, Tensor))})


def _read(data: mmap.mmap, file: Path) -> Graph:
    rest, graphs = _without(data, _Span(0, len(data)), proto.ModelProto.GRAPH_FIELD_NUMBER)
    graph = Graph(proto.ModelProto.FromString(rest))
    rest, initializers = _without(data, graphs[0], proto.GraphProto.INITIALIZER_FIELD_NUMBER)
    graph.model.graph.MergeFromString(rest)
    for initializer in initializers:
        rest, values = _without(data, initializer, proto.TensorProto.RAW_DATA_FIELD_NUMBER)
        entry = graph.model.graph.initializer.add()
        entry.MergeFromString(rest)
        for start, end in values:
            if end - start > INLINE_BYTES:
                graph.weights[entry.name] = _bytes_at(file, start, end - start)
            else:
                entry.raw_data = data[start:end]
    return graph


def _bytes_at(file: Path, offset: int, size: int) -> Tensor:
    return Tensor(file, "U8", (size,), offset, size)


def _external(entry: "proto.TensorProto", folder: Folder, name: str) -> Tensor:
    facts = {each.key: each.value for each in entry.external_data}
    location = PurePosixPath(facts.get("location", "").replace("\\", "/"))
    if location.is_absolute() or ".." in location.parts or ":" in str(location):
        raise FormatError(f"{folder}/{name} keeps data outside its folder, in {location}")
    file = check_file(folder.path(str(PurePosixPath(name).parent / location)))
    offset = int(facts.get("offset", 0))
    room = file.stat().st_size - offset
    if (size := int(facts.get("length", 0)) or room) > room:
        raise FormatError(f"{file} is truncated; download it again")
    return _bytes_at(file, offset, size)


def _without(data: mmap.mmap, message: _Span, number: int) -> tuple[bytes, list[_Span]]:
    """A message without one of its fields, and where that field's values are."""
    kept, values = [], []
    for field, start, value in _fields(data, message):
        if field == number:
            values.append(value)
        else:
            kept.append(data[start : value.end])
    return b"".join(kept), values


def _fields(data: mmap.mmap, message: _Span) -> Iterator[tuple[int, int, _Span]]:
    """Each field's number, its start, and its value."""
    start = message.start
    while start < message.end:
        tag, at = _varint(data, start)
        if tag & 7 == _SIZED:
            size, at = _varint(data, at)
        else:
            size = _varint(data, at)[1] - at if tag & 7 == _VARINT else _FIXED_SIZES[tag & 7]
        if at + size > message.end:
            raise DecodeError
        yield tag >> 3, start, _Span(at, at + size)
        start = at + size


def _varint(data: mmap.mmap, at: int) -> tuple[int, int]:
    """The number at a position, and where it ends."""
    value = 0
    for count in range(10):
        value |= (data[at + count] & 0x7F) << 7 * count
        if data[at + count] < 0x80:
            return value, at + count + 1
    raise DecodeError
