"""An ONNX graph under construction. A value is its name, and weights stay where they are."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from conditioning.checkpoint.tensors import Tensor
from conditioning.graph.schema import proto

Value = str
Weight = Tensor | np.ndarray
Attribute = int | float | Sequence[int]

_OPSET, _IR_VERSION = 18, 9
_FUSED_DOMAIN = "com.microsoft"
_FUSED = {
    "FastGelu",
    "FusedMatMul",
    "Gelu",
    "MatMulIntegerToFloat",
    "MultiHeadAttention",
    "QuickGelu",
    "RotaryEmbedding",
    "SkipLayerNormalization",
    "SkipSimplifiedLayerNormalization",
}
_Types = proto.TensorProto
ELEMENT_TYPES: dict[str, int] = {
    "float32": _Types.FLOAT,
    "float16": _Types.FLOAT16,
    "int64": _Types.INT64,
    "int8": _Types.INT8,
    "uint8": _Types.UINT8,
    "bool": _Types.BOOL,
    "F32": _Types.FLOAT,
    "F16": _Types.FLOAT16,
    "BF16": _Types.BFLOAT16,
}
# Shape inference reads small constants, so they have to be in the graph itself.
INLINE_BYTES = 1024


class Graph:
    def __init__(self, model: "proto.ModelProto | None" = None) -> None:
        """Start a graph, or go on with one."""
        if model is None:
            model = proto.ModelProto(ir_version=_IR_VERSION, producer_name="tts-conditioning")
            model.graph.name = "conditioning"
            model.opset_import.add(domain="", version=_OPSET)
            model.opset_import.add(domain=_FUSED_DOMAIN, version=1)
        self.model = model
        self.weights: dict[Value, Weight] = {}
        self._numbers = count()
        self._made: dict[Hashable, Any] = {}

    def once[Made](self, key: Hashable, make: Callable[[], Made]) -> Made:
        """Add nodes that several layers share, the first time that they are asked for."""
        if key not in self._made:
            self._made[key] = make()
        made: Made = self._made[key]
        return made

    def input(self, name: str, dtype: str, shape: Sequence[int | str]) -> Value:
        _describe(self.model.graph.input.add(name=name), dtype, shape)
        return name

    def output(self, name: str, value: Value, shape: Sequence[int | str]) -> None:
        self.alias(name, value)
        _describe(self.model.graph.output.add(name=name), "float32", shape)

    def alias(self, name: str, value: Value) -> None:
        self.model.graph.node.add(op_type="Identity", input=[value], output=[name])

    def constant(self, values: ArrayLike, dtype: DTypeLike | None = None) -> Value:
        return self.weight(np.asarray(values, dtype=dtype, order="C"))

    def weight(self, weight: Weight) -> Value:
        name = f"weight{next(self._numbers)}"
        kind = ELEMENT_TYPES[str(weight.dtype)]
        entry = self.model.graph.initializer.add(name=name, data_type=kind, dims=weight.shape)
        if isinstance(weight, np.ndarray) and weight.nbytes <= INLINE_BYTES:
            entry.raw_data = weight.tobytes()
        else:
            self.weights[name] = weight
        return name

    def op(self, kind: str, *inputs: Value, **attributes: Attribute) -> Value:
        return self.ops(kind, [True], *inputs, **attributes)[0]

    def ops(
        self, kind: str, wanted: Sequence[bool], *inputs: Value, **attributes: Attribute
    ) -> list[Value]:
        """Add a node, and return those of its outputs that are `wanted`."""
        outputs = [f"{kind}{next(self._numbers)}" if each else "" for each in wanted]
        domain = _FUSED_DOMAIN if kind in _FUSED else ""
        node = self.model.graph.node.add(op_type=kind, domain=domain, input=inputs, output=outputs)
        types = proto.AttributeProto
        for name, value in attributes.items():
            if isinstance(value, int):
                node.attribute.add(name=name, type=types.INT, i=value)
            elif isinstance(value, float):
                node.attribute.add(name=name, type=types.FLOAT, f=value)
            else:
                node.attribute.add(name=name, type=types.INTS, ints=value)
        return list(filter(None, outputs))

    def cast(self, value: Value, dtype: str) -> Value:
        return self.op("Cast", value, to=ELEMENT_TYPES[dtype])

    def reshape(self, value: Value, *shape: int) -> Value:
        """In `shape`, 0 keeps that axis and -1 takes the rest."""
        return self.op("Reshape", value, self.constant(shape, np.int64))

    def unsqueeze(self, value: Value, *axes: int) -> Value:
        return self.op("Unsqueeze", value, self.constant(axes, np.int64))

    def serialize(self, store: Callable[[Value, Weight], bytes | Mapping[str, Any]]) -> bytes:
        """The model. `store` gives each weight's bytes, or its location, offset and length."""
        for entry in self.model.graph.initializer:
            if entry.name not in self.weights:
                continue
            stored = store(entry.name, self.weights[entry.name])
            if isinstance(stored, bytes):
                entry.raw_data = stored
                continue
            entry.data_location = _Types.EXTERNAL
            for key, value in stored.items():
                entry.external_data.add(key=key, value=str(value))
        return self.model.SerializeToString()


def _describe(info: "proto.ValueInfoProto", dtype: str, shape: Sequence[int | str]) -> None:
    tensor = info.type.tensor_type
    tensor.elem_type = ELEMENT_TYPES[dtype]
    tensor.shape.SetInParent()
    for size in shape:
        if isinstance(size, str):
            tensor.shape.dim.add(dim_param=size)
        else:
            tensor.shape.dim.add(dim_value=size)
