"""ONNX's protobuf classes, without the rest of the onnx package.

`import onnx` also starts ml_dtypes, which takes longer than loading a whole model.
"""

import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import TYPE_CHECKING

_NAME = "onnx.onnx_ml_pb2"


def _import_alone() -> ModuleType:
    package = find_spec("onnx")
    spec = package and PathFinder.find_spec(_NAME, package.submodule_search_locations)
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError(f"{_NAME} is missing; reinstall onnx", name=_NAME)
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING:
    from onnx import onnx_ml_pb2 as proto
else:
    proto = sys.modules.get(_NAME) or _import_alone()

__all__ = ["proto"]
