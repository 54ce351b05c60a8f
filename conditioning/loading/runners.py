"""Which precision, which device and which runner. ONNX Runtime is imported where it is used."""

from collections.abc import Callable
from functools import partial

from conditioning.encoders.specs import (
    GraphSpec,
    IdsSpec,
    LayeredTableSpec,
    OnnxSpec,
    Spec,
    TableSpec,
    VoiceSpec,
)
from conditioning.errors import option
from conditioning.graph.int8 import Int8
from conditioning.graph.precisions import FLOAT32, Float16, Precision
from conditioning.runtime.devices import Device
from conditioning.runtime.ids_runner import IdsRunner
from conditioning.runtime.layered_runner import LayeredRunner
from conditioning.runtime.probe import choose_device
from conditioning.runtime.runner import Runner
from conditioning.runtime.table_runner import TableRunner

PRECISIONS = {each.name: each for each in (FLOAT32, Float16(), Int8())}


def choose_target(device: str, precision: str) -> tuple[Device, Precision]:
    if not isinstance(precision, str) or precision not in PRECISIONS:
        raise ValueError(f"precision must be one of {', '.join(PRECISIONS)}, not {precision!r}")
    chosen = PRECISIONS[precision]
    if not chosen.runs_on_cuda and str(device).startswith("cuda"):
        raise ValueError(f'{option("precision", precision)} is for the CPU; on CUDA use "float16"')
    return choose_device("cpu" if device == "auto" and not chosen.runs_on_cuda else device), chosen


def prepare_runner(spec: Spec, device: Device, precision: Precision) -> Callable[[], Runner]:
    """Do the part that needs the GIL. The function that is returned does the rest."""
    if isinstance(spec, LayeredTableSpec):
        return partial(LayeredRunner, spec, device)
    if isinstance(spec, TableSpec):
        return partial(TableRunner, spec, device)
    if isinstance(spec, IdsSpec):
        return partial(IdsRunner, spec)
    if isinstance(spec, GraphSpec):
        from conditioning.runtime.graph_runner import GraphRunner

        return GraphRunner.prepare(spec, device, precision)
    from conditioning.runtime.onnx_runner import OnnxRunner
    from conditioning.runtime.voice_runner import VoiceRunner

    assert isinstance(spec, OnnxSpec)
    if precision is not FLOAT32:
        raise ValueError(
            f"an ONNX file runs at its own precision, and cannot be made {precision.name}"
        )
    return partial(VoiceRunner if isinstance(spec, VoiceSpec) else OnnxRunner, spec, device)


def caption_runner(text: Spec, runner: Runner, caption: Spec, precision: str) -> Runner:
    """The runner of a model's caption, in the session of its text where they are one graph."""
    if isinstance(caption, TableSpec):  # Only its rules differ.
        return runner
    from conditioning.runtime.graph_runner import GraphRunner

    if (
        isinstance(runner, GraphRunner)
        and isinstance(text, GraphSpec)
        and isinstance(caption, GraphSpec)
        and caption.build is text.build
    ):
        return runner.sharing(caption)
    return prepare_runner(caption, runner.device, PRECISIONS[precision])()
