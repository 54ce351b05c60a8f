"""Installed packages that break each other, each with its fix. Only their metadata is read."""

import re
from collections.abc import Iterator
from importlib import metadata

from packaging.requirements import Requirement
from packaging.version import Version

RUNTIMES = ("onnxruntime", "onnxruntime-gpu")
_CUDNNS = {12: "nvidia-cudnn-cu12", 13: "nvidia-cudnn-cu13"}
_RUNTIME_FOR_CUDA = {12: '"onnxruntime-gpu<1.27"', 13: '"onnxruntime-gpu>=1.27"'}


def version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def find_clashes() -> Iterator[str]:
    yield from _unmet_bounds()
    pocket, tokenizers = version("pocket-tts"), version("tokenizers")
    if pocket and tokenizers and Version(pocket) <= Version("4.0.1") and Version(tokenizers).major:
        yield (
            f"pocket-tts {pocket} fails on tokenizers {tokenizers}; "
            'run `pip install "tokenizers<1"`'
        )
    if all(map(version, _CUDNNS.values())):
        cuda = torch_cuda() or 13
        cudnn = f"{_CUDNNS[cuda]}=={version(_CUDNNS[cuda])}"
        yield _overwriting(_CUDNNS[12], _CUDNNS[13], f"{cudnn} {_RUNTIME_FOR_CUDA[cuda]}")
    if all(map(version, RUNTIMES)):
        yield _overwriting(*RUNTIMES, fitting_runtime())


def torch_cuda() -> int | None:
    """The major version of CUDA that the installed PyTorch is built for, if 12 or 13."""
    facts = " ".join([version("torch") or "", *(each.name for each in _requirements("torch"))])
    match = re.search(r"(?:\+|cudnn-)cu(12|13)", facts)  # as in 2.10.0+cu128
    return int(match[1]) if match else None


def fitting_runtime() -> str:
    """The ONNX Runtime to install, as pip's argument. It shares PyTorch's CUDA libraries."""
    if cuda := torch_cuda():
        return _RUNTIME_FOR_CUDA[cuda]
    wanted = (each.name for each in _requirements("tts-conditioning") if each.name in RUNTIMES)
    return next(wanted, "onnxruntime")


def reinstall(first: str, second: str, wanted: str) -> str:
    # Removing one of two packages that share files takes the other's too.
    return f"run `pip uninstall -y {first} {second}`, then `pip install {wanted}`"


def _overwriting(first: str, second: str, wanted: str) -> str:
    return (
        f"both {first} and {second} are installed, and they overwrite each other's files; "
        + reinstall(first, second, wanted)
    )


def _requirements(package: str) -> list[Requirement]:
    """What an installed package needs on this machine, without its extras."""
    try:
        stated = map(Requirement, metadata.requires(package) or ())
    except metadata.PackageNotFoundError:
        return []
    return [each for each in stated if not each.marker or each.marker.evaluate({"extra": ""})]


def _unmet_bounds() -> Iterator[str]:
    """pip lets a later install replace what an earlier one needs, as Irodori's does protobuf."""
    unmet: dict[str, Requirement] = {}
    for package in ("tts-conditioning", "onnx", *RUNTIMES):
        for each in _requirements(package):
            found = version(each.name)
            if found and not each.specifier.contains(found, prereleases=True):
                unmet.setdefault(each.name, each).specifier &= each.specifier
    for name, each in unmet.items():
        yield (
            f"{name} {version(name)} does not fit this library, perhaps by another package's "
            f'pin; run `pip install "{name}{each.specifier}"`'
        )
