"""Irodori-TTS: its metadata, and the transformer of v1 to v3, for text and for captions."""

from dataclasses import replace
from functools import partial
from typing import Any

from conditioning.checkpoint.tensors import Checkpoint
from conditioning.common.files import parse_json
from conditioning.encoders import irodori_v4
from conditioning.encoders.config import Config
from conditioning.encoders.specs import Build, GraphSpec, attention_limit
from conditioning.errors import FormatError
from conditioning.graph.attention import Rotation
from conditioning.graph.builder import Value
from conditioning.graph.layers import Layers, Norm

_DEFAULTS = {
    "text_add_bos": True,
    "text_encoder_type": "scratch",
    "text_mlp_ratio": 2.6,
    "mlp_ratio": 2.875,
    "norm_eps": 1e-5,
    "max_text_len": 256,
}
_SHARED_WITH_TEXT = (
    "vocab_size",
    "tokenizer_repo",
    "add_bos",
    "dim",
    "layers",
    "heads",
    "mlp_ratio",
)
_V1_LATENT_DIM = 128  # No field names the generation.
_V4_TOKENIZER = "sbintuitions/modernbert-ja-310m"


def _read_config(checkpoint: Checkpoint) -> Config:
    stored = parse_json(checkpoint.metadata["config_json"], f"the config of {checkpoint.label}")
    values: dict[str, Any] = _DEFAULTS | Config(stored, checkpoint.label)
    if stored.get("text_mlp_ratio", 0) is None:
        values["text_mlp_ratio"] = values["mlp_ratio"]
    inherited = {f"caption_{key}": values.get(f"text_{key}") for key in _SHARED_WITH_TEXT}
    return Config(
        inherited | {"max_caption_len": values["max_text_len"]} | values, checkpoint.label
    )


def read_spec(checkpoint: Checkpoint) -> GraphSpec:
    config = _read_config(checkpoint)
    if "text_special_tokens" in config:  # It has other rules, more tokens and a second backbone.
        raise FormatError(f"{checkpoint.label} is Irodori-TTS v5, which is not supported")
    sides = ["text", "caption"] if config.flag("use_caption_condition", False) else ["text"]
    builds: dict[str, Build]
    match config.text("text_encoder_type"):
        case "scratch":
            builds = {side: partial(_transformer, config, side) for side in sides}
        case "pretrained":
            builds = dict.fromkeys(sides, irodori_v4.builder(checkpoint, config, sides))
        case other:
            raise FormatError(f"{checkpoint.label} has the text_encoder_type {other}: unsupported")

    def encoder(side: str, rules: str) -> GraphSpec:
        return GraphSpec(
            family="irodori",
            checkpoint=checkpoint,
            build=builds[side],
            dim=config.count(f"{side}_dim"),
            rows=config.count(f"{side}_vocab_size"),
            output=side,
            limit=attention_limit(config.count(f"max_{side}_len")),
            rules=rules,
            add_bos=config.flag(f"{side}_add_bos"),
            tokenizer_repo=config.text(f"{side}_tokenizer_repo", "") or None,
            tokenizer_revision=config.text("text_encoder_revision", "") or None,
        )

    text = encoder("text", _text_rules(config))
    return replace(text, caption=encoder("caption", "irodori-caption")) if sides[1:] else text


def _text_rules(config: Config) -> str:
    if config.get("text_tokenizer_repo") == _V4_TOKENIZER:
        return "irodori-v4"
    return "irodori-v1" if config.count("latent_dim", 0) == _V1_LATENT_DIM else "irodori"


def _transformer(config: Config, side: str, root: Layers) -> dict[str, Value]:
    dim, size = config.count(f"{side}_dim"), config.head_size(f"{side}_dim", f"{side}_heads")
    inner = int(dim * config.number(f"{side}_mlp_ratio"))
    norm = Norm(dim, config.number("norm_eps"))
    net = root.under(f"{side}_encoder.")
    x = net.embed(net.tensor("text_embedding", config.count(f"{side}_vocab_size"), dim))
    update = None
    for block in net.blocks("blocks", config.count(f"{side}_layers")):
        x, h = block.add_norm(x, update, "attention_norm", norm)
        x, h = block.add_norm(
            x, _attention(block.under("attention."), h, size, norm), "mlp_norm", norm
        )
        gate, up = block.tensor("mlp.w1", inner, dim), block.tensor("mlp.w3", inner, dim)
        update = block.gated_mlp(h, "silu", gate, up, block.tensor("mlp.w2", dim, inner))
    return {side: root.add_norm(x, update, f"{side}_norm", norm)[1]}


def _attention(net: Layers, h: Value, size: int, norm: Norm) -> Value:
    square, heads = (norm.dim, norm.dim), norm.dim // size
    rotation = Rotation(size, theta=10_000, adjacent=True)

    def positioned(x: Value, name: str) -> Value:
        scale = net.tensor(f"{name}_norm", heads, size).read()
        return net.attention.rotate(net.head_norm(x, scale, norm.eps), heads, rotation)

    weights = [net.tensor(name, *square) for name in ("wq", "wk", "wv", "gate")]
    q, k, v, gate = net.multiply_each(h, weights)
    q, k = positioned(q, "q"), positioned(k, "k")
    mixed = net.attention.attend(q, k, v, heads, net.attention.bias(), size**-0.5)
    return net.linear(net.graph.op("Mul", mixed, net.graph.op("Sigmoid", gate)), "wo", square)
