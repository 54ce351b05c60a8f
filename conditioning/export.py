"""A standalone ONNX file, from padded `ids` and `mask` to `states`, or from those to audio."""

import json
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from conditioning.checkpoint.tensors import Tensor
from conditioning.common.files import written_whole
from conditioning.encoders.signatures import padded_graph
from conditioning.encoders.specs import GraphSpec, IdsSpec, OnnxSpec, Spec, VoiceSpec
from conditioning.graph.builder import Graph, Weight
from conditioning.graph.precisions import FLOAT32
from conditioning.loading.model import Model
from conditioning.loading.runners import prepare_runner
from conditioning.runtime.devices import Device
from conditioning.runtime.onnx_runner import OnnxRunner

FORMAT_VERSION = 1
# A protobuf holds 2 GiB, and the graph itself needs a little of that.
MAX_INLINE_BYTES = 2_000_000_000
_PAGE = 4096


def data_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.data")


def export(model: Model, path: Path, *, remainder: bool = False) -> list[Path]:
    """Write the float32 graph, and return its files."""
    graph = _remainder(model.spec) if remainder else _graph(model)
    facts = {"format_version": FORMAT_VERSION, "model": json.dumps(model.identity())}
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


def _remainder(spec: Spec) -> Graph:
    if isinstance(spec, IdsSpec):
        raise spec.refusal()
    if not isinstance(spec, VoiceSpec):
        raise ValueError(
            f"{spec.label} has no remainder: only a model that is one ONNX graph does, "
            "such as Piper or Kokoro"
        )
    return spec.remainder()


def _graph(model: Model) -> Graph:
    spec, vocab_size = model.spec, model.tokenizer.vocab_size
    if isinstance(spec, GraphSpec):
        return padded_graph(spec, spec.pad_row(vocab_size))
    if isinstance(spec, IdsSpec):
        raise spec.refusal()
    assert isinstance(spec, OnnxSpec)
    return _wrap_own(spec, vocab_size)


def _values(weight: Weight) -> np.ndarray:
    return weight.mapped() if isinstance(weight, Tensor) else weight


def _wrap_own(spec: OnnxSpec, vocab_size: int) -> Graph:
    """A user's graph, behind the same inputs and output as the built-in ones."""
    import onnx

    if not spec.has_mask:
        raise ValueError(f"{spec.file} takes no mask, so it cannot encode padded rows in an export")
    runner = prepare_runner(spec, Device(), FLOAT32)()
    assert isinstance(runner, OnnxRunner)
    runner.fit(vocab_size)
    prefix, own = "encoder/", spec.read()
    model = onnx.compose.add_prefix(own.model, prefix)
    graph = Graph(model)
    graph.weights = {prefix + name: weight for name, weight in own.weights.items()}
    inner = list(model.graph.node)
    for field in ("node", "input", "output"):
        model.graph.ClearField(field)
    shape_names = [spec.fixed_batch or "batch", spec.fixed_time or "time"]
    ids, mask = graph.input("ids", "int64", shape_names), graph.input("mask", "bool", shape_names)
    counts = graph.cast(mask, "int64")
    for each in spec.inputs:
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
