"""Encoding a corpus into shards, in memory that does not grow with it."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from conditioning.conditioner import Conditioner
from conditioning.corpus.blocks import Block, BlockTokenizer
from conditioning.corpus.lines import LineError
from conditioning.corpus.rows import Corpus
from conditioning.corpus.shard_file import key_tensors
from conditioning.corpus.writer import ShardWriter
from conditioning.errors import TextError
from conditioning.results import Floats, Tokens

_ID_BLOCK_ROWS = 8192
# An encoder is slow, so its shards are small: a run that is stopped loses one.
_STATE_BLOCK_ROWS = 1024
# The most that a shard takes once it is read back and padded.
_SHARD_BYTES = 64 << 20


@dataclass(frozen=True)
class CorpusJob:
    corpus: Corpus
    tokenizer: BlockTokenizer
    model: Conditioner | None  # None writes ids alone
    is_table: bool  # Then a token's state does not depend on its neighbours or its place.
    store: str

    def write(self, writer: ShardWriter) -> None:
        """Write the rows after those that `writer` has, and finish its run."""
        try:
            self._write_rows(writer)
        except (ValueError, OverflowError) as error:
            # The same input would fail again, and no other may resume the run.
            if type(error) in (LineError, ValueError, OverflowError):
                writer.give_up()
            raise
        writer.finish()

    def _write_rows(self, writer: ShardWriter) -> None:
        total, first_bad = None, None
        if self.model and self.corpus.is_file:
            # Tokenizing is a thousandth of the work, so a bad row is found before hours are spent.
            total = writer.rows + sum(len(block.lines) for block, _ in self._blocks(writer))
        wait = 0.5 if sys.stderr.isatty() else 10
        with tqdm(
            total=total,
            initial=writer.rows,
            unit=" rows",
            delay=wait,
            mininterval=wait,
            leave=False,
        ) as progress:
            for block, bad in self._blocks(writer):
                if bad:
                    writer.skip(bad)
                    first_bad = first_bad or bad[0]
                for shard in self._shards(block):
                    width = self.tokenizer.max_len or int(shard.lengths.max())
                    writer.write(self._tensors(shard), width, self.tokenizer.pad_id)
                    progress.update(len(shard.lines))
        if not writer.rows:
            raise ValueError(
                f"every row of the input is bad: {first_bad}"
                if first_bad
                else "the input has no rows"
            )

    def _blocks(self, writer: ShardWriter) -> Iterator[tuple[Block, list[LineError]]]:
        most = _STATE_BLOCK_ROWS if self.model else _ID_BLOCK_ROWS
        return self.tokenizer.blocks(self.corpus.rows(), most, after_line=writer.last_line)

    def _shards(self, block: Block) -> Iterator[Block]:
        """Where a shard ends depends only on its own rows, so a resumed run cuts alike."""
        most_tokens = _SHARD_BYTES // (4 * self.model.dim if self.model else 8)
        while count := len(block.lines):
            widths = np.maximum.accumulate(np.maximum(block.lengths, self.tokenizer.max_len or 1))
            fitting = np.count_nonzero(widths * np.arange(1, count + 1) <= most_tokens)
            shard, block = block.split(max(int(fitting), 1))
            yield shard

    def _tensors(self, shard: Block) -> dict[str, np.ndarray]:
        tensors: dict[str, np.ndarray] = {
            "lines": shard.lines,
            "lengths": shard.lengths,
            "ids": shard.ids,
        }
        if self.corpus.key_column:
            tensors |= key_tensors([str(key) for key in shard.keys])
        if self.model:
            tensors["states"] = self._stored(self._states(self.model, shard), shard)
            # What a padded position holds: zeros, or the pad row of a table.
            padding = Tokens(np.full((1, 1), self.tokenizer.pad_id), np.zeros((1, 1), dtype=bool))
            tensors["pad_state"] = self.model.condition(padding).states[0, 0]
        return tensors

    def _states(self, model: Conditioner, shard: Block) -> Floats:
        """Those of the real tokens, end to end."""
        if self.is_table:  # Padding them, and taking it off again, would be most of the work.
            ids = shard.ids[:, None]
            states = model.condition(Tokens(ids, np.ones(ids.shape, dtype=bool))).states
            return states.reshape(-1, model.dim)
        try:
            states, mask = model.condition(shard.padded(self.tokenizer.pad_id))
        except TextError as error:
            raise LineError(int(shard.lines[error.row]), error.problem) from None
        return states[mask]

    def _stored(self, states: Floats, shard: Block) -> np.ndarray:
        try:
            with np.errstate(over="raise"):
                return states.astype(self.store, copy=False)
        except FloatingPointError:
            largest = np.abs(states).max(axis=1)
            token = int(largest.argmax())
            line = shard.lines[np.searchsorted(shard.lengths.cumsum(), token, side="right")]
            raise OverflowError(
                f"line {line} has a state of size {largest[token]:,.0f}, and float16 ends at "
                "65,504; use --store float32"
            ) from None
