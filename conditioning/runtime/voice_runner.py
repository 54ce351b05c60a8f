"""Running the text encoders that are cut out of a whole model."""

from conditioning.runtime.devices import Device
from conditioning.runtime.onnx_runner import OnnxRunner
from conditioning.runtime.session import OpenGraph, open_graph


class VoiceRunner(OnnxRunner):
    def _open(self, device: Device) -> OpenGraph:
        return open_graph(self._spec.read(), device, foreign=True)
