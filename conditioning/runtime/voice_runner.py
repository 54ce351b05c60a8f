"""Running the text encoders that are cut out of a whole model."""

from typing import Any

from conditioning.runtime.onnx_runner import OnnxRunner
from conditioning.runtime.session import open_graph


class VoiceRunner(OnnxRunner):
    def _open(self) -> Any:
        return open_graph(self._spec.read(), self.device)
