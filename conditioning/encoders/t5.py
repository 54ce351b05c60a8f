"""The encoder of T5 and Flan-T5."""

from functools import partial

import numpy as np

from conditioning.checkpoint.tensors import Checkpoint
from conditioning.common.limits import MAX_ATTENTION_TOKENS
from conditioning.encoders.config import Config
from conditioning.encoders.specs import ROUNDING_ROWS, GraphSpec, attention_limit
from conditioning.graph.builder import Value
from conditioning.graph.layers import Layers, Norm


def read_spec(checkpoint: Checkpoint, config: Config) -> GraphSpec:
    return GraphSpec(
        family="t5",
        checkpoint=checkpoint,
        build=partial(_build, config),
        dim=config.count("d_model"),
        rows=config.count("vocab_size"),
        spare_rows=range(ROUNDING_ROWS),
        limit=attention_limit(),
        rules="t5",
    )


def _build(config: Config, root: Layers) -> dict[str, Value]:
    dim, heads = config.count("d_model"), config.count("num_heads")
    wide = heads * config.count("d_kv")
    norm = Norm(dim, config.number("layer_norm_epsilon", 1e-6))
    net = root.under("encoder.")
    table = "shared" if "shared.weight" in root.checkpoint else "encoder.embed_tokens"
    x, update = net.embed(root.tensor(table, config.count("vocab_size"), dim)), None
    bias = net.attention.relative_bias(_bias_by_distance(net, config))
    for block in net.blocks("block", config.count("num_layers"), pretrained=True):
        x, h = block.add_norm(x, update, "layer.0.layer_norm", norm)
        inner = block.under("layer.0.SelfAttention.")
        q, k, v = inner.multiply_each(h, [inner.tensor(name, wide, dim) for name in "qkv"])
        mixed = net.attention.attend(q, k, v, heads, bias, scale=1.0)
        # What is added to the residual stream, here and in the MLP, outgrows float16.
        update = inner.without_float16().linear(mixed, "o", (dim, wide))
        x, h = block.add_norm(x, update, "layer.1.layer_norm", norm)
        update = _mlp(block.under("layer.1.DenseReluDense."), h, config)
    return {"states": net.add_norm(x, update, "final_layer_norm", norm)[1]}


def _mlp(net: Layers, h: Value, config: Config) -> Value:
    dim, inner = config.count("d_model"), config.count("d_ff")
    kind = config.text("feed_forward_proj", "relu")
    by_kind = "gelu_new" if kind == "gated-gelu" else kind.removeprefix("gated-")
    activation = config.text("dense_act_fn", by_kind)
    if kind.startswith("gated-"):
        gate, up = net.tensor("wi_0", inner, dim), net.tensor("wi_1", inner, dim)
        down = net.tensor("wo", dim, inner)
        return net.gated_mlp(h, activation, gate, up, down, large_output=True)
    h = net.activate(net.linear(h, "wi", (inner, dim)), activation)
    return net.without_float16().linear(h, "wo", (dim, inner))


def _bias_by_distance(net: Layers, config: Config) -> np.ndarray:
    """`[heads, 2 * reach + 1]`. Each direction has half the buckets: near distances one each,
    and far ones by their logarithm."""
    buckets = config.count("relative_attention_num_buckets", 32, least=4)
    reach = config.count("relative_attention_max_distance", 128, least=buckets // 4 + 1)
    name = "block.0.layer.0.SelfAttention.relative_attention_bias"
    table = net.tensor(name, buckets, config.count("num_heads")).read()
    half, near = buckets // 2, buckets // 4
    farthest = min(reach, MAX_ATTENTION_TOKENS)
    signed = np.arange(-farthest, farthest + 1)
    distance = np.abs(signed)
    share = np.log(np.maximum(distance, near) / near) / np.log(reach / near)
    # Distances such as 16 fall exactly on an edge, and belong to the bucket above it.
    far = np.minimum(near + (share * (half - near) + 1e-9).astype(int), half - 1)
    bucket = np.where(distance < near, distance, far) + half * (signed > 0)
    return np.asarray(table[bucket]).T
