"""What the library returns. A mask is True on real tokens, and padding is on the right."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from conditioning import display

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]
Boundary = Literal["paragraph", "sentence", "clause", "word", "grapheme", "end"]


class Tokens(NamedTuple):
    ids: Ints  # [batch, time]
    mask: Mask  # [batch, time]

    def _repr_html_(self) -> str:
        return display.tokens_html(self.ids, self.mask)


class Condition(NamedTuple):
    states: Floats  # [batch, time, dim]
    mask: Mask  # [batch, time]

    def _repr_html_(self) -> str | None:
        # A result on the GPU keeps its plain repr: showing it would copy it.
        on_host = isinstance(self.states, np.ndarray)
        return display.states_html(self.states, self.mask) if on_host else None


class Chunk(NamedTuple):
    text: str  # source[start:end]
    start: int
    end: int
    n_tokens: int  # after the rules, with BOS and EOS
    boundary: Boundary  # what follows the chunk

    def _repr_html_(self) -> str:
        return Chunks([self])._repr_html_()


class Chunks(list[Chunk]):
    """A list of chunks that a notebook shows as a table."""

    def _repr_html_(self) -> str:
        return display.table_html(f"{len(self)} chunks", Chunk._fields, self)
