"""A model's config, as its family reads it."""

from collections.abc import Mapping
from typing import Any

from conditioning.errors import FormatError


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
