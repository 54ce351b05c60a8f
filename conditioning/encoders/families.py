"""Telling a checkpoint's family from its metadata, config and tensor names."""

from conditioning.checkpoint.folders import FileRef
from conditioning.checkpoint.tensors import Checkpoint
from conditioning.checkpoint.weights import find_weights
from conditioning.encoders import table as tables
from conditioning.encoders.config import Config
from conditioning.encoders.specs import Spec
from conditioning.errors import FormatError, UnsupportedError

# The values of `model_type` in a config.json that name a family.
MODEL_TYPES = ("t5", "mt5", "modernbert")


def read_spec(weights: FileRef, table: str | None) -> Spec:
    folder, name = weights.folder, find_weights(weights)
    if not name.endswith(".onnx"):
        return _of_checkpoint(Checkpoint(folder, name), table)
    if table is not None:
        raise ValueError(f"table= reads a tensor of a safetensors file, and {name} is not one")
    from conditioning.encoders import onnx_encoder

    return onnx_encoder.read_spec(folder, name)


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
    if tables.POCKET_TABLE in checkpoint:
        return tables.pocket(checkpoint)

    # These bring in the graph builder, which a table on the CPU does without.
    from conditioning.encoders import irodori, modernbert, t5

    if "config_json" in checkpoint.metadata and "text_norm.weight" in checkpoint:
        return irodori.read_spec(checkpoint)
    config = Config(checkpoint.config(), label)
    by_type = {"t5": t5.read_spec, "mt5": t5.read_spec, "modernbert": modernbert.read_spec}
    if (kind := config.get("model_type")) in by_type:
        config.refuse("quantization_config")
        return by_type[kind](checkpoint, config)
    if kind:
        problem = f"is a {kind} model, whose encoder is not supported"
    elif "text_norm.weight" in checkpoint:
        problem = "looks like Irodori-TTS, but has no config_json in its metadata"
    else:
        problem = "is of no known family, and has no config.json beside it that names one"
    raise UnsupportedError(
        f"{label} {problem}. To use one tensor as a lookup table, pass table=; "
        f"{tables.list_tables(checkpoint)}"
    )
