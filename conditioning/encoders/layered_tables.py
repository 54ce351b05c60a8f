"""Tables with a little more to them: Chatterbox's positions, and Qwen3-TTS's projection."""

from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING

from conditioning.checkpoint.tensors import Checkpoint, Tensor
from conditioning.encoders.config import Config
from conditioning.encoders.specs import ROUNDING_ROWS, LayeredTableSpec, Linear
from conditioning.errors import FormatError

if TYPE_CHECKING:
    from conditioning.graph.layers import Layers

CHATTERBOX_TENSORS = ("text_emb.weight", "speech_emb.weight")
_CHATTERBOX_POSITIONS = "text_pos_emb.emb.weight"
_MULTILINGUAL_ROWS = 2454
_MULTILINGUAL_TOKENIZER = "grapheme_mtl_merged_expanded_v1.json"
_TURBO_TOKENIZER = "vocab.json"


def chatterbox(checkpoint: Checkpoint) -> LayeredTableSpec:
    """No config names the variant: Turbo has no positions, and the multilingual one more rows."""
    table = checkpoint.tensor(CHATTERBOX_TENSORS[0], None, None)
    if _CHATTERBOX_POSITIONS not in checkpoint:
        turbo = _spec("chatterbox", checkpoint, table, "chatterbox-turbo")
        # A tokenizer.json beside it may be the English model's.
        has_own = checkpoint.folder.has(_TURBO_TOKENIZER)
        return replace(turbo, tokenizer_file=_TURBO_TOKENIZER) if has_own else turbo
    positions = checkpoint.tensor(_CHATTERBOX_POSITIONS, None, table.shape[1])
    spec = _spec("chatterbox", checkpoint, table, "chatterbox", positions=positions)
    if table.shape[0] == _MULTILINGUAL_ROWS or "mtl" in PurePath(checkpoint.label).name:
        return replace(
            spec, rules="chatterbox-multilingual", tokenizer_file=_MULTILINGUAL_TOKENIZER
        )
    return spec


def qwen3_tts(checkpoint: Checkpoint, config: Config) -> LayeredTableSpec:
    talker = config.section("talker_config")
    if (activation := talker.get("hidden_act", "silu")) != "silu":
        raise FormatError(f"{checkpoint.label}: the activation {activation} is unsupported")
    table = checkpoint.tensor("talker.model.text_embedding.weight", None, None)

    def linear(name: str, inputs: int) -> Linear:
        weight = checkpoint.tensor(f"talker.text_projection.{name}.weight", None, inputs)
        return Linear(
            weight, checkpoint.tensor(f"talker.text_projection.{name}.bias", weight.shape[0])
        )

    first = linear("linear_fc1", table.shape[1])
    layers = first, linear("linear_fc2", first.weight.shape[0])
    text = _spec("qwen3-tts", checkpoint, table, "qwen3-tts", layers=layers)
    return replace(text, caption=replace(text, rules="qwen3-tts-instruction"))


def _spec(
    family: str,
    checkpoint: Checkpoint,
    table: Tensor,
    rules: str,
    positions: Tensor | None = None,
    layers: tuple[Linear, Linear] | None = None,
) -> LayeredTableSpec:
    def build(net: "Layers") -> dict[str, str]:
        graph, x = net.graph, net.embed(table)
        for index, (weight, bias) in enumerate(layers or ()):
            x = net.activate(x, "silu") if index else x
            x = graph.op("Add", net.multiply(x, weight), graph.weight(bias.read()))
        if positions:
            x = graph.op("Add", x, replace(net, ids=net.attention.positions).embed(positions))
        return {"states": x}

    return LayeredTableSpec(
        family=family,
        checkpoint=checkpoint,
        build=build,
        dim=layers[1].weight.shape[0] if layers else table.shape[1],
        rows=table.shape[0],
        spare_rows=range(ROUNDING_ROWS if layers else 1),
        limit=positions.shape[0] if positions else None,
        rules=rules,
        table=table,
        positions=positions,
        layers=layers,
    )
