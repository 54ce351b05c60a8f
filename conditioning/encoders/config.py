"""A model's config, as its family reads it. Each value is checked as it is read."""

from collections.abc import Callable, Mapping
from typing import Any

from conditioning.errors import FormatError

_LAYER_TYPES = ("full_attention", "sliding_attention")
_MOST = 1 << 24  # No size of a model comes near it.


class Config(dict[str, Any]):
    """A config whose missing keys are a fault of the file, and whose nulls count as missing."""

    def __init__(self, values: Mapping[str, Any], label: str) -> None:
        super().__init__((key, value) for key, value in values.items() if value is not None)
        self.label = label

    def __missing__(self, key: str) -> Any:
        raise FormatError(f"the config of {self.label} has no {key}")

    def wrong(self, key: str, expected: str) -> FormatError:
        return FormatError(
            f"the config of {self.label} has {key}={self.get(key)!r:.60}, which must be {expected}"
        )

    def _read(self, key: str, default: Any, expected: str, fits: Callable[[Any], bool]) -> Any:
        if key not in self and default is not None:
            return default
        if not fits(self[key]):
            raise self.wrong(key, expected)
        return self[key]

    def count(self, key: str, default: int | None = None, *, least: int = 1) -> int:
        expected = f"a whole number from {least} to {_MOST:,}"
        return int(self._read(key, default, expected, lambda n: _is_whole(n, least)))

    def number(self, key: str, default: float | None = None) -> float:
        return float(self._read(key, default, "a number above 0", _is_positive))

    def text(self, key: str, default: str | None = None) -> str:
        return str(self._read(key, default, "a string", lambda value: isinstance(value, str)))

    def flag(self, key: str, default: bool | None = None) -> bool:
        return bool(self._read(key, default, "true or false", lambda value: value in (0, 1)))

    def section(self, key: str) -> "Config":
        values = self._read(key, None, "an object", lambda value: isinstance(value, dict))
        return Config(values, self.label)

    def head_size(self, dim: str, heads: str) -> int:
        """The features of each head, which a rotation takes in pairs."""
        if self.count(dim) % (2 * self.count(heads)):
            raise self.wrong(heads, f"a number that cuts {dim}={self[dim]} into parts of even size")
        return self.count(dim) // self.count(heads)

    def layer_types(self, count: int) -> list[str]:
        def fits(kinds: Any) -> bool:
            is_whole = isinstance(kinds, list) and len(kinds) >= count
            return is_whole and all(kind in _LAYER_TYPES for kind in kinds)

        expected = f"{' or '.join(_LAYER_TYPES)} for each of {count} layers"
        return list(self._read("layer_types", None, expected, fits))

    def refuse(self, *keys: str) -> None:
        """Refuse options that would change the maths in ways that are not implemented."""
        for key in keys:
            if self.get(key):
                raise FormatError(f"{self.label} sets {key}={self[key]}, which is not supported")

    def rotation(self, layer_type: str) -> tuple[float, float]:
        """The `rope_parameters` of a kind of layer: theta, and what positions are divided by."""
        rope = self.section("rope_parameters").section(layer_type)
        kind = rope.text("rope_type", "default")
        if kind not in ("default", "linear"):
            raise FormatError(f"{self.label} has the rope_type {kind}, which is not supported")
        return rope.number("rope_theta"), rope.number("factor") if kind == "linear" else 1.0


def _is_whole(value: Any, least: int) -> bool:
    return type(value) is int and least <= value <= _MOST


def _is_positive(value: Any) -> bool:
    return type(value) in (int, float) and 0 < value < 2**127  # It fits a float32.
