"""What a model's files say of its encoder: one type of spec for each kind of runner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from conditioning.checkpoint.tensors import Checkpoint, Tensor
from conditioning.common.limits import MAX_ATTENTION_TOKENS
from conditioning.errors import UnsupportedError

if TYPE_CHECKING:  # A bare table on the CPU needs no graph, and no protobuf.
    from conditioning.graph.builder import Graph
    from conditioning.graph.layers import Layers

# Adds a network's layers to a graph, and returns its results by name.
Build = Callable[["Layers"], dict[str, str]]
# Tables are rounded up to a friendly size; many more rows than that mean another tokenizer.
ROUNDING_ROWS = 1024


# Comparison and repr are left out: making them would be a twentieth of the time of an import.
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Spec:
    family: str
    label: str
    files: Sequence[Path]  # those that hold its weights
    rows: int | None = None  # of its embedding table, where that is known
    spare_rows: range = range(1)  # how many more rows than tokens it may have
    limit: int | None = None  # the most tokens that it takes
    rules: str | None = None  # a name, or a family such as `pocket-tts/` that has several
    add_bos: bool = True
    tokenizer_file: str | None = None  # beside the weights, where the family has its own name
    tokenizer_repo: str | None = None
    tokenizer_revision: str | None = None
    caption: "Spec | None" = None

    def pad_row(self, vocab_size: int) -> int | None:
        """The row of its table that padded positions hold. Without one they hold zeros."""
        return None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class GraphSpec(Spec):
    """An encoder whose graph is built here, over the tensors of a checkpoint."""

    checkpoint: Checkpoint
    build: Build  # Two specs with the same function share a session.
    dim: int
    output: str = "states"
    label: str = field(init=False)
    files: Sequence[Path] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "label", self.checkpoint.label)
        object.__setattr__(self, "files", self.checkpoint.files)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TableSpec(GraphSpec):
    """A lookup table, which needs a graph only to be exported."""

    table: Tensor
    projection: Tensor | None = None

    def pad_row(self, vocab_size: int) -> int | None:
        return vocab_size if self.rows == vocab_size + 1 else None


class Linear(NamedTuple):
    weight: Tensor
    bias: Tensor


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LayeredTableSpec(TableSpec):
    """A table whose rows go through two layers with SiLU between, or get a learned position."""

    layers: tuple[Linear, Linear] | None = None
    positions: Tensor | None = None

    def pad_row(self, vocab_size: int) -> None:
        return None


class Input(NamedTuple):
    name: str
    role: str
    dtype: str


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class OnnxSpec(Spec):
    """An encoder that comes as an ONNX file."""

    file: Path
    read: Callable[[], "Graph"]
    inputs: Sequence[Input]
    fixed_batch: int | None
    fixed_time: int | None

    @property
    def has_mask(self) -> bool:
        return any(each.role == "mask" for each in self.inputs)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class VoiceSpec(OnnxSpec):
    """The text encoders of a model that is one ONNX graph. `read` cuts them out."""

    remainder: Callable[[], "Graph"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class IdsSpec(Spec):
    """A model that gives ids only."""

    reason: str  # why it has no states

    def refusal(self) -> UnsupportedError:
        return UnsupportedError(
            f"this model gives ids only, by encode_padded or --ids-only: {self.reason}"
        )


def attention_limit(*stated: object) -> int:
    """The most tokens that an encoder takes, given the limits that its files state."""
    return min(n for n in (MAX_ATTENTION_TOKENS, *stated) if isinstance(n, int) and n > 0)
