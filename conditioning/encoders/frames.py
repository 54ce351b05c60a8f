"""The two sets of inputs and outputs that an encoder's layers are put between."""

import numpy as np

from conditioning.encoders.attention import Attention
from conditioning.encoders.encoder import Encoder
from conditioning.encoders.graph import Graph, Value
from conditioning.encoders.layers import Layers
from conditioning.encoders.products import Products
from conditioning.limits import MAX_ATTENTION_TOKENS


def _add_layers(
    encoder: Encoder, products: Products, ids: Value, positions: Value, segments: Value
) -> dict[str, Value]:
    limits = [each.limit or MAX_ATTENTION_TOKENS for each in (encoder, encoder.caption) if each]
    graph = products.graph
    attention = Attention(graph, positions, segments, min(max(limits), MAX_ATTENTION_TOKENS))
    return encoder.build(Layers(graph, ids, attention, products, encoder.checkpoint))


def packed_graph(encoder: Encoder, precision: str, weight_levels: int) -> Graph:
    """For a `Packed` piece. An output holds the tokens that `select` names, and zeros for -1."""
    graph = Graph()
    inputs = (
        graph.input(name, "int64", ["rows", "width"]) for name in ("ids", "positions", "segments")
    )
    results = _add_layers(encoder, Products(graph, precision, weight_levels), *inputs)
    select = graph.input("select", "int64", ["selected"])
    is_real = graph.cast(graph.op("GreaterOrEqual", select, graph.constant(0)), "float32")
    for name, states in results.items():
        picked = graph.op("Gather", graph.op("Flatten", states, axis=2), select)
        picked = graph.op("Mul", picked, graph.unsqueeze(is_real, 1))
        graph.output(name, picked, ["selected", f"{name}_dim"])
        if precision == "float16":  # One number tells whether any overflowed, without a copy.
            graph.output(f"{name}_sum", graph.op("ReduceSum", picked, keepdims=0), [])
    return graph


def padded_graph(encoder: Encoder, pad_row: int | None) -> Graph:
    """From `ids` and `mask` to `states`, as `condition` gives them."""
    graph = Graph()
    ids = graph.input("ids", "int64", ["batch", "time"])
    mask = graph.input("mask", "bool", ["batch", "time"])
    # Padding is a text of its own at position 0, so no row is without a key to attend to.
    segments = graph.cast(mask, "int64")
    before = graph.op("CumSum", segments, graph.constant(1), exclusive=1)
    positions = graph.op("Mul", before, segments)
    safe_ids = graph.op("Where", mask, ids, graph.constant(pad_row or 0))
    states = _add_layers(encoder, Products(graph), safe_ids, positions, segments)[encoder.output]
    if pad_row is None:
        states = graph.op("Where", graph.unsqueeze(mask, -1), states, graph.constant(0, np.float32))
    graph.output("states", states, ["batch", "time", encoder.dim])
    return graph
