"""Irodori-TTS v4: a pretrained backbone, and a small projector each for text and captions."""

from collections.abc import Sequence

from conditioning.checkpoint.tensors import Checkpoint
from conditioning.common.files import parse_json
from conditioning.encoders import modernbert, t5gemma2
from conditioning.encoders.config import Config
from conditioning.encoders.specs import Build
from conditioning.errors import FormatError
from conditioning.graph.builder import Value
from conditioning.graph.layers import Layers, Norm

_BACKBONES = {"modernbert": modernbert.backbone, "t5gemma2": t5gemma2.backbone}


def builder(checkpoint: Checkpoint, config: Config, sides: Sequence[str]) -> Build:
    """One graph gives every side, so they share the backbone. A projector adds under 1% of work."""
    label = checkpoint.label
    stored = Config(checkpoint.metadata, label)["text_encoder_config_json"]
    backbone = Config(parse_json(stored, f"the backbone's config in {label}"), label)
    if backbone.text("model_type") not in _BACKBONES:
        raise FormatError(
            f"{label} has a {backbone['model_type']} backbone, which is not supported"
        )

    def build(root: Layers) -> dict[str, Value]:
        net = root.under("pretrained_text_backbone.backbone.")
        states, width = _BACKBONES[backbone.text("model_type")](
            net, backbone, config.count("text_vocab_size")
        )
        return {side: _project(root, config, side, states, width) for side in sides}

    return build


def _project(root: Layers, config: Config, side: str, states: Value, width: int) -> Value:
    net = root.under(f"{side}_encoder.")
    dim, eps = config.count(f"{side}_dim"), config.number("norm_eps")
    kind = config.text("pretrained_projector_type", "linear")
    if kind not in ("linear", "residual_mlp"):
        raise FormatError(f"{config.label} has a {kind} projector, which is not supported")
    x, update = net.linear(states, "projector", (dim, width), bias=True), None
    if kind == "residual_mlp":
        inner = round(dim * config.number("pretrained_projector_hidden_ratio", 2.0))
        h = net.norm(states, "residual_norm", Norm(width, eps))
        h = net.activate(net.linear(h, "residual_up", (inner, width), bias=True), "silu")
        update = net.linear(h, "residual_down", (dim, inner), bias=True)
    return root.add_norm(x, update, f"{side}_norm", Norm(dim, eps))[1]
