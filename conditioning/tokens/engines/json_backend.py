"""One interface to the tokenizers library, 0.x or 1.x. It never pads, cuts or adds tokens."""

import json
import os
from abc import ABC, abstractmethod
from functools import cached_property, partial
from operator import attrgetter
from typing import Any

import numpy as np
import tokenizers

from conditioning.results import Ragged
from conditioning.tokens.engines.json_spec import ADDED_FLAGS, Spec
from conditioning.tokens.engines.json_words import separator
from conditioning.tokens.engines.panics import blame, loading

_BPE_OPTIONS = (
    *("dropout", "unk_token", "continuing_subword_prefix", "end_of_word_suffix"),
    *("fuse_unk", "byte_fallback", "ignore_merges"),
)
_NO_MODEL = {"type": "BPE", "vocab": {}, "merges": []}
_IDS = attrgetter("ids")
_JOINED = 64
IS_COMPILED = hasattr(tokenizers.Tokenizer, "compile")


class Backend(ABC):
    """`encode` reads the added tokens that are marked special as text."""

    library: Any
    _source: Any  # what the library can save

    def __init__(self, spec: Spec, label: str, text: str | None = None) -> None:
        """`text` is `spec` as JSON, if that is at hand."""
        self._label = label
        with loading(label):
            self._load(spec, text)

    @abstractmethod
    def _load(self, spec: Spec, text: str | None) -> None: ...

    @abstractmethod
    def _one(self, text: str, controls: bool) -> Any: ...

    @abstractmethod
    def _many(self, texts: list[str]) -> Ragged: ...

    def encode(self, text: str, controls: bool = False) -> list[int]:
        try:
            ids: list[int] = self._one(text, controls).ids
        except BaseException as error:
            raise blame(error, f"{self._label} fails on a text") from None
        return ids

    def encode_batch(self, texts: list[str]) -> Ragged:
        """As `encode`, but a row may have the id of a control token that its text has typed."""
        try:
            return self._many(texts)
        except BaseException as error:
            raise blame(error, f"{self._label} fails on a text") from None

    def decode(self, ids: list[int]) -> str:
        try:
            return str(self.library.decode(ids, skip_special_tokens=False))
        except BaseException as error:
            raise blame(error, f"{self._label} fails to decode") from None

    def scored_pieces(self) -> list[tuple[str, float]]:
        """A Unigram vocabulary. The library's parser rounds some scores its own way."""
        pieces: list[tuple[str, float]] = json.loads(self._source.to_str())["model"]["vocab"]
        return pieces


class _Compiled(Backend):
    """Version 1."""

    def _load(self, spec: Spec, text: str | None) -> None:
        self._source = tokenizers.Tokenizer.from_str(text or json.dumps(spec))
        self._source.padding = self._source.truncation = None
        self.library = self._source.compile()
        self._separator = separator(spec)

    def _one(self, text: str, controls: bool) -> Any:
        return self.library.encode(
            text, add_special_tokens=False, encode_special_tokens=not controls
        )

    def _many(self, texts: list[str]) -> Ragged:
        batch = partial(self.library.encode_batch, add_special_tokens=False)
        if self._separator and len(texts) >= _JOINED:
            # A result for each text costs more than its encoding, so texts go in end to end.
            starts = range(0, len(texts), _JOINED)
            joined = [self._separator.join([*texts[at : at + _JOINED], ""]) for at in starts]
            ids = np.concatenate([np.from_dlpack(each.ids_dlpack) for each in batch(joined)])
            is_end = ids == self.library.token_to_id(self._separator)
            if len(ends := np.flatnonzero(is_end)) == len(texts):  # No text has typed it.
                return Ragged(ids[~is_end], np.diff(ends, prepend=-1) - 1)
        return Ragged.of(map(_IDS, batch(texts, encode_special_tokens=True)))


class _Classic(Backend):
    """Version 0, where reading control tokens is a setting, and so takes a second tokenizer."""

    forked = False

    def _load(self, spec: Spec, text: str | None) -> None:
        self._added = spec.get("added_tokens") or ()
        unused = dict.fromkeys(("padding", "truncation", "post_processor"))
        self._steps = json.dumps(spec | unused | {"model": _NO_MODEL, "added_tokens": []})
        self._source = self.library = self._around(_model(spec, text))
        self.library.encode_special_tokens = True

    def _around(self, model: Any) -> Any:
        """A tokenizer that shares `model`, which is all that takes time to build."""
        tokenizer = tokenizers.Tokenizer.from_str(self._steps)
        tokenizer.model = model
        tokenizer.add_tokens(
            [
                tokenizers.AddedToken(token["content"], **{f: token[f] for f in ADDED_FLAGS})
                for token in self._added
            ]
        )
        return tokenizer

    @cached_property
    def _with_controls(self) -> Any:
        return self._around(self.library.model)

    def _one(self, text: str, controls: bool) -> Any:
        # Only the batch call can skip offsets, which take a third of the time.
        tokenizer = self._with_controls if controls else self.library
        return tokenizer.encode_batch_fast([text], add_special_tokens=False)[0]

    def _many(self, texts: list[str]) -> Ragged:
        # With this variable set, the library waits for threads that a fork left behind.
        # A batch of one uses none.
        if _Classic.forked and "TOKENIZERS_PARALLELISM" in os.environ:
            return Ragged.of(self._one(text, False).ids for text in texts)
        return Ragged.of(map(_IDS, self.library.encode_batch_fast(texts, add_special_tokens=False)))


def _model(spec: Spec, text: str | None) -> Any:
    model = spec["model"]
    if "merges" not in model:
        return tokenizers.Tokenizer.from_str(text or json.dumps({"model": model})).model
    # This takes half the time of the library's own parser.
    merges = [tuple(pair.split(" ") if isinstance(pair, str) else pair) for pair in model["merges"]]
    options = {key: model[key] for key in _BPE_OPTIONS if model.get(key) is not None}
    return tokenizers.models.BPE(model["vocab"], merges, **options)


def load_backend(spec: Spec, label: str, text: str | None = None) -> Backend:
    return (_Compiled if IS_COMPILED else _Classic)(spec, label, text)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(_Classic, "forked", True))
