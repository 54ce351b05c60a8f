"""The Conditioner: a tokenizer and an encoder on a device."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, Self

import numpy as np

from conditioning.limits import check_count, check_result_size
from conditioning.opening import open_model, open_runner
from conditioning.parts import Parts, Recipe
from conditioning.results import Chunk, Condition, Floats, Tokens
from conditioning.runtime.packing import longest_first
from conditioning.runtime.runner import Runner, upload
from conditioning.tokens.inputs import Texts, check_range, check_texts, unpad
from conditioning.tokens.tokenizer import Tokenizer

# How many values of states `embed` holds at once.
_POOLED_VALUES = 1 << 24


class Conditioner:
    """Text to conditioning tensors. Made by `load`, and safe to share between threads."""

    def __init__(self, parts: Parts, runner: Runner, is_caption: bool = False) -> None:
        self._parts = parts
        self._runner = runner
        self._is_caption = is_caption
        self._captions: dict[int, Conditioner] = {}  # empty until its one entry is loaded
        self._closed = False

    def __repr__(self) -> str:
        source = f"{self._parts.recipe.source!r}{', caption' * self._is_caption}"
        return f"Conditioner({source}, dim={self.dim}, device={self.device!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self._parts.recipe, self._is_caption)

    @property
    def tokenizer(self) -> Tokenizer:
        return self._parts.tokenizer

    @property
    def dim(self) -> int:
        return self._runner.dim

    @property
    def device(self) -> str:
        """`"cpu"`, `"cuda"`, or `"cuda:N"` for a GPU other than the first."""
        return str(self._runner.device)

    @property
    def caption(self) -> "Conditioner | None":
        """The conditioner of Irodori's voice description, loaded at first use."""
        self._check_open()
        if not self._captions and (parts := self._parts.caption()):
            parts, runner = open_runner(parts, self._runner.device, (self._parts, self._runner))
            # Threads that race all get the first. A lock could be left held by a fork.
            self._captions.setdefault(0, Conditioner(parts, runner, is_caption=True))
        return self._captions.get(0)

    def encode_padded(
        self, text: Texts, max_len: int | None = None, *, truncate: bool = False
    ) -> Tokens:
        """One text or many as `[batch, time]` ids and mask; `time` is `max_len` or the longest."""
        return self.tokenizer.encode_padded(text, max_len, truncate=truncate)

    def condition(
        self,
        text: Texts | Tokens,
        max_len: int | None = None,
        *,
        truncate: bool = False,
        on_device: bool = False,
    ) -> Condition:
        """One text, many, or their `Tokens`, as float32 `[batch, time, dim]` states and mask.

        With `on_device`, both stay in the device's memory, for `torch.from_dlpack`.
        """
        self._check_open()
        if max_len is not None and not isinstance(text, str | Tokens):
            text = check_texts(text)  # Its size is refused before even the ids take memory.
            check_result_size((len(text), check_count("max_len", max_len), self.dim), 4)
        tokens = self._tokens(text, max_len, truncate)
        check_result_size((*tokens.ids.shape, self.dim), 4)
        runner = self._runner
        if on_device and runner.device.is_cuda:
            return Condition(runner.run_on_device(tokens), upload(tokens.mask, runner.device))
        return Condition(runner.run(tokens), tokens.mask)

    def _tokens(self, text: Texts | Tokens, max_len: int | None, truncate: bool) -> Tokens:
        if not isinstance(text, Tokens):
            return self.encode_padded(text, max_len, truncate=truncate)
        encoder, tokenizer = self._parts.encoder, self.tokenizer
        rows = check_range(unpad(text), encoder.rows if encoder else tokenizer.vocab_size)
        width = np.shape(text.ids)[1] if max_len is None else check_count("max_len", max_len)
        return tokenizer.frame.pad_rows(rows, width or None, truncate)

    def embed(
        self, text: Texts | Tokens, *, pooling: Literal["mean", "first", "last"] = "mean"
    ) -> Floats:
        """One unit vector for each text, `[batch, dim]`. An empty text gets zeros."""
        self._check_open()
        if pooling not in ("mean", "first", "last"):
            raise ValueError(f'pooling must be "mean", "first" or "last", not {pooling!r}')
        ids, mask = self._tokens(text, None, truncate=False)
        lengths = mask.sum(axis=1)
        check_result_size((len(ids), self.dim), 4)
        vectors = np.zeros((len(ids), self.dim), dtype=np.float32)
        order = longest_first(lengths)
        while len(order):
            time = lengths[order[0]]
            rows, order = np.split(order, [max(_POOLED_VALUES // (time * self.dim), 1)])
            states, real = self.condition(Tokens(ids[rows, :time], mask[rows, :time]))
            if pooling == "mean":  # The sum has the same direction.
                vectors[rows] = states.sum(axis=1, where=real[..., None])
            else:
                at = 0 if pooling == "first" else lengths[rows] - 1
                vectors[rows] = states[np.arange(len(rows)), at]
        norms = np.linalg.norm(vectors, axis=1, keepdims=True)
        np.divide(vectors, norms, out=vectors, where=norms > 0)
        return vectors

    def stream(
        self,
        text_or_deltas: str | Iterable[str],
        max_tokens: int | None = None,
        *,
        language: str | None = None,
        on_device: bool = False,
    ) -> Iterator[tuple[Chunk, Condition]]:
        """Split a text, whole or still arriving, and yield each chunk with its tensors."""
        tokenizer = self.tokenizer
        if max_tokens is not None and check_count("max_tokens", max_tokens) != tokenizer.frame.cap(
            max_tokens
        ):
            raise ValueError(
                f"max_tokens={max_tokens} is over the model's limit of {tokenizer.frame.limit}"
            )
        if isinstance(text_or_deltas, bytes) or not isinstance(text_or_deltas, Iterable):
            raise TypeError(
                f"stream takes a str or an iterable of str, not {type(text_or_deltas).__name__}"
            )
        chunks = tokenizer.splitter(max_tokens, language=language).chunks_of(text_or_deltas)
        return ((chunk, self.condition(chunk.text, on_device=on_device)) for chunk in chunks)

    def close(self) -> None:
        """Free the device's memory, the caption encoder's too. Results stay valid."""
        self._closed = True
        for caption in self._captions.values():
            caption.close()
        self._runner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _check_open(self) -> None:
        if self._closed:
            raise ValueError("this model is closed; load it again")


def open_conditioner(recipe: Recipe) -> Conditioner:
    return Conditioner(*open_model(recipe))


def _reopen(recipe: Recipe, is_caption: bool) -> Conditioner | None:
    model = open_conditioner(recipe)
    return model.caption if is_caption else model
