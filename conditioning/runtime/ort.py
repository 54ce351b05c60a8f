"""ONNX Runtime, imported with its telemetry off."""

import os
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

ort: Any = onnxruntime
ort.disable_telemetry_events()

# At this level a session logs nothing that it does not also raise.
FATAL_ONLY = 4
ERRORS_ONLY = 3
