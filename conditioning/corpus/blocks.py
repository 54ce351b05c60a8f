"""Tokenizing a corpus's rows, a block at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from conditioning.corpus.lines import LineError, Row, Rows
from conditioning.errors import TextError
from conditioning.results import Ints, Tokens, mask_of
from conditioning.tokens.tokenizer import Tokenizer

# Of the block as a rectangle, since one long text widens all its rows.
_BLOCK_CHARACTERS = 1 << 22
# A batch that has a bad row is tried again in this many parts.
_PARTS = 8


class Block(NamedTuple):
    """Rows that are tokenized."""

    lines: Ints
    keys: Sequence[str | None]
    lengths: Ints
    ids: Ints  # all rows, end to end

    @staticmethod
    def join(blocks: list["Block"]) -> "Block":
        if len(blocks) == 1:
            return blocks[0]
        none = np.empty(0, dtype=np.int64)
        lines, keys, lengths, ids = zip(Block(none, (), none, none), *blocks, strict=True)
        flat_keys = [key for part in keys for key in part]
        return Block(np.hstack(lines), flat_keys, np.hstack(lengths), np.hstack(ids))

    def split(self, rows: int) -> tuple["Block", "Block"]:
        tokens = self.lengths[:rows].sum()
        return (
            Block(self.lines[:rows], self.keys[:rows], self.lengths[:rows], self.ids[:tokens]),
            Block(self.lines[rows:], self.keys[rows:], self.lengths[rows:], self.ids[tokens:]),
        )

    def padded(self, pad_id: int) -> Tokens:
        mask = mask_of(self.lengths, int(self.lengths.max()))
        ids = np.full(mask.shape, pad_id, dtype=np.int64)
        ids[mask] = self.ids
        return Tokens(ids, mask)


@dataclass(frozen=True)
class BlockTokenizer:
    tokenizer: Tokenizer
    max_len: int | None
    truncate: bool
    skip_bad: bool

    @property
    def pad_id(self) -> int:
        return self.tokenizer.pad_id

    def blocks(
        self, rows: Rows, most: int, after_line: int
    ) -> Iterator[tuple[Block, list[LineError]]]:
        """Each block with the bad rows among it, in order. Without `skip_bad`, one raises."""
        for good, bad in self._gathered(rows, most):
            if after_line:
                good = [row for row in good if row[0] > after_line]
                bad = [error for error in bad if error.line > after_line]
            block = Block.join(list(self._tokenized(good, bad)))
            yield block, sorted(bad, key=lambda error: error.line)

    def _gathered(self, rows: Rows, most: int) -> Iterator[tuple[list[Row], list[LineError]]]:
        good: list[Row] = []
        bad: list[LineError] = []
        width, room = self.max_len or 1, 0
        for row in rows:
            if isinstance(row, LineError):
                if not self.skip_bad:
                    raise row
                bad.append(row)
                if len(bad) == most:
                    yield good, bad
                    good, bad = [], []
                continue
            if len(row[1]) > width or len(good) >= room:
                width = max(width, len(row[1]))
                if good and len(good) >= min(most, _BLOCK_CHARACTERS // width):
                    yield good, bad
                    good, bad, width = [], [], max(self.max_len or 1, len(row[1]))
                room = min(most, _BLOCK_CHARACTERS // width)
            good.append(row)
        yield good, bad

    def _tokenized(self, rows: list[Row], bad: list[LineError]) -> Iterator[Block]:
        if not rows:
            return
        lines, texts, keys = zip(*rows, strict=True)
        try:
            ids, mask = self.tokenizer.encode_padded(texts, self.max_len, truncate=self.truncate)
        except TextError as error:
            bad.append(LineError(lines[error.row], error.problem))
            if not self.skip_bad:
                raise bad[-1] from None
            rest = rows[: error.row] + rows[error.row + 1 :]
        else:
            yield Block(np.array(lines, dtype=np.int64), keys, mask.sum(axis=1), ids[mask])
            return
        # An error names one row, so trying the whole rest again would take quadratic time.
        step = len(rest) // _PARTS + 1
        for start in range(0, len(rest), step):
            yield from self._tokenized(rest[start : start + step], bad)
