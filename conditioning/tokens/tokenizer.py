"""The Tokenizer: an engine under a family's text rules."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from conditioning.common.limits import check_count
from conditioning.errors import TextError, option
from conditioning.results import Chunks, Ragged, Tokens
from conditioning.tokens.batch import BodyEncoder
from conditioning.tokens.engines.json_spec import CHATML
from conditioning.tokens.inputs import (
    Texts,
    check_ids,
    check_range,
    check_text,
    check_texts,
    only_text,
)
from conditioning.tokens.normalizer import Normalizer
from conditioning.tokens.padding import pad, pad_one
from conditioning.tokens.settings import Settings
from conditioning.tokens.template import template_for

if TYPE_CHECKING:
    from conditioning.text.splitting.splitter import Splitter


class Tokenizer:
    """Text to ids, as a model's own code gives them. Made by `load_tokenizer` or `load`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._engine = engine = settings.ruled_engine()
        self._normalizer = Normalizer(settings, engine)
        self._template = template_for(settings, engine)
        self._bodies = BodyEncoder(engine, settings.allow_unknown)

    def __repr__(self) -> str:
        return f"Tokenizer(vocab_size={self.vocab_size}, rules={self._settings.rules.name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokenizer, (self._settings,)

    @property
    def language(self) -> str:
        """The language of its text, as a code such as `en` or `en-gb`."""
        return self._settings.language

    @property
    def vocab_size(self) -> int:
        """The number of ids, added tokens included."""
        return self._engine.vocab_size

    @property
    def bos_id(self) -> int | None:
        """The id that `encode` puts first, if it adds one."""
        return self._template.prefix[0] if self._template.prefix else None

    @property
    def eos_id(self) -> int | None:
        """The id that `encode` puts last, if it adds one."""
        return self._template.suffix[-1] if self._template.suffix else None

    @property
    def pad_id(self) -> int:
        """The id of padded positions. It is `vocab_size` where the model names no pad token."""
        return self._template.pad_id

    @property
    def unk_id(self) -> int | None:
        """The id that stands for an unknown character, if the vocabulary has one."""
        return self._engine.unk_id

    def normalize(self, text: str) -> str:
        """The text as it gets tokenized: spelt out, under the rules, and maybe as phonemes.

        `encode` does this itself, and twice is not the same as once.
        """
        return self._normalizer(check_text(text))

    def encode(self, text: str, *, allow_special: bool = False) -> list[int]:
        """Normalise, tokenize, and add BOS and EOS. Blank text gives `[]`."""
        return self._template.wrap(self._body(text, allow_special))

    def _body(self, text: str, allow_special: bool = False) -> list[int]:
        text = self._template.surround(self.normalize(text))
        return self._bodies.encode(text, allow_special=allow_special)

    def count_tokens(self, text: str) -> int:
        """The number of ids that `encode` gives, BOS and EOS included."""
        return len(self.encode(text))

    def encode_padded(
        self, text: Texts, max_len: int | None = None, *, truncate: bool = False
    ) -> Tokens:
        """One text or many as `[batch, time]` ids and mask; `time` is `max_len` or the longest."""
        if max_len is not None:
            max_len = check_count("max_len", max_len)
        if (only := only_text(text)) is not None:
            row = self._template.wrap_one(self._body(only), max_len, truncate)
            return pad_one(row, max_len, self._template.pad_id)
        return pad(self._rows(text, max_len, truncate), max_len, self._template.pad_id)

    def _rows(self, text: Texts, max_len: int | None, truncate: bool) -> Ragged:
        """`encode_padded` before its padding."""
        if (only := only_text(text)) is not None:
            return Ragged.of([self._template.wrap_one(self._body(only), max_len, truncate)])
        bodies = self._bodies.encode_batch(self._normalized(text))
        return self._template.wrap_rows(bodies, max_len, truncate)

    def _normalized(self, text: Texts) -> list[str]:
        return self._template.surround_all(self._normalizer.batch(check_texts(text)))

    def pad(
        self, rows: Iterable[Sequence[int]], max_len: int | None = None, *, truncate: bool = False
    ) -> Tokens:
        """Pad lists of ids, such as `encode` gives. Nothing is added to them."""
        if max_len is not None:
            max_len = check_count("max_len", max_len)
        ragged = Ragged.join([Ragged(ids, np.array([len(ids)])) for ids in map(check_ids, rows)])
        fitted = self._template.fit_rows(check_range(ragged, self.vocab_size), max_len, truncate)
        return pad(fitted, max_len, self.pad_id)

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
            content = self._normalizer(check_text(message["content"], row), row)
            ids += [start, *encode(f"{role}\n{content}", row), end, *encode("\n")]
        return [*ids, start, *encode("assistant\n")] if add_generation_prompt else ids

    def _chat_marker(self, token: str) -> int:
        token_id = self.token_to_id(token)
        if token_id is None or not self.is_special(token_id):
            raise ValueError(f"ChatML needs the control token {token}, which this tokenizer lacks")
        return token_id

    def decode(self, ids: Sequence[int] | Any) -> str:
        """The text of one row of ids, without control and pad ids."""
        template = self._template
        body = template.unwrap(list(map(self._checked, check_ids(ids).tolist())))
        text = self._engine.decode([each for each in body if not self.is_special(each)])
        return text.removeprefix(template.lead).removesuffix(template.trail)

    def token_to_id(self, token: str) -> int | None:
        """A piece's id, or None if the vocabulary has no such piece."""
        return self._engine.token_to_id(check_text(token))

    def id_to_token(self, token_id: int) -> str | None:
        """An id's piece. A pad id beyond the vocabulary has none."""
        if self._checked(token_id) == self.vocab_size:
            return None
        return self._engine.id_to_token(int(token_id))

    def is_special(self, token_id: int) -> bool:
        """Whether an id is a control or pad id, which stands for no text."""
        return self._checked(token_id) in self._engine.control_ids or token_id == self.vocab_size

    def _checked(self, token_id: int) -> int:
        if not hasattr(token_id, "__index__"):
            raise TypeError(f"an id must be an integer, not {type(token_id).__name__}")
        if not 0 <= token_id < self.vocab_size and token_id != self.pad_id:
            raise ValueError(
                f"the id {token_id} is out of range: ids go from 0 to {self.vocab_size - 1}"
            )
        return int(token_id)

    def split(
        self,
        text: str,
        max_tokens: int | None = None,
        *,
        language: str | None = None,
        markup: str | None = None,
    ) -> Chunks:
        """Cut a text where a speaker would pause, into chunks of at most `max_tokens` ids.

        `markup` reads it as `"markdown"`, `"html"`, `"aozora"`, `"subtitles"` or `"lines"`.
        """
        return self._splitter(max_tokens, language, live=False, markup=markup).finish(text)

    def splitter(
        self,
        max_tokens: int | None = None,
        *,
        language: str | None = None,
        markup: str | None = None,
        pace: str = "sentence",
    ) -> "Splitter":
        """`split` for text that is still being written: call `feed(delta)`, then `flush()`.

        `pace` releases a chunk at each `"sentence"`, the first one already at a `"clause"`, or
        after the first sentence only when the budget is `"full"`.
        """
        return self._splitter(max_tokens, language, live=True, markup=markup, pace=pace)

    def _splitter(self, max_tokens: int | None, language: str | None, **options: Any) -> "Splitter":
        from conditioning.text.splitting.splitter import Splitter  # Its libraries load slowly.

        if max_tokens is None:
            max_tokens = self._template.cap(self._settings.rules.max_tokens)
        budget = check_count("max_tokens", max_tokens)
        if budget != self._template.cap(budget):
            raise ValueError(
                f"{option('max_tokens', budget)} is over the model's limit of "
                f"{self._template.limit}"
            )
        if budget <= self._template.overhead:
            raise ValueError(
                f"{option('max_tokens', budget)} is too small for even one grapheme: "
                f"BOS and EOS take {self._template.overhead}"
            )
        language = self.language if language is None else language
        return Splitter(self._count_any, budget, language, **options)

    def _count_any(self, text: str) -> int:
        """`count_tokens` for the splitter, which counts an unknown character and goes on."""
        template, engine = self._template, self._engine
        try:
            text = template.surround(self._normalizer(text))
        except TextError:  # A span that cannot be spelt out is for `encode` to refuse.
            text = template.surround(self._normalizer.unspelled(text))
        count = len(self._bodies.source.encode(text))
        if engine.drops_characters:
            count += sum(map(text.count, engine.dropped(text)))
        return count and count + template.overhead
