"""Encoding a corpus into shards, in memory that does not grow with it."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from conditioning.conditioner import Conditioner
from conditioning.corpus.lines import STDIN, LineError
from conditioning.corpus.rows import Corpus, Row
from conditioning.corpus.shards import ShardWriter
from conditioning.errors import TextError
from conditioning.results import Ints, Tokens
from conditioning.tokens.batch import KERNEL_BATCH
from conditioning.tokens.tokenizer import Tokenizer

_BLOCK_ROWS = 8192
# Of the block as a rectangle, since one long text widens all its rows.
_BLOCK_CHARACTERS = 1 << 22
# The most that a shard takes once it is read back and padded.
_SHARD_BYTES = 64 << 20


@dataclass(frozen=True)
class CorpusJob:
    corpus: Corpus
    tokenizer: Tokenizer
    model: Conditioner | None  # None writes ids alone
    max_len: int | None
    truncate: bool

    def write(self, writer: ShardWriter) -> int:
        """Returns the number of rows."""
        total = None
        if self.model and self.corpus.path != STDIN and Path(self.corpus.path).is_file():
            # Tokenizing is a thousandth of the work, so a bad row is found before hours are spent.
            total = sum(len(lines) for lines, _ in self._tokenized())
        done, wait = 0, 0.5 if sys.stderr.isatty() else 10
        with tqdm(total=total, unit=" rows", delay=wait, mininterval=wait, leave=False) as progress:
            for lines, tokens in self._shards():
                states = self.model.condition(tokens).states if self.model else None
                writer.write(lines, tokens, states)
                done += len(lines)
                progress.update(len(lines))
        writer.finish()
        return done

    def _tokenized(self) -> Iterator[tuple[Ints, Tokens]]:
        # Beside an encoder, the kernel would never earn back its set-up.
        most = KERNEL_BATCH - 1 if self.model else _BLOCK_ROWS
        for block in _blocks(self.corpus.rows(), most, self.max_len or 0):
            lines, texts = zip(*block, strict=True)
            try:
                tokens = self.tokenizer.encode_padded(texts, self.max_len, truncate=self.truncate)
            except TextError as error:
                raise LineError(lines[error.row], error.problem) from None
            yield np.array(lines, dtype=np.int64), tokens

    def _shards(self) -> Iterator[tuple[Ints, Tokens]]:
        token_bytes = 4 * self.model.dim if self.model else 8
        for lines, (ids, mask) in self._tokenized():
            step = max(_SHARD_BYTES // (token_bytes * max(ids.shape[1], 1)), 1)
            for start in range(0, len(lines), step):
                rows = slice(start, start + step)
                width = self.max_len or mask[rows].sum(axis=1).max()
                yield lines[rows], Tokens(ids[rows, :width], mask[rows, :width])


def _blocks(rows: Iterable[Row], most: int, least_width: int) -> Iterator[list[Row]]:
    block: list[Row] = []
    width = least_width
    for row in rows:
        width = max(width, len(row[1]))
        if block and (len(block) == most or len(block) * width > _BLOCK_CHARACTERS):
            yield block
            block, width = [], max(least_width, len(row[1]))
        block.append(row)
    if block:
        yield block
