"""The two sets of inputs and outputs that an encoder's layers are put between."""

import numpy as np

from conditioning.common.limits import MAX_ATTENTION_TOKENS
from conditioning.encoders.specs import GraphSpec
from conditioning.graph.attention import Attention
from conditioning.graph.builder import Graph, Value
from conditioning.graph.layers import Layers
from conditioning.graph.precisions import FLOAT32, Precision


def _add_layers(
    spec: GraphSpec,
    graph: Graph,
    precision: Precision,
    ids: Value,
    positions: Value,
    segments: Value,
    *,
    fused: bool = False,
) -> dict[str, Value]:
    limits = [each.limit or MAX_ATTENTION_TOKENS for each in (spec, spec.caption) if each]
    attention = Attention(graph, positions, segments, min(max(limits), MAX_ATTENTION_TOKENS))
    return spec.build(Layers(graph, ids, attention, precision, spec.checkpoint, fused=fused))


def packed_graph(spec: GraphSpec, precision: Precision, fused: bool = False) -> Graph:
    """For a `Packed` piece. An output holds the tokens that `select` names, and zeros for -1."""
    graph = Graph()
    inputs = (
        graph.input(name, "int64", ["rows", "width"]) for name in ("ids", "positions", "segments")
    )
    results = _add_layers(spec, graph, precision, *inputs, fused=fused)
    select = graph.input("select", "int64", ["selected"])
    is_real = graph.cast(graph.op("GreaterOrEqual", select, graph.constant(0)), "float32")
    for name, states in results.items():
        picked = graph.op("Gather", graph.op("Flatten", states, axis=2), select)
        picked = graph.op("Mul", picked, graph.unsqueeze(is_real, 1))
        graph.output(name, picked, ["selected", f"{name}_dim"])
        if precision.can_overflow:  # One number tells whether any overflowed, without a copy.
            graph.output(f"{name}_sum", graph.op("ReduceSum", picked, keepdims=0), [])
    return graph


def padded_graph(spec: GraphSpec, pad_row: int | None) -> Graph:
    """From `ids` and `mask` to `states`, as `condition` gives them."""
    graph = Graph()
    ids = graph.input("ids", "int64", ["batch", "time"])
    mask = graph.input("mask", "bool", ["batch", "time"])
    # Padding is a text of its own at position 0, so no row is without a key to attend to.
    segments = graph.cast(mask, "int64")
    before = graph.op("CumSum", segments, graph.constant(1), exclusive=1)
    positions = graph.op("Mul", before, segments)
    safe_ids = graph.op("Where", mask, ids, graph.constant(pad_row or 0))
    states = _add_layers(spec, graph, FLOAT32, safe_ids, positions, segments)[spec.output]
    if pad_row is None:
        states = graph.op("Where", graph.unsqueeze(mask, -1), states, graph.constant(0, np.float32))
    graph.output("states", states, ["batch", "time", spec.dim])
    return graph
