"""ModernBERT: alone, or as the backbone of Irodori v4."""

from conditioning.checkpoint.tensors import Checkpoint
from conditioning.encoders.config import Config
from conditioning.encoders.specs import ROUNDING_ROWS, GraphSpec, attention_limit
from conditioning.graph.attention import Rotation
from conditioning.graph.builder import Value
from conditioning.graph.layers import Layers, Norm

_TABLE = "embeddings.tok_embeddings"
_GLOBAL, _SLIDING = "full_attention", "sliding_attention"


def read_spec(checkpoint: Checkpoint, config: Config) -> GraphSpec:
    # A checkpoint with a task head keeps the encoder under `model.`.
    prefix = "model." if f"model.{_TABLE}.weight" in checkpoint else ""
    rows = config.count("vocab_size")
    return GraphSpec(
        family="modernbert",
        checkpoint=checkpoint,
        build=lambda net: {"states": backbone(net.under(prefix), config, rows)[0]},
        dim=config.count("hidden_size"),
        rows=rows,
        spare_rows=range(ROUNDING_ROWS),
        limit=attention_limit(config.count("max_position_embeddings", 0)),
    )


def backbone(net: Layers, config: Config, rows: int) -> tuple[Value, int]:
    """The last hidden states, and their width."""
    config.refuse("norm_bias", "attention_bias", "mlp_bias")
    dim, inner = config.count("hidden_size"), config.count("intermediate_size")
    heads, reach = config.count("num_attention_heads"), config.count("local_attention", 128) // 2
    norm = Norm(dim, config.number("norm_eps", 1e-5), centred=True)
    attention, size = net.attention, config.head_size("hidden_size", "num_attention_heads")
    x = h = net.norm(net.embed(net.tensor(_TABLE, rows, dim)), "embeddings.norm", norm)
    update = None
    for index, layer in enumerate(
        net.blocks("layers", config.count("num_hidden_layers"), pretrained=True)
    ):
        if index:  # The first layer has no norm of its own.
            x, h = layer.add_norm(x, update, "attn_norm", norm)
        kind = _layer_type(config, index)
        theta, slowdown = _rotation(config, kind)
        rotation = Rotation(size, theta, slowdown=slowdown)
        q, k, v = layer.multiply_each(h, layer.tensor("attn.Wqkv", 3 * dim, dim).split(3))
        q, k = attention.rotate(q, heads, rotation), attention.rotate(k, heads, rotation)
        bias = attention.bias(None if kind == _GLOBAL else (reach, reach))
        mixed = attention.attend(q, k, v, heads, bias, rotation.head_size**-0.5)
        x, h = layer.add_norm(x, layer.linear(mixed, "attn.Wo", (dim, dim)), "mlp_norm", norm)
        gate, up = layer.tensor("mlp.Wi", 2 * inner, dim).split(2)
        activation = config.text("hidden_activation", "gelu")
        update = layer.gated_mlp(h, activation, gate, up, layer.tensor("mlp.Wo", dim, inner))
    return net.add_norm(x, update, "final_norm", norm)[1], dim


def _layer_type(config: Config, index: int) -> str:
    if "layer_types" in config:
        return config.layer_types(config.count("num_hidden_layers"))[index]
    return _SLIDING if index % config.count("global_attn_every_n_layers", 3) else _GLOBAL


def _rotation(config: Config, kind: str) -> tuple[float, float]:
    if "rope_parameters" in config:
        return config.rotation(kind)
    config.refuse("rope_scaling")
    theta = config.number("global_rope_theta")
    return theta if kind == _GLOBAL else config.number("local_rope_theta", theta), 1.0
