"""Show versions and providers, and why CUDA does not start."""

import platform
from argparse import Namespace
from collections.abc import Iterator

from conditioning.cli.output import print_table
from conditioning.runtime.devices import Device
from conditioning.runtime.probe import REINSTALL, cuda_problem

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


def run(args: Namespace) -> int:
    findings = list(report())
    print_table(findings)
    return any(subject == "problem" for subject, _ in findings)


def _version(package: str) -> str | None:
    from importlib import metadata  # It would slow the start of every other command.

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
