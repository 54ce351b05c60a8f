"""What the library returns. A mask is True on real tokens, and padding is on the right."""

from array import array
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from conditioning.common import display

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]
Boundary = Literal["paragraph", "sentence", "clause", "word", "grapheme", "end"]


class Tokens(NamedTuple):
    """Padded ids: int64 `ids` and bool `mask`, both `[batch, time]`."""

    ids: Ints  # [batch, time]
    mask: Mask  # [batch, time]

    def _repr_html_(self) -> str:
        return display.tokens_html(self.ids, self.mask)


class Condition(NamedTuple):
    """An encoder's output: float32 `states` `[batch, time, dim]`, and bool `mask`."""

    states: Floats  # [batch, time, dim]
    mask: Mask  # [batch, time]

    def _repr_html_(self) -> str | None:
        # A result on the GPU keeps its plain repr: showing it would copy it.
        on_host = isinstance(self.states, np.ndarray)
        return display.states_html(self.states, self.mask) if on_host else None


class Chunk(NamedTuple):
    """A stretch of text to speak in one go.

    `text` is `source[start:end]` without any markup. `n_tokens` counts after the rules, with BOS
    and EOS. `boundary` is what follows the chunk, which tells how long to pause.
    """

    text: str
    start: int
    end: int
    n_tokens: int
    boundary: Boundary

    def _repr_html_(self) -> str:
        return Chunks([self])._repr_html_()


class Chunks(list[Chunk]):
    """A list of chunks that a notebook shows as a table."""

    def _repr_html_(self) -> str:
        return display.table_html(f"{len(self)} chunks", Chunk._fields, self)


def mask_of(lengths: Ints, width: int) -> Mask:
    if len(lengths) <= width:
        return np.arange(width) < lengths[:, None]
    # Copying ready rows is several times faster than comparing each position.
    return np.tri(width + 1, width, -1, dtype=bool).take(lengths, axis=0)


class Ragged(NamedTuple):
    """Rows of ids, end to end: what a tokenizer hands to a runner."""

    ids: Ints  # [sum of lengths]
    lengths: Ints  # [rows]

    @classmethod
    def of(cls, rows: Iterable[list[int]]) -> Self:
        """From rows of ids that are not negative. An array reads lists faster than NumPy does."""
        ids, lengths = array("I"), []
        for row in rows:
            ids.fromlist(row)
            lengths.append(len(row))
        return cls(np.frombuffer(ids, np.uintc).astype(np.int64), np.array(lengths, dtype=np.int64))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(*map(np.concatenate, zip(*parts, strict=True))) if parts else cls.of([])

    @property
    def longest(self) -> int:
        return len(self.ids) if len(self.lengths) == 1 else int(self.lengths.max(initial=0))

    def row_at(self, index: int) -> int:
        return int(np.searchsorted(np.cumsum(self.lengths), index, side="right"))

    def times(self) -> Ints:
        """Each id's position in its row."""
        starts = np.cumsum(self.lengths) - self.lengths
        return np.arange(len(self.ids)) - np.repeat(starts, self.lengths)

    def take(self, rows: Ints) -> "Ragged":
        """These rows, in this order."""
        lengths = self.lengths[rows]
        shifts = np.cumsum(self.lengths)[rows] - np.cumsum(lengths)
        return Ragged(self.ids[np.arange(lengths.sum()) + np.repeat(shifts, lengths)], lengths)

    def shortened(self, lengths: Ints) -> "Ragged":
        if lengths.sum() == len(self.ids):
            return self
        return Ragged(self.ids[self.times() < np.repeat(lengths, self.lengths)], lengths)
