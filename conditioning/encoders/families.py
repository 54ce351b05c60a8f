"""Telling a checkpoint's family from its metadata, config and tensor names."""

from collections.abc import Callable
from importlib import import_module

from conditioning.checkpoint.folders import FileRef
from conditioning.checkpoint.tensors import Checkpoint
from conditioning.checkpoint.weights import find_weights
from conditioning.encoders import layered_tables
from conditioning.encoders import table as tables
from conditioning.encoders.config import Config
from conditioning.encoders.specs import IdsSpec, Spec
from conditioning.errors import FormatError, UnsupportedError, option

# Each family's module and function. A module is imported where it is used, since most bring in
# the graph builder, which a table does without.
BY_MODEL_TYPE = {
    "t5": "t5.read_spec",
    "mt5": "t5.read_spec",
    "modernbert": "modernbert.read_spec",
    "qwen3_tts": "layered_tables.qwen3_tts",
}
_BY_TENSORS = {
    (tables.POCKET_TABLE,): "table.pocket",
    layered_tables.CHATTERBOX_TENSORS: "layered_tables.chatterbox",
    ("text_norm.weight",): "irodori.read_spec",
}
_SUPERTONIC_TABLES = ("unicode_indexer.json", "onnx/unicode_indexer.json")


def read_spec(weights: FileRef, table: str | None) -> Spec:
    if table is None and (supertonic := _supertonic(weights)):
        return supertonic
    folder, name = weights.folder, find_weights(weights)
    if not name.endswith(".onnx"):
        return _of_checkpoint(Checkpoint(folder, name), table)
    if table is not None:
        raise ValueError(f"{option('table', ...)} needs a safetensors file, and {name} is not one")
    return _reader("onnx_encoder.read_spec")(folder, name)


def _reader(name: str) -> Callable[..., Spec]:
    module, function = name.split(".")
    reader: Callable[..., Spec] = getattr(import_module(f"{__package__}.{module}"), function)
    return reader


def _supertonic(weights: FileRef) -> Spec | None:
    if (weights.name or "").endswith(".safetensors"):
        return None
    if (name := next(filter(weights.folder.has, _SUPERTONIC_TABLES), None)) is None:
        return None
    return IdsSpec(
        family="supertonic",
        label=f"{weights.folder}/{name}",
        files=[weights.folder.path(name)],
        reason="Supertonic's text encoder depends on the voice",
    )


def _of_checkpoint(checkpoint: Checkpoint, table: str | None) -> Spec:
    if table is not None:
        return tables.any_table(checkpoint, table)
    label, names = checkpoint.label, checkpoint.names
    if "irodori_quantization_json" in checkpoint.metadata:
        raise FormatError(
            f"{label} is quantised (torchao), which is not supported; use the original"
        )
    if any(".lora_A" in name for name in names):
        raise FormatError(f"{label} holds a LoRA adapter, which is not supported; merge it first")
    if "text_norm.weight" in checkpoint and "config_json" not in checkpoint.metadata:
        raise FormatError(f"{label} looks like Irodori-TTS, but has no config_json in its metadata")
    for tensors, reader in _BY_TENSORS.items():
        if all(name in checkpoint for name in tensors):
            return _reader(reader)(checkpoint)
    config = Config(checkpoint.config(), label)
    if (kind := config.text("model_type", "")) in BY_MODEL_TYPE:
        config.refuse("quantization_config")
        return _reader(BY_MODEL_TYPE[kind])(checkpoint, config)
    if kind:
        problem = f"is a {kind} model, whose encoder is not supported"
    else:
        problem = "is of no known family, and has no config.json beside it that names one"
    raise UnsupportedError(
        f"{label} {problem}. To use one tensor as a lookup table, pass "
        f"{option('table', ...)}; {tables.list_tables(checkpoint)}"
    )
