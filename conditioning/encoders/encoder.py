"""What a family tells of a checkpoint: how to build its graph, and which text it takes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from conditioning.checkpoint.tensors import Checkpoint, Tensor
from conditioning.errors import FormatError

if TYPE_CHECKING:  # A bare table on the CPU needs no graph, and no protobuf.
    from conditioning.encoders.layers import Layers

# Adds a network's layers to a graph, and returns its results by name.
Build = Callable[["Layers"], dict[str, str]]
# Tables are rounded up to a friendly size; many more rows than that mean another tokenizer.
ROUNDING_ROWS = 1024


@dataclass(frozen=True)
class Lookup:
    table: Tensor
    projection: Tensor | None = None


@dataclass(frozen=True)
class Encoder:
    family: str
    checkpoint: Checkpoint
    build: Build  # Two encoders with the same function share a session.
    dim: int
    rows: int  # of its embedding table
    spare_rows: range  # how many more rows than tokens it may have
    output: str = "states"
    limit: int | None = None
    rules: str | None = None
    add_bos: bool = True
    tokenizer_repo: str | None = None
    tokenizer_revision: str | None = None
    lookup: Lookup | None = None  # set where the lookup is all there is
    caption: "Encoder | None" = None


class Config(dict[str, Any]):
    """A config whose missing keys are a fault of the file, and whose nulls count as missing."""

    def __init__(self, values: Mapping[str, Any], label: str) -> None:
        super().__init__((key, value) for key, value in values.items() if value is not None)
        self.label = label

    def __missing__(self, key: str) -> Any:
        raise FormatError(f"the config of {self.label} has no {key}")

    def section(self, key: str) -> "Config":
        return Config(self[key], self.label)

    def refuse(self, *keys: str) -> None:
        """Refuse options that would change the maths in ways that are not implemented."""
        for key in keys:
            if self.get(key):
                raise FormatError(f"{self.label} sets {key}={self[key]}, which is not supported")

    def rotation(self, layer_type: str) -> tuple[float, float]:
        """The `rope_parameters` of a kind of layer: theta, and what positions are divided by."""
        rope = self.section("rope_parameters").section(layer_type)
        kind = rope.get("rope_type", "default")
        if kind not in ("default", "linear"):
            raise FormatError(f"{self.label} has the rope_type {kind}, which is not supported")
        return rope["rope_theta"], rope["factor"] if kind == "linear" else 1.0
