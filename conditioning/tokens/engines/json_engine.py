"""A `tokenizer.json`, on the tokenizers library, 0.23 or 1.x."""

import json
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from operator import attrgetter
from typing import Any

import numpy as np
import tokenizers

from conditioning.common.files import parse_json
from conditioning.errors import FormatError
from conditioning.results import Ragged
from conditioning.tokens.engine import Engine
from conditioning.tokens.engines import json_spec
from conditioning.tokens.engines.byte_alphabet import CHARACTER_OF, UTF8_BYTES
from conditioning.tokens.unigram.vocabulary import UnigramVocabulary, from_tokenizer_json


class _Backend:
    """One interface to both versions of the library. It never pads, cuts or adds tokens."""

    def __init__(self, text: str) -> None:
        self.source: Any = tokenizers.Tokenizer.from_str(text)
        self.encode: Callable[[str], list[int]]
        if hasattr(self.source, "compile"):
            self.source.padding = self.source.truncation = None
            self.library = library = self.source.compile()
            self._batch = batch = partial(library.encode_batch, add_special_tokens=False)
            self.encode = lambda text: library.encode(text, add_special_tokens=False).ids
        else:
            self.source.no_padding()
            self.source.no_truncation()
            self.library = self.source
            # In 0.23 only the batch call can skip offsets, which take a third of the time.
            self._batch = batch = partial(self.source.encode_batch_fast, add_special_tokens=False)
            self.encode = lambda text: batch([text])[0].ids

    def encode_batch(self, texts: list[str]) -> Ragged:
        return Ragged.of(map(attrgetter("ids"), self._batch(texts)))


class JsonEngine(Engine):
    def __init__(self, text: str, config: Mapping[str, Any], label: str) -> None:
        """`config` is the content of `tokenizer_config.json`."""
        self.label = label
        self._text = text
        self._config = config
        spec = parse_json(text, label)
        try:
            self._backend = _Backend(text)
        except Exception as error:  # The library raises nothing narrower.
            raise FormatError(f"{label} is not a tokenizer.json that loads: {error}") from None
        self.vocab_size = json_spec.vocab_size(spec)
        self.roles = json_spec.roles(config)
        self.template = json_spec.template(spec)
        self._controls = self._find_controls(spec)
        self._read_alphabet(spec)
        self._is_unigram = json_spec.is_unigram(spec)
        self._outline = json_spec.without_vocabulary(spec)

    def __reduce__(self) -> tuple[Any, ...]:
        return JsonEngine, (self._text, self._config, self.label)

    def _find_controls(self, spec: dict[str, Any]) -> frozenset[int]:
        model = spec["model"]
        self.unk_id = model.get("unk_id")
        if model.get("unk_token"):
            self.unk_id = self.token_to_id(model["unk_token"])
        named = map(self.token_to_id, json_spec.control_tokens(spec, self._config))
        found = [*named, self.unk_id, *self.template[0], *self.template[1]]
        return frozenset(token_id for token_id in found if token_id is not None)

    def _read_alphabet(self, spec: dict[str, Any]) -> None:
        model = spec["model"]
        self._missing_bytes: frozenset[int] | None = None
        if "merges" not in model or self.unk_id is not None or model.get("byte_fallback"):
            return
        if json_spec.has_part(spec, "pre_tokenizer", "ByteLevel"):
            missing = (byte for byte in UTF8_BYTES if CHARACTER_OF[byte] not in model["vocab"])
            self._missing_bytes = frozenset(missing)
        self.drops_characters = self._missing_bytes != frozenset()

    @property
    def control_ids(self) -> frozenset[int]:
        return self._controls

    @cached_property
    def _literal(self) -> _Backend:
        """A twin that cannot produce control ids. Most programs never need it built."""
        tokens = {token for each in self._controls if (token := self.id_to_token(each))}
        return _Backend(json.dumps(json_spec.hide_tokens(json.loads(self._text), tokens)))

    def encode(self, text: str) -> list[int]:
        ids = self._backend.encode(text)
        return ids if self._controls.isdisjoint(ids) else self._literal.encode(text)

    def encode_with_controls(self, text: str) -> list[int]:
        return self._backend.encode(text)

    def encode_batch(self, texts: list[str]) -> Ragged:
        rows = self._backend.encode_batch(texts)
        return self._literal.encode_batch(texts) if self._is_control[rows.ids].any() else rows

    @cached_property
    def _is_control(self) -> np.ndarray:
        flags = np.zeros(max([self.vocab_size, *self._controls]) + 1, dtype=bool)
        flags[list(self._controls)] = True
        return flags

    def dropped(self, text: str) -> list[str]:
        characters = dict.fromkeys(text)
        if (missing := self._missing_bytes) is not None:
            return [each for each in characters if not missing.isdisjoint(each.encode())]
        return [each for each in characters if not each.isspace() and not self.encode(each)]

    def decode(self, ids: list[int]) -> str:
        return str(self._backend.library.decode(ids, skip_special_tokens=False))

    def token_to_id(self, token: str) -> int | None:
        token_id: int | None = self._backend.library.token_to_id(token)
        return token_id

    def id_to_token(self, token_id: int) -> str | None:
        token: str | None = self._backend.library.id_to_token(token_id)
        return token

    def splitting_on_whitespace(self) -> Engine:
        if json_spec.has_part(self._outline, "pre_tokenizer", "WhitespaceSplit"):
            return self
        spec = json_spec.split_on_whitespace(json.loads(self._text))
        return JsonEngine(json.dumps(spec), self._config, self.label)

    def unigram_vocabulary(self) -> UnigramVocabulary | None:
        if not self._is_unigram:
            return None
        # The library's parser rounds some scores its own way, and ties turn on the last bit.
        vocab = json.loads(self._backend.source.to_str())["model"]["vocab"]
        return from_tokenizer_json(self._outline, vocab, self._controls)
