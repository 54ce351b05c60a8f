"""What is installed, and whether CUDA starts."""

import platform
from collections.abc import Iterator
from importlib import metadata

from conditioning.runtime.devices import REINSTALL, Device, cuda_problem

_RUNTIMES = ("onnxruntime", "onnxruntime-gpu")
_PACKAGES = (
    "tts-conditioning",
    "numpy",
    *_RUNTIMES,
    "onnx",
    "tokenizers",
    "sentencepiece",
    "safetensors",
    "huggingface-hub",
    "numba",
    "tiktoken",
)


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def report() -> Iterator[tuple[str, str]]:
    """Pairs of a subject and a finding. The subject `problem` marks a broken install."""
    yield "python", f"{platform.python_version()} on {platform.system()} {platform.machine()}"
    for package in _PACKAGES:
        yield package, _version(package) or "not installed"
    if all(map(_version, _RUNTIMES)):
        yield (
            "problem",
            "both onnxruntime and onnxruntime-gpu are installed, and they overwrite each "
            f"other's files; {REINSTALL}",
        )
    try:
        from conditioning.runtime.ort import ort
    except (ImportError, AttributeError) as error:  # Removing one of the two guts the other.
        yield "problem", f"ONNX Runtime does not import ({error}); {REINSTALL}"
        return
    yield "providers", ", ".join(ort.get_available_providers())
    problem = cuda_problem(Device("cuda"))
    yield "CUDA", f"does not start: {problem}" if problem else "starts"
    yield 'device="auto"', "cpu" if problem else "cuda"
