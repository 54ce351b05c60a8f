"""Which file of a folder holds the weights, and the kinds that are refused."""

from contextlib import suppress

from conditioning.checkpoint.folders import FileRef, Folder
from conditioning.checkpoint.tensors import INDEX_SUFFIX, read_header
from conditioning.errors import FormatError

WEIGHT_SUFFIXES = (".safetensors", INDEX_SUFFIX, ".onnx")
_USUAL: tuple[str, ...] = (
    "model.safetensors",
    f"model{INDEX_SUFFIX}",
    "model.onnx",
    "onnx/model.onnx",
)
_USUAL += ("t3_cfg.safetensors", "t3_turbo_v1.safetensors", "t3_mtl23ls_v2.safetensors")
_PATTERNS = (f"*{INDEX_SUFFIX}", "*.safetensors", "*.onnx", "onnx/*.onnx")
_PICKLES = (".bin", ".pt", ".pth", ".ckpt", ".pkl")
_ADAPTER = "adapter_model.safetensors"
_IRODORI_TEXT_SIDE = (
    "text_encoder.",
    "caption_encoder.",
    "pretrained_text_backbone.",
    "text_norm.",
    "caption_norm.",
)


def find_weights(ref: FileRef) -> str:
    """The name of a `.safetensors` file, of its index, or of an `.onnx` file."""
    name = ref.name or _weights_in(ref.folder) or _explain_absence(ref.folder)
    label = f"{ref.folder}/{name}"
    if name.startswith("adapter_"):
        raise FormatError(f"{label} {_lora_advice(ref.folder)}")
    if name.endswith(_PICKLES):
        raise FormatError(
            f"{label} is a pickle file, which can run code when it loads; convert it to safetensors"
        )
    if not name.endswith(WEIGHT_SUFFIXES):
        raise FormatError(
            f"{label} is not supported: weights are .safetensors or .onnx files "
            "(a tokenizer alone loads with load_tokenizer)"
        )
    return name


def has_weights(ref: FileRef) -> bool:
    try:
        return (ref.name or _weights_in(ref.folder) or "").endswith(WEIGHT_SUFFIXES)
    except FormatError:  # An adapter, or several models.
        return False


def _weights_in(folder: Folder) -> str | None:
    if not folder.has(_USUAL[0]) and folder.has("adapter_config.json"):
        raise FormatError(f"{folder} {_lora_advice(folder)}")
    return folder.find_one(_USUAL, _PATTERNS, "models")


def _explain_absence(folder: Folder) -> str:
    """The name of a file that is worth refusing by name, or an error."""
    names = folder.names()
    for name in names:
        if name.endswith((*_PICKLES, ".gguf", ".h5", ".msgpack")) and "/" not in name:
            return name
    if nested := [name for name in names if name.endswith(".safetensors")]:
        quantised = any(mark in name for name in nested for mark in ("int8", "int4", "float8"))
        advice = "quantised files are not supported" if quantised else "name one file"
        raise FormatError(f"{folder} has weights only in folders, such as {nested[0]}; {advice}")
    raise folder.missing(".safetensors or .onnx file")


def _lora_advice(folder: Folder) -> str:
    names: list[str] = []
    with suppress(OSError, FormatError):
        stored = read_header(folder.path(_ADAPTER))[0] if folder.has(_ADAPTER) else {}
        names = [name.removeprefix("base_model.model.") for name in stored]
    is_irodori = any(name.startswith("blocks.") and ".attention." in name for name in names)
    if is_irodori and not any(name.startswith(_IRODORI_TEXT_SIDE) for name in names):
        return (
            "is a LoRA adapter that leaves Irodori's text side alone; "
            "load its base model, whose states are the same"
        )
    return "is a LoRA adapter, which is not supported; merge it into its base model and load that"
