"""From rows of ids to padded arrays: BOS, EOS, the length limit, padding and the mask."""

from dataclasses import dataclass, replace

import numpy as np

from conditioning.errors import TextError
from conditioning.limits import check_result_size
from conditioning.machine import in_threads
from conditioning.results import Ints, Mask, Tokens
from conditioning.tokens.engine import Ragged

_THREAD_VALUES = 1 << 18


def mask_of(lengths: Ints, width: int) -> Mask:
    if len(lengths) <= width:
        return np.arange(width) < lengths[:, None]
    # Copying ready rows is several times faster than comparing each position.
    return np.tri(width + 1, width, -1, dtype=bool).take(lengths, axis=0)


def unwritten(rows: int, width: int) -> Ints:
    check_result_size((rows, width), 8)
    return np.empty((rows, width), dtype=np.int64)


@dataclass(frozen=True)
class Frame:
    """What surrounds a text's own ids, its body. An empty body gets no prefix or suffix."""

    prefix: tuple[int, ...]
    suffix: tuple[int, ...]
    pad_id: int
    limit: int | None = None  # the most tokens that the model takes

    @property
    def overhead(self) -> int:
        return len(self.prefix) + len(self.suffix)

    def wrap(self, body: list[int]) -> list[int]:
        return [*self.prefix, *body, *self.suffix] if body else []

    def cap(self, max_len: int | None) -> int | None:
        return min(max_len, self.limit) if max_len and self.limit else max_len or self.limit

    def fit(self, bodies: Ints, max_len: int | None, truncate: bool) -> Ints:
        """The rows' lengths, for bodies of these lengths: within the limits, or an error."""
        lengths = np.where(bodies > 0, bodies + self.overhead, 0)
        cap = self.cap(max_len)
        if cap is None or lengths.max(initial=0) <= cap:
            return lengths
        row = int((lengths > cap).argmax())
        if not truncate:
            bound = f"max_len is {cap}" if cap == max_len else f"the model's limit is {cap}"
            raise TextError(
                row,
                f"has {lengths[row]} tokens, but {bound}; "
                "cut it with split, or pass truncate=True to drop its end",
            )
        if cap < self.overhead:
            raise ValueError(f"max_len={cap} has no room for BOS and EOS, which truncation keeps")
        return np.minimum(lengths, cap)

    def blank(self, rows: int, width: int) -> Ints:
        return self.resized(unwritten(rows, 0), width)

    def resized(self, ids: Ints, width: int) -> Ints:
        """`ids`, cut or padded to a width."""
        if width == ids.shape[1]:
            return ids
        result, kept = unwritten(len(ids), width), min(width, ids.shape[1])

        def write(rows: slice) -> None:
            result[rows, :kept] = ids[rows, :kept]
            result[rows, kept:] = self.pad_id

        # Most of the time goes to touching new memory, which the cores can share.
        in_threads(write, len(ids), max(_THREAD_VALUES // max(width, 1), 1))
        return result

    def write_bodies(self, ids: Ints, bodies: Ragged, lengths: Ints) -> None:
        """Put as much of each body into `ids` as its row's length has room for."""
        kept = np.maximum(lengths - self.overhead, 0)
        values = bodies.ids
        if kept.sum() != len(values):
            ends = np.cumsum(bodies.lengths) - bodies.lengths + kept
            values = values[np.arange(len(values)) < np.repeat(ends, bodies.lengths)]
        start = len(self.prefix)
        body = mask_of(np.minimum(kept + start, ids.shape[1]), ids.shape[1])
        body[:, :start] = False
        ids[body] = values

    def close(self, ids: Ints, lengths: Ints) -> Tokens:
        """Write the prefix and suffix around the bodies that `ids` holds."""
        if self.overhead and len(rows := np.flatnonzero(lengths)):
            for column, token_id in enumerate(self.prefix):
                ids[rows, column] = token_id
            for back, token_id in enumerate(reversed(self.suffix), 1):
                ids[rows, lengths[rows] - back] = token_id
        return Tokens(ids, mask_of(lengths, ids.shape[1]))

    def pad_bodies(self, bodies: Ragged, max_len: int | None, truncate: bool) -> Tokens:
        lengths = self.fit(bodies.lengths, max_len, truncate)
        ids = self.blank(len(lengths), max_len or int(lengths.max(initial=0)))
        self.write_bodies(ids, bodies, lengths)
        return self.close(ids, lengths)

    def pad_body(self, body: list[int], max_len: int | None, truncate: bool) -> Tokens:
        """`pad_bodies` for one text, where each NumPy call saved is a tenth of the time."""
        row = self.wrap(body)
        if len(row) > (self.cap(max_len) or len(row)):
            return self.pad_bodies(Ragged.of([body]), max_len, truncate)
        ids = np.empty((1, max_len or len(row)), dtype=np.int64)
        mask = np.zeros(ids.shape, dtype=bool)
        ids.fill(self.pad_id)
        ids[0, : len(row)] = row
        mask[0, : len(row)] = True
        return Tokens(ids, mask)

    def pad_rows(self, rows: Ragged, max_len: int | None, truncate: bool) -> Tokens:
        """Pad rows that have their prefix and suffix already."""
        tokens = replace(self, prefix=(), suffix=()).pad_bodies(rows, max_len, truncate)
        if truncate and (size := len(self.suffix)):
            lengths, ends = tokens.mask.sum(axis=1), np.cumsum(rows.lengths)
            for row in np.flatnonzero((lengths < rows.lengths) & (lengths >= size)):
                if tuple(rows.ids[ends[row] - size : ends[row]]) == self.suffix:
                    tokens.ids[row, lengths[row] - size : lengths[row]] = self.suffix
        return tokens
