"""What surrounds a text's own ids: BOS and EOS, within the length limit."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from conditioning.errors import TextError, option
from conditioning.results import Ints, Ragged
from conditioning.tokens.engine import Engine
from conditioning.tokens.engines.symbols import SymbolEngine
from conditioning.tokens.settings import Settings

_LOOKS_LIKE_CONTROL = re.compile(r"<\|\w+\|>|\[\w+\]")


@dataclass(frozen=True)
class Template:
    """What surrounds a text's own ids, its body. An empty body gets no prefix or suffix."""

    prefix: tuple[int, ...]
    suffix: tuple[int, ...]
    pad_id: int
    limit: int | None = None  # the most tokens that the model takes
    # Plain text next to the user's is encoded with it, since a piece may span the two.
    lead: str = ""
    trail: str = ""
    # Their ids alone, for truncation to keep.
    lead_ids: tuple[int, ...] = ()
    trail_ids: tuple[int, ...] = ()

    @property
    def overhead(self) -> int:
        return len(self.prefix) + len(self.suffix)

    def surround(self, text: str) -> str:
        """What the engine encodes of a normalised text. Blank text has no tokens."""
        return f"{self.lead}{text}{self.trail}" if text and not text.isspace() else ""

    def surround_all(self, texts: list[str]) -> list[str]:
        if self.lead or self.trail or any(map(str.isspace, texts)):
            return list(map(self.surround, texts))
        return texts

    def unwrap(self, row: list[int]) -> list[int]:
        """The body of a row that may be padded. A row without the prefix is left as it is."""
        if tuple(row[: len(self.prefix)]) != self.prefix:
            return [] if set(row) == {self.pad_id} else row
        size, end = len(self.suffix), len(row)
        while end and row[end - 1] == self.pad_id and tuple(row[end - size : end]) != self.suffix:
            end -= 1
        has_suffix = tuple(row[end - size : end]) == self.suffix
        return row[len(self.prefix) : end - size * has_suffix]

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
            bound = (
                f"{option('max_len')} is {cap}" if cap == max_len else f"the model's limit is {cap}"
            )
            raise TextError(
                row,
                f"has {lengths[row]} tokens, but {bound}; "
                f"cut it with split, or pass {option('truncate', True)} to drop its end",
            )
        if cap < (kept := self.overhead + len(self.lead_ids) + len(self.trail_ids)):
            raise ValueError(
                f"{option('max_len', cap)} has no room for BOS and EOS, which truncation keeps: "
                f"the tokens around a text are {kept}"
            )
        return np.minimum(lengths, cap)

    def wrap_one(self, body: list[int], max_len: int | None, truncate: bool) -> list[int]:
        row = self.wrap(body)
        if len(row) <= (self.cap(max_len) or len(row)):
            return row
        return list(self.wrap_rows(Ragged.of([body]), max_len, truncate).ids)

    def wrap_rows(self, bodies: Ragged, max_len: int | None, truncate: bool) -> Ragged:
        if not self.overhead and bodies.longest <= (self.cap(max_len) or bodies.longest):
            return bodies
        lengths = self.fit(bodies.lengths, max_len, truncate)
        whole, bodies = bodies, bodies.shortened(np.maximum(lengths - self.overhead, 0))
        if self.trail_ids:
            cut_ends = np.cumsum(bodies.lengths)[bodies.lengths < whole.lengths, None]
            bodies.ids[cut_ends + np.arange(-len(self.trail_ids), 0)] = self.trail_ids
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
        lengths = Template((), (), self.pad_id, self.limit).fit(rows.lengths, max_len, truncate)
        fitted = rows.shortened(lengths)
        if truncate and (size := len(ending := self.trail_ids + self.suffix)):
            ends, new_ends = np.cumsum(rows.lengths), np.cumsum(lengths)
            for row in np.flatnonzero((lengths < rows.lengths) & (lengths >= size)):
                if tuple(rows.ids[ends[row] - size : ends[row]]) == ending:
                    fitted.ids[new_ends[row] - size : new_ends[row]] = ending
        return fitted


def template_for(settings: Settings, engine: Engine) -> Template:
    """What the rules put around a text. Without rules, the tokenizer's files decide."""
    rules = settings.rules

    def find(role: str, spellings: Sequence[str]) -> tuple[int, ...]:
        declared = [engine.roles[role]] if role in engine.roles else []
        found = map(engine.token_to_id, [*declared, *spellings])
        return tuple(token_id for token_id in found if token_id is not None)[:1]

    def required(role: str, spellings: Sequence[str]) -> tuple[int, ...]:
        if spellings and not find(role, spellings):
            raise settings.misfit(f"the {role.upper()} token {spellings[-1]}")
        return find(role, spellings) if spellings else ()

    lead = trail = ""
    if rules.name is None:
        (prefix, suffix), pad = engine.template, find("pad", ())
    else:
        before, after = rules.template.replace("{language}", settings.language).split("{text}")
        opening, closing = _parts(before, settings, engine), _parts(after, settings, engine)
        if not isinstance(engine, SymbolEngine):
            lead, trail = str(opening.pop()), str(closing.pop(0))
        prefix = (*required("bos", rules.bos), *_ids(opening, settings, engine))
        suffix = (*_ids(closing, settings, engine), *required("eos", rules.eos))
        pad = (find("pad", rules.pad) or find("eos", ())) if rules.pad else ()
    pad_id = next(i for i in (settings.pad_id, *pad, engine.vocab_size) if i is not None)
    limit = min(filter(None, (settings.limit, rules.limit)), default=None)
    plain_ids = (tuple(_ids([text], settings, engine)) for text in (lead, trail))
    prefix = prefix if settings.add_bos else ()
    return Template(prefix, suffix, pad_id, limit, lead, trail, *plain_ids)


def _parts(text: str, settings: Settings, engine: Engine) -> list[str | int]:
    """Plain text and the ids of control tokens in turn, with text first and last."""
    controls = {engine.id_to_token(index): index for index in engine.control_ids} if text else {}
    spellings = sorted(filter(None, controls), key=len, reverse=True)
    parts = re.split(f"({'|'.join(map(re.escape, spellings)) or '(?!)'})", text)
    for plain in parts[::2]:
        for token in _LOOKS_LIKE_CONTROL.findall(plain):
            if engine.token_to_id(token) is None:
                raise settings.misfit(f"the token {token}")
    return [controls[part] if index % 2 else part for index, part in enumerate(parts)]


def _ids(parts: list[str | int], settings: Settings, engine: Engine) -> Iterator[int]:
    for part in parts:
        if isinstance(part, int):
            yield part
        elif part:
            if engine.unk_id in (ids := engine.encode(part)) or engine.dropped(part):
                raise settings.misfit(f"the characters of {part!r}")
            yield from ids
