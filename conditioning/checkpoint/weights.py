"""Which file of a folder holds the weights, and the kinds that are refused."""

from conditioning.checkpoint.folders import FileRef, Folder
from conditioning.checkpoint.tensors import INDEX_SUFFIX
from conditioning.errors import FormatError

WEIGHT_SUFFIXES = (".safetensors", INDEX_SUFFIX, ".onnx")
_USUAL = ("model.safetensors", f"model{INDEX_SUFFIX}", "model.onnx", "onnx/model.onnx")
_PATTERNS = (f"*{INDEX_SUFFIX}", "*.safetensors", "*.onnx", "onnx/*.onnx")
_PICKLES = (".bin", ".pt", ".pth", ".ckpt", ".pkl")
_LORA = "is a LoRA adapter, which is not supported; merge it into its base model and load that"


def find_weights(ref: FileRef) -> str:
    """The name of a `.safetensors` file, of its index, or of an `.onnx` file."""
    name = ref.name or _weights_in(ref.folder) or _explain_absence(ref.folder)
    label = f"{ref.folder}/{name}"
    if name.startswith("adapter_"):
        raise FormatError(f"{label} {_LORA}")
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
        raise FormatError(f"{folder} {_LORA}")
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
