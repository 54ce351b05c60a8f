"""A `tokenizer.json`, on the tokenizers library."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from conditioning.results import Ragged
from conditioning.tokens.engine import Engine
from conditioning.tokens.engines import json_spec
from conditioning.tokens.engines.json_backend import IS_COMPILED, Backend, load_backend
from conditioning.tokens.engines.json_losses import character_test, deletion_finder
from conditioning.tokens.engines.json_spec import Spec
from conditioning.tokens.engines.json_words import phrases, word_cut
from conditioning.tokens.engines.losses import LostCharacters
from conditioning.tokens.engines.panics import loading
from conditioning.tokens.engines.rare_pieces import RarePieces
from conditioning.tokens.engines.spelling import spell
from conditioning.tokens.padding import with_rows


@dataclass(frozen=True)
class JsonSource:
    """The files' content, and the changes that rules make to it."""

    text: str
    config: Mapping[str, Any]  # tokenizer_config.json
    label: str
    tags: frozenset[str] | None = None
    rare_pieces: RarePieces | None = None
    split_on_whitespace: bool = False

    def changed(self, spec: Spec) -> Spec:
        """`spec` itself, if nothing changes."""
        spec = json_spec.mark_special(spec, json_spec.control_tokens(spec, self.config, self.tags))
        if self.rare_pieces:
            vocab = self.rare_pieces.rescored(spec["model"]["vocab"])
            spec = json_spec.with_vocabulary(spec, vocab)
        return self.with_whitespace_rule(spec)

    def with_whitespace_rule(self, spec: Spec) -> Spec:
        return json_spec.split_on_whitespace(spec) if self.split_on_whitespace else spec


class JsonEngine(Engine):
    """The library loads at first use, so an engine that rules change is loaded only once.

    Three things keep control ids from text. The library does not match added tokens that are
    marked special. A Unigram model matches them itself, so such a text goes to a twin without
    them. And a control id that any model still gives is spelt out in other pieces.
    """

    def __init__(self, source: JsonSource, parsed: Spec | None = None) -> None:
        self.label = source.label
        self.source = source
        self._parsed: Spec | None = parsed or json_spec.parse(source.text, self.label)
        with loading(self.label):
            spec = self._parsed
            json_spec.check_steps(spec, self.label)
            self.vocab_size = json_spec.vocab_size(spec)
            self.roles = json_spec.roles(source.config)
            self.template = json_spec.template(spec)
            self.is_unigram = json_spec.is_unigram(spec)
            self._names = json_spec.control_tokens(spec, source.config, source.tags)
            outline = json_spec.without_vocabulary(json_spec.mark_special(spec, self._names))
            self._outline = source.with_whitespace_rule(outline)
            # Version 1 of the library remembers words itself.
            self.word_cut = None if IS_COMPILED else word_cut(self._outline)
            self.phrases = phrases(self._outline)

    def __reduce__(self) -> tuple[Any, ...]:
        return JsonEngine, (self.source,)

    @cached_property
    def _backend(self) -> Backend:
        parsed = self._parsed or json_spec.parse(self.source.text, self.label)
        self._parsed = None  # It is many times the size of the text.
        spec = self.source.changed(parsed)
        return load_backend(spec, self.label, self.source.text if spec is parsed else None)

    @cached_property
    def _twin(self) -> Backend:
        spec = self.source.changed(json_spec.parse(self.source.text, self.label))
        return load_backend(json_spec.blank_pieces(spec, self.control_ids), self.label)

    @cached_property
    def unk_id(self) -> int | None:  # type: ignore[override]
        model = self._outline["model"]
        return self.token_to_id(name) if (name := model.get("unk_token")) else model.get("unk_id")

    @cached_property
    def control_ids(self) -> frozenset[int]:
        named = map(self.token_to_id, self._names)
        found = [*named, self.unk_id, *self.template[0], *self.template[1]]
        return frozenset(token_id for token_id in found if token_id is not None)

    @cached_property
    def splits(self) -> dict[int, list[int]]:
        """The pieces that always give way to their parts."""
        rare = self.source.rare_pieces
        return rare.split_ids(self, self._backend.encode) if rare else {}

    @cached_property
    def _watched(self) -> frozenset[int]:
        """The ids that cannot stay as the library gives them."""
        return self.control_ids.union(self.splits)

    def encode(self, text: str) -> list[int]:
        ids = self._backend.encode(text)
        if self._watched.isdisjoint(ids):
            return ids
        if self.is_unigram and not self.control_ids.isdisjoint(ids):
            ids = self._twin.encode(text)
        return [part for each in self._split(ids) for part in self._as_text(each)]

    def _split(self, ids: list[int]) -> list[int]:
        return [part for each in ids for part in self.splits.get(each, (each,))]

    def _as_text(self, token_id: int) -> list[int]:
        if token_id not in self.control_ids or token_id == self.unk_id:
            return [token_id]
        return spell(self, self._outline["model"], self.id_to_token(token_id) or "")

    def encode_with_controls(self, text: str) -> list[int]:
        return self._split(self._backend.encode(text, controls=True))

    def encode_batch(self, texts: list[str]) -> Ragged:
        rows = self._backend.encode_batch(texts)
        found = np.flatnonzero(self._is_watched.take(rows.ids, mode="clip"))
        if not len(found):
            return rows
        where = np.unique(np.searchsorted(np.cumsum(rows.lengths), found, side="right"))
        return with_rows(rows, where, Ragged.of(self.encode(texts[row]) for row in where))

    @cached_property
    def _is_watched(self) -> np.ndarray:
        flags = np.zeros(max(self._watched, default=0) + 2, dtype=bool)
        flags[list(self._watched)] = True
        return flags

    @cached_property
    def _lost(self) -> LostCharacters | None:
        is_lost = character_test(self._outline, self)
        return LostCharacters(is_lost) if is_lost else None

    @cached_property
    def _deleted(self) -> Callable[[str], list[str]] | None:
        return deletion_finder(self._outline, self.label)

    @cached_property
    def drops_characters(self) -> bool:  # type: ignore[override]
        return bool(self._lost or self._deleted)

    def dropped(self, text: str) -> list[str]:
        return (self._deleted and self._deleted(text)) or (self._lost and self._lost(text)) or []

    def drops_any(self, texts: list[str]) -> bool:
        return any(map(self.dropped, texts)) if self._deleted else super().drops_any(texts)

    def decode(self, ids: list[int]) -> str:
        return self._backend.decode(ids)

    def token_to_id(self, token: str) -> int | None:
        token_id: int | None = self._backend.library.token_to_id(token)
        return token_id

    def id_to_token(self, token_id: int) -> str | None:
        token: str | None = self._backend.library.id_to_token(token_id)
        return token

    def _with(self, **changes: Any) -> Engine:
        source = replace(self.source, **changes)
        if source == self.source:
            return self
        parsed, self._parsed = self._parsed, None  # This engine may never be loaded.
        return JsonEngine(source, parsed)

    def with_tags(self, tags: Sequence[str]) -> Engine:
        return self._with(tags=frozenset(tags))

    def avoiding_rare_pieces(self, options: Mapping[str, Any]) -> Engine:
        if not self.is_unigram:
            return super().avoiding_rare_pieces(options)
        return self._with(rare_pieces=RarePieces.of(options))

    def splitting_on_whitespace(self) -> Engine:
        return self._with(split_on_whitespace=True)

    def spec_in_use(self) -> Spec:
        """A Unigram file with its changes, and with the scores as the library has them."""
        return json_spec.with_vocabulary(self._outline, self._backend.scored_pieces())
