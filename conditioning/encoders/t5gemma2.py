"""The text encoder of T5Gemma 2, the backbone of Irodori v4 Large."""

import numpy as np

from conditioning.encoders.config import Config
from conditioning.errors import option
from conditioning.graph.attention import Rotation
from conditioning.graph.builder import Value
from conditioning.graph.layers import Layers, Norm


def backbone(net: Layers, whole: Config, rows: int) -> tuple[Value, int]:
    """The last hidden states, and their width."""
    if net.precision.can_overflow:
        raise ValueError(
            f"T5Gemma 2 overflows float16; load it with {option('precision', 'float32')}"
        )
    encoder = whole.section("encoder")
    config = encoder.section("text_config")
    config.refuse("attention_bias", "attn_logit_softcapping")
    dim, inner = config.count("hidden_size"), config.count("intermediate_size")
    norm = Norm(dim, config.number("rms_norm_eps"), offset=1.0)
    x, update = _embed(net, rows, dim, encoder.count("eoi_token_index", least=0)), None
    layers = net.blocks("layers", config.count("num_hidden_layers"))
    for layer, kind in zip(layers, config.layer_types(len(layers)), strict=False):
        x, h = layer.add_norm(x, update, "pre_self_attn_layernorm", norm)
        mixed = _attention(layer.under("self_attn."), h, config, kind)
        update = layer.norm(mixed, "post_self_attn_layernorm", norm)
        x, h = layer.add_norm(x, update, "pre_feedforward_layernorm", norm)
        gate, up = (layer.tensor(f"mlp.{name}_proj", inner, dim) for name in ("gate", "up"))
        down = layer.tensor("mlp.down_proj", dim, inner)
        h = layer.gated_mlp(h, config.text("hidden_activation"), gate, up, down)
        update = layer.norm(h, "post_feedforward_layernorm", norm)
    return net.add_norm(x, update, "norm", norm)[1], dim


def _embed(net: Layers, rows: int, dim: int, end_of_image: int) -> Value:
    graph = net.graph
    looked_up = net.embed(net.tensor("embed_tokens", rows, dim))
    scaled = graph.op("Mul", looked_up, graph.constant(dim**0.5, np.float32))
    has_own_row = graph.unsqueeze(graph.op("Equal", net.ids, graph.constant(end_of_image)), -1)
    return graph.op("Where", has_own_row, net.vector("embed_tokens.eoi_embedding", dim), scaled)


def _attention(net: Layers, h: Value, config: Config, kind: str) -> Value:
    dim, size = config.count("hidden_size"), config.count("head_dim")
    heads, shared = config.count("num_attention_heads"), config.count("num_key_value_heads")
    if heads % shared:
        raise config.wrong("num_key_value_heads", f"a divisor of {heads}, the number of heads")
    theta, slowdown = config.rotation(kind)
    attention, rotation = net.attention, Rotation(size, theta, slowdown=slowdown)

    def positioned(name: str, count: int) -> Value:
        projected = net.linear(h, f"{name}_proj", (count * size, dim))
        scale = 1 + net.tensor(f"{name}_norm", size).read()
        return attention.rotate(
            net.head_norm(projected, scale, config.number("rms_norm_eps")), count, rotation
        )

    k, v = positioned("k", shared), net.linear(h, "v_proj", (shared * size, dim))
    k, v = (attention.repeat_heads(each, shared, heads // shared) for each in (k, v))
    span = config.count("sliding_window")
    bias = attention.bias(None if kind == "full_attention" else ((span - 1) // 2, span // 2))
    scale = config.number("query_pre_attn_scalar") ** -0.5
    mixed = attention.attend(positioned("q", heads), k, v, heads, bias, scale)
    return net.linear(mixed, "o_proj", (dim, heads * size))
