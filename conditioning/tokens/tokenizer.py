"""The Tokenizer: an engine under a family's text rules."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from conditioning.errors import FormatError
from conditioning.limits import check_count
from conditioning.results import Chunks, Tokens
from conditioning.text.rules import Rules
from conditioning.tokens.batch import BodyEncoder
from conditioning.tokens.engine import Engine, Ragged
from conditioning.tokens.inputs import Texts, check_ids, check_range, check_text, check_texts
from conditioning.tokens.json_spec import CHATML
from conditioning.tokens.padding import Frame

if TYPE_CHECKING:
    from conditioning.text.splitter import Splitter


def frame_for(engine: Engine, rules: Rules) -> Frame:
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
    return Frame(prefix, suffix, pad[0] if pad else engine.vocab_size)


@dataclass(frozen=True, eq=False, repr=False)
class Tokenizer:
    """Text to ids, as a model's own code gives them. Made by `load_tokenizer` or `load`."""

    engine: Engine
    rules: Rules
    frame: Frame
    allow_unknown: bool = False
    _bodies: BodyEncoder = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_bodies", BodyEncoder(self.engine, self.allow_unknown))

    @classmethod
    def of(cls, engine: Engine, rules: Rules, allow_unknown: bool) -> "Tokenizer":
        if rules.split_on_whitespace:
            engine = engine.splitting_on_whitespace()
        return cls(engine, rules, frame_for(engine, rules), allow_unknown)

    def __repr__(self) -> str:
        return f"Tokenizer(vocab_size={self.vocab_size}, rules={self.rules.name!r})"

    @property
    def vocab_size(self) -> int:
        return self.engine.vocab_size

    @property
    def bos_id(self) -> int | None:
        """The id that `encode` puts first, if it adds one."""
        return self.frame.prefix[0] if self.frame.prefix else None

    @property
    def eos_id(self) -> int | None:
        """The id that `encode` puts last, if it adds one."""
        return self.frame.suffix[-1] if self.frame.suffix else None

    @property
    def pad_id(self) -> int:
        return self.frame.pad_id

    @property
    def unk_id(self) -> int | None:
        return self.engine.unk_id

    def normalize(self, text: str) -> str:
        """The rules alone. `encode` applies them itself, and twice is not the same as once."""
        return self.rules.normalize(check_text(text))

    def encode(self, text: str, *, allow_special: bool = False) -> list[int]:
        """Normalise, tokenize, and add BOS and EOS. Blank text gives `[]`."""
        return self.frame.wrap(self._body(text, allow_special))

    def _body(self, text: str, allow_special: bool = False) -> list[int]:
        text = self.normalize(text)
        return [] if text.isspace() else self._bodies.encode(text, allow_special=allow_special)

    def count_tokens(self, text: str) -> int:
        return len(self.encode(text))

    def encode_padded(
        self, text: Texts, max_len: int | None = None, *, truncate: bool = False
    ) -> Tokens:
        """One text or many as `[batch, time]` ids and mask; `time` is `max_len` or the longest."""
        if max_len is not None:
            max_len = check_count("max_len", max_len)
        if isinstance(text, str):
            return self.frame.pad_body(self._body(text), max_len, truncate)
        texts = self.rules.normalize_batch(check_texts(text))
        if any(map(str.isspace, texts)):
            texts = ["" if each.isspace() else each for each in texts]
        return self._bodies.encode_padded(texts, self.frame, max_len, truncate)

    def pad(
        self, rows: Iterable[Sequence[int]], max_len: int | None = None, *, truncate: bool = False
    ) -> Tokens:
        """Pad lists of ids, such as `encode` gives. Nothing is added to them."""
        if max_len is not None:
            max_len = check_count("max_len", max_len)
        ragged = Ragged.join([Ragged(ids, np.array([len(ids)])) for ids in map(check_ids, rows)])
        return self.frame.pad_rows(check_range(ragged, self.vocab_size), max_len, truncate)

    def encode_chat(
        self, messages: Iterable[Mapping[str, str]], *, add_generation_prompt: bool = False
    ) -> list[int]:
        """ChatML ids for `[{"role": "user", "content": "Hello."}, ...]`."""
        start, end = map(self._chat_marker, CHATML)
        encode = self._bodies.encode
        ids: list[int] = []
        for row, message in enumerate(messages):
            if not isinstance(message, Mapping) or not {"role", "content"} <= message.keys():
                raise TypeError(f"message {row} must be a mapping with 'role' and 'content'")
            role = check_text(message["role"], row)
            if role.splitlines() != [role]:
                raise ValueError(f"the role of message {row} must be one line, not {role!r}")
            content = self.rules.normalize(check_text(message["content"], row))
            ids += [start, *encode(f"{role}\n{content}", row), end, *encode("\n")]
        return [*ids, start, *encode("assistant\n")] if add_generation_prompt else ids

    def _chat_marker(self, token: str) -> int:
        token_id = self.token_to_id(token)
        if token_id is None or not self.is_special(token_id):
            raise ValueError(f"ChatML needs the control token {token}, which this tokenizer lacks")
        return token_id

    def decode(self, ids: Sequence[int] | Any) -> str:
        """The text of one row of ids, without control and pad ids."""
        kept = [each for each in check_ids(ids).tolist() if not self.is_special(each)]
        return self.engine.decode(kept)

    def token_to_id(self, token: str) -> int | None:
        return self.engine.token_to_id(check_text(token))

    def id_to_token(self, token_id: int) -> str | None:
        """An id's piece. A pad id beyond the vocabulary has none."""
        if self._checked(token_id) == self.vocab_size:
            return None
        return self.engine.id_to_token(int(token_id))

    def is_special(self, token_id: int) -> bool:
        """Whether an id is a control or pad id, which stands for no text."""
        return self._checked(token_id) in self.engine.control_ids or token_id == self.vocab_size

    def _checked(self, token_id: int) -> int:
        if not hasattr(token_id, "__index__"):
            raise TypeError(f"an id must be an integer, not {type(token_id).__name__}")
        if not 0 <= token_id < self.vocab_size and token_id != self.pad_id:
            raise ValueError(
                f"the id {token_id} is out of range: ids go from 0 to {self.vocab_size - 1}"
            )
        return int(token_id)

    def split(
        self, text: str, max_tokens: int | None = None, *, language: str | None = None
    ) -> Chunks:
        """Cut a text where a speaker would pause, into chunks of at most `max_tokens` ids."""
        return self._splitter(max_tokens, language, live=False).finish(text)

    def splitter(self, max_tokens: int | None = None, *, language: str | None = None) -> "Splitter":
        """`split` for text that is still being written: call `feed(delta)`, then `flush()`."""
        return self._splitter(max_tokens, language, live=True)

    def _splitter(self, max_tokens: int | None, language: str | None, live: bool) -> "Splitter":
        from conditioning.text.splitter import Splitter  # Only splitting needs its libraries.

        if max_tokens is None:
            max_tokens = self.frame.cap(self.rules.max_tokens)
        budget = check_count("max_tokens", max_tokens)
        if budget <= self.frame.overhead:
            raise ValueError(
                f"max_tokens={budget} is too small for even one grapheme: "
                f"BOS and EOS take {self.frame.overhead}"
            )
        language = self.rules.language if language is None else language
        return Splitter(self.count_tokens, budget, language, live=live)
