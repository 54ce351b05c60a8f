"""What surrounds a text's own ids: BOS and EOS, within the length limit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from conditioning.errors import FormatError, TextError
from conditioning.results import Ints, Ragged, Tokens, mask_of
from conditioning.text.rules import Rules
from conditioning.tokens.engine import Engine


@dataclass(frozen=True)
class Template:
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

    def wrap_one(self, body: list[int], max_len: int | None, truncate: bool) -> list[int]:
        row = self.wrap(body)
        if len(row) <= (self.cap(max_len) or len(row)):
            return row
        return list(self.wrap_rows(Ragged.of([body]), max_len, truncate).ids)

    def wrap_rows(self, bodies: Ragged, max_len: int | None, truncate: bool) -> Ragged:
        lengths = self.fit(bodies.lengths, max_len, truncate)
        bodies = bodies.shortened(np.maximum(lengths - self.overhead, 0))
        if not self.overhead:
            return bodies
        ids = np.full(lengths.sum(), -1, dtype=np.int64)
        filled = lengths[lengths > 0]
        ends = np.cumsum(filled)[:, None]
        ids[ends - filled[:, None] + np.arange(len(self.prefix))] = self.prefix
        ids[ends + np.arange(-len(self.suffix), 0)] = self.suffix
        ids[ids < 0] = bodies.ids
        return Ragged(ids, lengths)

    def fit_rows(self, rows: Ragged, max_len: int | None, truncate: bool) -> Ragged:
        """Bring rows that have their prefix and suffix already within the limits."""
        lengths = replace(self, prefix=(), suffix=()).fit(rows.lengths, max_len, truncate)
        fitted = rows.shortened(lengths)
        if truncate and (size := len(self.suffix)):
            ends, new_ends = np.cumsum(rows.lengths), np.cumsum(lengths)
            for row in np.flatnonzero((lengths < rows.lengths) & (lengths >= size)):
                if tuple(rows.ids[ends[row] - size : ends[row]]) == self.suffix:
                    fitted.ids[new_ends[row] - size : new_ends[row]] = self.suffix
        return fitted

    def close(self, ids: Ints, lengths: Ints) -> Tokens:
        """Write the prefix and suffix around the bodies that `ids` holds."""
        if self.overhead and len(rows := np.flatnonzero(lengths)):
            for column, token_id in enumerate(self.prefix):
                ids[rows, column] = token_id
            for back, token_id in enumerate(reversed(self.suffix), 1):
                ids[rows, lengths[rows] - back] = token_id
        return Tokens(ids, mask_of(lengths, ids.shape[1]))


def template_for(engine: Engine, rules: Rules) -> Template:
    """The BOS, EOS and pad that rules ask for. Without rules, the tokenizer's files decide."""

    def find(role: str, spellings: Sequence[str]) -> tuple[int, ...]:
        declared = [engine.roles[role]] if role in engine.roles else []
        found = map(engine.token_to_id, [*declared, *spellings])
        return tuple(token_id for token_id in found if token_id is not None)[:1]

    def required(role: str, spellings: Sequence[str]) -> tuple[int, ...]:
        if spellings and not find(role, spellings):
            raise FormatError(
                f"the rules {rules.name!r} need the {role.upper()} token {spellings[-1]}, which "
                f"{engine.label} lacks; the tokenizer does not fit them"
            )
        return find(role, spellings) if spellings else ()

    if rules.name is None:
        (prefix, suffix), pad = engine.template, find("pad", ())
    else:
        prefix, suffix = required("bos", rules.bos), required("eos", rules.eos)
        pad = (find("pad", rules.pad) or find("eos", ())) if rules.pad else ()
    return Template(prefix, suffix, pad[0] if pad else engine.vocab_size)
