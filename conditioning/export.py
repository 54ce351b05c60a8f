"""A standalone ONNX file, from padded `ids` and `mask` to `states`."""

import json
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from conditioning.checkpoint.tensors import Tensor
from conditioning.encoders.frames import padded_graph
from conditioning.encoders.graph import Graph, Weight
from conditioning.files import written_whole
from conditioning.parts import Parts
from conditioning.runtime.devices import Device
from conditioning.runtime.own_onnx import OnnxRunner, fetch_onnx

FORMAT_VERSION = 1
# A protobuf holds 2 GiB, and the graph itself needs a little of that.
MAX_INLINE_BYTES = 2_000_000_000
_PAGE = 4096


def data_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.data")


def export(parts: Parts, path: Path) -> list[Path]:
    """Write the float32 graph, and return its files."""
    graph = padded_graph(parts.encoder, parts.pad_row) if parts.encoder else _wrap_own(parts)
    facts = {"format_version": FORMAT_VERSION, "model": json.dumps(parts.identity())}
    for key, value in facts.items():
        graph.model.metadata_props.add(key=f"conditioning.{key}", value=str(value))
    with ExitStack() as stack:
        # The stack unwinds in reverse, so the graph appears only once its data is in place.
        scratch = stack.enter_context(written_whole(path))
        if sum(_values(weight).nbytes for weight in graph.weights.values()) <= MAX_INLINE_BYTES:
            scratch.write_bytes(graph.serialize(lambda _, weight: _values(weight).tobytes()))
            return [path]
        data = stack.enter_context(stack.enter_context(written_whole(data_file(path))).open("wb"))

        def store(_: str, weight: Weight) -> Mapping[str, Any]:
            data.write(bytes(-data.tell() % _PAGE))  # Aligned, so that it can be mapped.
            offset, length = data.tell(), data.write(_values(weight).data)
            return {"location": data_file(path).name, "offset": offset, "length": length}

        scratch.write_bytes(graph.serialize(store))
        path.unlink(missing_ok=True)  # An older graph must not meet the new data.
        return [path, data_file(path)]


def _values(weight: Weight) -> np.ndarray:
    return weight.mapped() if isinstance(weight, Tensor) else weight


def _wrap_own(parts: Parts) -> Graph:
    """A user's graph, behind the same inputs and output as the built-in ones."""
    import onnx

    file = fetch_onnx(parts.weights.place, str(parts.weights.name))
    runner = OnnxRunner(file, Device(), parts.tokenizer.vocab_size)
    if not runner.has_mask:
        raise ValueError(f"{file} takes no mask, so it cannot encode padded rows in an export")
    prefix = "encoder/"
    model = onnx.compose.add_prefix(onnx.load(file, load_external_data=False), prefix)
    graph = Graph(model)
    for entry in model.graph.initializer:
        if onnx.external_data_helper.uses_external_data(entry):
            info = onnx.external_data_helper.ExternalDataInfo(entry)
            if Path(info.location).name != info.location:
                raise ValueError(f"{file} keeps data outside its folder, in {info.location}")
            shape = (info.length,) if info.length else None
            stored = np.memmap(file.parent / info.location, np.uint8, "r", info.offset or 0, shape)
            graph.weights[entry.name] = stored
            entry.ClearField("external_data")
            entry.ClearField("data_location")
    inner = list(model.graph.node)
    for field in ("node", "input", "output"):
        model.graph.ClearField(field)
    shape_names = [runner.fixed_batch or "batch", runner.fixed_time or "time"]
    ids, mask = graph.input("ids", "int64", shape_names), graph.input("mask", "bool", shape_names)
    counts = graph.cast(mask, "int64")
    for each in runner.inputs:
        value = counts
        if each.role == "ids":
            value = graph.op("Mul", ids, counts)
        elif each.role == "types":
            value = graph.op("Sub", counts, counts)
        elif each.role == "positions":
            value = graph.op(
                "Mul", graph.op("CumSum", counts, graph.constant(1), exclusive=1), counts
            )
        kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(each.dtype))
        graph.alias(prefix + each.name, graph.op("Cast", value, to=kind))
    model.graph.node.extend(inner)
    # A reshape adds the axis in every opset; Unsqueeze changed its form in 13.
    states, zero = graph.cast(prefix + runner.output, "float32"), graph.constant(0, np.float32)
    states = graph.op("Where", graph.reshape(mask, 0, 0, 1), states, zero)
    graph.output("states", states, [*shape_names, runner.dim])
    return graph
