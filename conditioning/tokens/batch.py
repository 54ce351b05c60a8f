"""Encoding normalised texts so that no character is lost: one, or a batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from conditioning.errors import TextError
from conditioning.results import Ragged, Tokens
from conditioning.tokens.engine import Engine
from conditioning.tokens.padding import pad, resized, unwritten
from conditioning.tokens.template import Template

if TYPE_CHECKING:
    from conditioning.tokens.unigram.kernel import UnigramKernel

KERNEL_BATCH = 1000
_SAMPLE = 32
# An engine's own results are many times the size of the ids, so few are held at once.
_ENGINE_BATCH = 8192


@dataclass(frozen=True)
class BodyEncoder:
    engine: Engine
    allow_unknown: bool

    def __post_init__(self) -> None:
        # An engine may put off loading. A file that does not load is to fail now.
        self.engine.encode("")

    def encode(self, text: str, row: int = 0, *, allow_special: bool = False) -> list[int]:
        engine = self.engine
        ids = engine.encode_with_controls(text) if allow_special else engine.encode(text)
        if not self.allow_unknown and (engine.drops_characters or engine.unk_id in ids):
            self._refuse_unknown(text, row, engine.unk_id in ids)
        return ids

    def _refuse_unknown(self, text: str, row: int, has_unk: bool = True) -> None:
        """Raise if `text` has something that the vocabulary lacks."""
        engine = self.engine
        unknown = engine.dropped(text) if engine.drops_characters else []
        if not unknown and has_unk and engine.unk_id in engine.encode(text):
            # WordPiece also gives up on a very long word whose characters it knows.
            unknown = self._unknown(list(text)) or self._unknown(text.split()) or [text]
        if unknown:
            shown = ", ".join(repr(part[:30]) for part in unknown[:20])
            more = f" and {len(unknown) - 20} more" if len(unknown) > 20 else ""
            raise TextError(
                row,
                f"has characters that the tokenizer does not know: {shown}{more}; "
                "rewrite them, or load with allow_unknown=True to go on without them",
            )

    def _unknown(self, parts: list[str]) -> list[str]:
        return [p for p in dict.fromkeys(parts) if self.engine.unk_id in self.engine.encode(p)]

    def encode_batch(self, texts: list[str]) -> Ragged:
        return self._on_engine(texts, range(len(texts)))

    def encode_padded(
        self, texts: list[str], template: Template, max_len: int | None, truncate: bool
    ) -> Tokens:
        kernel = self.engine.kernel if len(texts) >= KERNEL_BATCH else None
        if kernel is None:
            rows = template.wrap_rows(self.encode_batch(texts), max_len, truncate)
            return pad(rows, max_len, template.pad_id)
        # Without max_len the width is not known yet, so it is a guess that is put right after.
        ids = unwritten(len(texts), max_len or self._likely_width(texts, template, kernel))
        room = max((template.cap(ids.shape[1]) or 0) - template.overhead, 0)
        bodies = kernel.write(texts, ids, len(template.prefix), room, template.pad_id)
        left = np.flatnonzero((bodies < 0) if max_len else (bodies < 0) | (bodies > room))
        rest = self._on_engine([texts[row] for row in left], left.tolist())
        bodies[left] = rest.lengths
        lengths = template.fit(bodies, max_len, truncate)
        ids = resized(ids, max_len or int(lengths.max()), template.pad_id)
        if len(left):
            rows = template.wrap_rows(rest, max_len, truncate)
            ids[left] = pad(rows, ids.shape[1], template.pad_id).ids
        return template.close(ids, lengths)

    def _likely_width(self, texts: list[str], template: Template, kernel: "UnigramKernel") -> int:
        sample = texts[:: len(texts) // _SAMPLE]
        longest = int(kernel.write(sample, unwritten(len(sample), 1), 0, 0).max())
        return longest + longest // 2 + template.overhead + 2

    def _on_engine(self, texts: list[str], rows: Sequence[int]) -> Ragged:
        """`rows` numbers the texts for errors."""
        starts = range(0, len(texts), _ENGINE_BATCH)
        engine = self.engine
        bodies = Ragged.join([engine.encode_batch(texts[i : i + _ENGINE_BATCH]) for i in starts])
        if self.allow_unknown:
            return bodies
        if engine.drops_characters and engine.drops_any(texts):
            for row, text in zip(rows, texts, strict=True):
                self._refuse_unknown(text, row)
        if engine.unk_id is not None and (unknown := bodies.ids == engine.unk_id).any():
            index = bodies.row_at(int(unknown.argmax()))
            self._refuse_unknown(texts[index], rows[index])
        return bodies
