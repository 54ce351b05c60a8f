"""A user's own ONNX encoder: the inputs that its graph asks for."""

from functools import partial
from pathlib import Path

from conditioning.checkpoint.folders import Folder
from conditioning.encoders import voices
from conditioning.encoders.specs import Input, OnnxSpec, Spec, attention_limit
from conditioning.errors import UnsupportedError
from conditioning.graph.builder import Graph
from conditioning.graph.onnx_file import files_of, read_graph
from conditioning.graph.schema import proto

_ROLES = {
    "ids": ("input_ids", "ids", "tokens", "token_ids", "text_ids", "text_input_ids", "input"),
    "mask": ("attention_mask", "mask", "input_mask", "text_mask"),
    "types": ("token_type_ids", "segment_ids", "type_ids"),
    "positions": ("position_ids",),
}
_DTYPES = {"float": "float32", "double": "float64"} | {
    name: name for name in ("float16", "bool", "uint8", "int8", "int16", "int32", "int64")
}
# The rules and limit of others' exports of a text side, by the names of their inputs and output.
_KNOWN_EXPORTS = {
    frozenset({"token_ids", "embeddings"}): ("pocket-tts/", None),
    frozenset({"input_ids", "mask", "text_state"}): ("irodori", 256),
}
_Shape = list[int | None]


def read_spec(folder: Folder, name: str) -> Spec:
    file, graph = folder.path(name), read_graph(folder, name)
    if voice := voices.read_spec(folder, name, graph):
        return voice
    inputs, (batch, time) = _read_inputs(graph, file)
    positions = folder.json("config.json").get("max_position_embeddings")
    # RoBERTa has two positions more than it takes tokens, which its tokenizer's config tells.
    stated = positions and folder.json("tokenizer_config.json").get("model_max_length")
    names = frozenset([each.name for each in inputs] + [o.name for o in graph.model.graph.output])
    rules, limit = _KNOWN_EXPORTS.get(names, (None, None))
    spec = OnnxSpec(
        family="onnx",
        label=str(file),
        files=files_of(graph, file),
        limit=attention_limit(time, positions, stated, limit),
        rules=rules,
        file=file,
        read=partial(read_graph, folder, name),
        inputs=inputs,
        fixed_batch=batch,
        fixed_time=time,
    )
    if time and not spec.has_mask:
        raise UnsupportedError(
            f"{file} has a fixed length and no mask, so padding would count as text"
        )
    return spec


def _read_inputs(graph: Graph, file: Path) -> tuple[list[Input], _Shape]:
    """The inputs, and the sizes of the ids that are fixed."""
    weights = {entry.name for entry in graph.model.graph.initializer}
    declared = [each for each in graph.model.graph.input if each.name not in weights]
    inputs: list[Input] = []
    shapes: dict[str, _Shape] = {}
    for each in declared:
        roles = [role for role, names in _ROLES.items() if each.name.lower() in names]
        kind = proto.TensorProto.DataType.Name(each.type.tensor_type.elem_type).lower()
        shape = [max(size.dim_value, 0) or None for size in each.type.tensor_type.shape.dim]
        if len(declared) == 1 and kind in ("int32", "int64"):
            roles = ["ids"]
        if not roles or kind not in _DTYPES or len(shape) not in (0, 2):
            raise UnsupportedError(
                f"{file} asks for the input {each.name!r} ({kind}, {shape}), which "
                "cannot be supplied: only input_ids, attention_mask, token_type_ids and "
                "position_ids can, each [batch, time]"
            )
        inputs.append(Input(each.name, roles[0], _DTYPES[kind]))
        shapes.setdefault(roles[0], shape or [None, None])
    if "ids" not in shapes:
        raise UnsupportedError(f"{file} has no input for token ids, such as input_ids")
    return inputs, shapes["ids"]
