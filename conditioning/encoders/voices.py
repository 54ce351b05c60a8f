"""Piper and Kokoro: whole models in one ONNX graph, which is cut after its text encoders."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from conditioning.checkpoint.folders import Folder
from conditioning.encoders.specs import IdsSpec, Input, Spec, VoiceSpec, attention_limit
from conditioning.graph.builder import Graph, Value
from conditioning.graph.cutting import copy_part, empty_like, values_of
from conditioning.graph.onnx_file import files_of, read_graph


@dataclass(frozen=True)
class _Part:
    """A tensor of the graph that is a stretch of the states."""

    name: Value
    channels_first: bool = True


@dataclass(frozen=True)
class _Family:
    name: str
    inputs: frozenset[str]  # those that tell it
    parts: tuple[_Part, ...]
    lengths: str | None = None  # the input that lets it take padded rows
    masks: Mapping[Value, tuple[int, ...]] = field(default_factory=dict)  # with the axes they add
    tokenizer_repo: str | None = None
    facts: Mapping[str, Any] = field(default_factory=dict)


_PIPER = _Family(
    "piper",
    frozenset({"input", "input_lengths", "scales"}),
    (
        _Part("/enc_p/encoder/Mul_2_output_0"),
        _Part("/enc_p/Split_output_0"),
        _Part("/enc_p/Split_output_1"),
    ),
    lengths="input_lengths",
    masks={"/enc_p/Cast_1_output_0": (1,), "/enc_p/encoder/Unsqueeze_output_0": (1, 2)},
)
_KOKORO = _Family(
    "kokoro",
    frozenset({"style", "speed"}),
    (
        _Part("/encoder/bert_encoder/Add_output_0", channels_first=False),
        _Part("/encoder/text_encoder/Transpose_2_output_0"),
    ),
    tokenizer_repo="onnx-community/Kokoro-82M-v1.0-ONNX",
    facts={"sample_rate": 24_000},
)
_IDS_INPUTS = ("input", "input_ids", "tokens")


def read_spec(folder: Folder, name: str, graph: Graph) -> Spec | None:
    """None if the graph is of neither family."""
    inputs = {each.name for each in graph.model.graph.input}
    family = next((each for each in (_PIPER, _KOKORO) if each.inputs <= inputs), None)
    ids = next((each for each in _IDS_INPUTS if each in inputs), None)
    if family is None or ids is None:
        return None
    file, config = folder.path(name), f"{name}.json" if family is _PIPER else None
    common: dict[str, Any] = {
        "family": family.name,
        "label": str(file),
        "files": files_of(graph, file),
        "limit": attention_limit(),
        "rules": family.name,
        "tokenizer_file": config,
        "tokenizer_repo": family.tokenizer_repo,
    }
    wanted = {*(part.name for part in family.parts), *family.masks}
    if missing := sorted(wanted - values_of(graph)):
        reason = (
            f"{PurePosixPath(name).name} has no tensor {missing[0]}, where the text encoder of "
            f"{family.name} ends, so it was exported or optimised in another way"
        )
        return IdsSpec(reason=reason, **common)
    read = partial(read_graph, folder, name)
    return VoiceSpec(
        file=file,
        read=partial(_text_side, family, read, ids),
        remainder=partial(_remainder, family, read, folder.json(config) if config else {}),
        inputs=[
            Input(ids, "ids", "int64"),
            *[Input("mask", "mask", "bool")] * bool(family.lengths),
        ],
        fixed_batch=None if family.lengths else 1,
        fixed_time=None,
        **common,
    )


def _text_side(family: _Family, read: Callable[[], Graph], ids: str) -> Graph:
    """From the ids, and the mask if it takes one, to the parts side by side."""
    whole = read()
    graph = empty_like(whole)
    given = {graph.input(ids, "int64", ["batch", "time"])}
    if family.lengths:
        counts = graph.cast(graph.input("mask", "bool", ["batch", "time"]), "int64")
        graph.alias(
            family.lengths, graph.op("ReduceSum", counts, graph.constant([1], np.int64), keepdims=0)
        )
        given.add(family.lengths)
    copy_part(whole, graph, [part.name for part in family.parts], given)
    parts = (_turned(graph, part, part.name) for part in family.parts)
    graph.output("states", graph.op("Concat", *parts, axis=2), ["batch", "time", "dim"])
    return graph


def _remainder(family: _Family, read: Callable[[], Graph], config: Mapping[str, Any]) -> Graph:
    """From `states`, `mask` and the voice's own inputs to audio."""
    whole = read()
    graph = empty_like(whole)
    states = graph.input("states", "float32", [1, "time", "dim"])
    mask = graph.cast(graph.input("mask", "bool", [1, "time"]), "float32")
    # Both families' parts are equally wide, whatever the size of the voice.
    count = len(family.parts)
    stacked = graph.reshape(states, 0, 0, count, -1)
    for index, part in enumerate(family.parts):
        stretch = graph.op("Gather", stacked, graph.constant(index, np.int64), axis=2)
        graph.alias(part.name, _turned(graph, part, stretch))
    for name, axes in family.masks.items():
        graph.alias(name, graph.unsqueeze(mask, *axes))
    outputs = whole.model.graph.output
    copy_part(whole, graph, [each.name for each in outputs], values_of(graph))
    graph.model.graph.output.extend(outputs)
    facts = {**family.facts, **config.get("audio", {}), **config.get("inference", {})}
    graph.model.metadata_props.add(key="conditioning.voice", value=json.dumps(facts))
    return graph


def _turned(graph: Graph, part: _Part, value: Value) -> Value:
    return graph.op("Transpose", value, perm=[0, 2, 1]) if part.channels_first else value
