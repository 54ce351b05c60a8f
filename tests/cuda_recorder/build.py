"""Compiling the stand-ins for NVIDIA's libraries, to fit the installed CUDA provider."""

import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

from conditioning.runtime.ort import ort

PACKAGE = Path(ort.__file__).parent
PROVIDER = PACKAGE / "capi" / "libonnxruntime_providers_cuda.so"
DRIVER, CUDNN = "libcuda.so.1", "cudnn/libcudnn.so.9"
# The driver is first, since the others link to it. cuDNN has a folder that can be left out.
SOURCES = {
    DRIVER: ["driver.cc"],
    "libcudart.so.13": ["runtime.cc"],
    "libcublas.so.13": ["cublas.cc"],
    "libcublasLt.so.13": [],
    "libcurand.so.10": [],
    "libcufft.so.12": [],
    CUDNN: ["cudnn.cc"],
}


def obstacle():
    """Why the recorder cannot run here, if it cannot."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64") or not PROVIDER.exists():
        return "the recorder needs onnxruntime-gpu on x86-64 Linux"
    if not ort.cuda_version.startswith("13."):
        return f"an ONNX Runtime for CUDA {ort.cuda_version} is too old or too new for the recorder"
    if any(PACKAGE.parent.glob("nvidia/cu*/lib/libcu*.so*")):
        return "NVIDIA's own libraries would be loaded in place of the recorder's"
    if not (shutil.which("g++") and shutil.which("nm")):
        return "the recorder needs g++ and binutils"
    return None


def build(folder):
    table = subprocess.check_output(["nm", "-D", "--undefined-only", PROVIDER], text=True)
    for library in SOURCES:
        pattern = r" (cu[A-Z]\w+)$" if library == DRIVER else rf"(\w+)@{Path(library).name}$"
        _compile(library, re.findall(pattern, table, re.MULTILINE), folder)
    return folder


def _fallback(name):
    """A function that only logs and succeeds. One of the same name in the sources replaces it."""
    is_noise = name.startswith("__cuda") or "SetStream" in name
    body = "" if is_noise else f'recorder::log("call name={name}");'
    return f'extern "C" __attribute__((weak)) int {name}() {{ {body} return 0; }}\n'


def _compile(library, functions, folder):
    name = Path(library).name
    fallbacks, versions = folder / f"{name}.cc", folder / f"{name}.map"
    declaration = "namespace recorder { void log(const char*, ...); }\n"
    fallbacks.write_text(declaration + "".join(map(_fallback, functions)))
    versions.write_text(f"{name} {{ global: *; }};")  # The provider asks for this symbol version.
    (folder / library).parent.mkdir(exist_ok=True)
    command = ["g++", "-std=c++17", "-shared", "-fPIC", "-o", folder / library]
    command += [f"-Wl,-soname,{name}", f"-Wl,--version-script={versions}", fallbacks]
    command += [Path(__file__).parent / "stand_ins" / source for source in SOURCES[library]]
    subprocess.run(command + ([] if library == DRIVER else [folder / DRIVER]), check=True)
