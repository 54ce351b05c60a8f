"""Show versions and providers, packages that clash, and why CUDA does not start."""

import platform
from argparse import Namespace
from collections.abc import Iterator

from conditioning.cli.output import print_table

_PACKAGES = (
    "tts-conditioning",
    "numpy",
    "onnxruntime",
    "onnxruntime-gpu",
    "onnx",
    "protobuf",
    "tokenizers",
    "sentencepiece",
    "safetensors",
    "huggingface-hub",
    "espeakng-loader",
    "numba",
    "pyarrow",
    "tiktoken",
)


def run(args: Namespace) -> int:
    findings = list(report())
    print_table(findings)
    return any(subject == "problem" for subject, _ in findings)


def report() -> Iterator[tuple[str, str]]:
    """Pairs of a subject and a finding. The subject `problem` marks a broken install."""
    from conditioning.cli import clashes  # It would slow the start of every other command.

    yield "python", f"{platform.python_version()} on {platform.system()} {platform.machine()}"
    for package in _PACKAGES:
        yield package, clashes.version(package) or "not installed"
    problems = list(clashes.find_clashes())
    yield from (("problem", problem) for problem in problems)
    try:
        from conditioning.runtime.devices import Device
        from conditioning.runtime.ort import ort
        from conditioning.runtime.probe import cuda_problem

        yield "providers", ", ".join(ort.get_available_providers())
        problem = cuda_problem(Device("cuda"))
    except (ImportError, AttributeError) as error:
        fix = clashes.reinstall(*clashes.RUNTIMES, clashes.fitting_runtime())
        fix = "mend the above first" if problems else fix
        yield "problem", f"ONNX Runtime does not start ({error}); {fix}"
        return
    yield "CUDA", f"does not start: {problem}" if problem else "starts"
    cuda = clashes.torch_cuda()
    if problem and cuda and not getattr(ort, "cuda_version", "").startswith(f"{cuda}."):
        yield (
            "PyTorch",
            f"brings the libraries of CUDA {cuda}. To use them, leave out the extra `cuda` "
            f"and run `pip install {clashes.fitting_runtime()}`",
        )
    yield 'device="auto"', "cpu" if problem else "cuda"
