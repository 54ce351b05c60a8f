"""A lookup table: Pocket TTS's, or any tensor that the user names."""

import difflib
from typing import TYPE_CHECKING

from conditioning.checkpoint.tensors import Checkpoint, Tensor
from conditioning.encoders.specs import TableSpec
from conditioning.errors import FormatError

if TYPE_CHECKING:
    from conditioning.graph.layers import Layers

POCKET_TABLE = "flow_lm.conditioner.embed.weight"
_POCKET_PROJECTION = "flow_lm.conditioner.proj.weight"
_TABLE_WORDS = ("emb", "wte", "shared", "tok", "table")
_LISTED = 12


def pocket(checkpoint: Checkpoint) -> TableSpec:
    table = checkpoint.tensor(POCKET_TABLE, None, None)
    projection = None
    if _POCKET_PROJECTION in checkpoint:
        projection = checkpoint.tensor(_POCKET_PROJECTION, None, table.shape[1])
    return _spec("pocket-tts", checkpoint, table, projection, range(1, 2), "pocket-tts/")


def any_table(checkpoint: Checkpoint, name: str) -> TableSpec:
    if not isinstance(name, str):
        raise TypeError(f"table must be a tensor's name, not {type(name).__name__}")
    shape = checkpoint.known_shape(name)
    if name not in checkpoint or (shape is not None and len(shape) != 2):
        raise FormatError(
            f"{checkpoint.label} has no table {name!r}; {list_tables(checkpoint, name)}"
        )
    table = checkpoint.tensor(name, None, None)
    rules = "pocket-tts/" if name == POCKET_TABLE else None
    return _spec("table", checkpoint, table, None, range(table.shape[0]), rules)


def list_tables(checkpoint: Checkpoint, wanted: str = "") -> str:
    """The tensors that could be tables, likeliest first."""
    shapes = {name: checkpoint.known_shape(name) for name in checkpoint.names}

    def likelihood(name: str) -> tuple[bool, int, float]:
        named = any(word in name.lower() for word in _TABLE_WORDS)
        closeness = difflib.SequenceMatcher(None, name, wanted).quick_ratio()
        return named, (shapes[name] or (0,))[0], closeness

    matrices = (name for name, shape in shapes.items() if shape is None or len(shape) == 2)
    names = sorted(matrices, key=likelihood, reverse=True)[:_LISTED]
    listed = ", ".join(f"{name} {list(shapes[name] or ()) or ''}".strip() for name in names)
    return f"these could be tables: {listed}" if names else "it holds no matrix"


def _spec(
    family: str,
    checkpoint: Checkpoint,
    table: Tensor,
    projection: Tensor | None,
    spare_rows: range,
    rules: str | None,
) -> TableSpec:
    def build(net: "Layers") -> dict[str, str]:
        x = net.embed(table)
        return {"states": net.multiply(x, projection) if projection else x}

    return TableSpec(
        family=family,
        checkpoint=checkpoint,
        build=build,
        dim=projection.shape[0] if projection else table.shape[1],
        rows=table.shape[0],
        spare_rows=spare_rows,
        rules=rules,
        table=table,
        projection=projection,
    )
