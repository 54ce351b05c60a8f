"""The Conditioner: a tokenizer and an encoder on a device."""

import operator
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Callable,
    Iterable,
    Iterator,
)
from typing import Any, Literal, Self

import numpy as np

from conditioning.common.limits import check_count, check_result_size
from conditioning.results import Chunk, Condition, Floats, Ragged, Tokens, mask_of
from conditioning.runtime.packing import longest_first
from conditioning.runtime.runner import Runner, upload
from conditioning.tokens.inputs import Texts, check_range, check_texts, unpad
from conditioning.tokens.tokenizer import Tokenizer

# How many values of states `embed` holds at once.
_POOLED_VALUES = 1 << 24


class Conditioner:
    """Text to conditioning tensors. Made by `load`, and safe to share between threads."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        runner: Runner,
        *,
        name: str,
        reopen: Callable[[], "Conditioner"],
        open_caption: Callable[[], "Conditioner"] | None,
    ) -> None:
        self._tokenizer = tokenizer
        self._runner = runner
        self._name = name
        self._reopen = reopen
        self._open_caption = open_caption
        self._captions: dict[int, Conditioner] = {}  # empty until its one entry is loaded
        self._closed = False

    def __repr__(self) -> str:
        return f"Conditioner({self._name}, dim={self.dim}, device={self.device!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.call, (self._reopen,)

    @property
    def tokenizer(self) -> Tokenizer:
        """The model's `Tokenizer`, with its rules and its limit."""
        return self._tokenizer

    @property
    def dim(self) -> int:
        """The number of features in each token's state."""
        return self._runner.dim

    @property
    def device(self) -> str:
        """`"cpu"`, `"cuda"`, or `"cuda:N"` for a GPU other than the first."""
        return str(self._runner.device)

    @property
    def caption(self) -> "Conditioner | None":
        """The conditioner of the voice's description or instruction, if the model has one."""
        self._check_open()
        if self._open_caption and not self._captions:
            # Threads that race all get the first. A lock could be left held by a fork.
            self._captions.setdefault(0, self._open_caption())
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
        if max_len is not None:
            max_len = check_count("max_len", max_len)
            if not isinstance(text, str | Tokens):
                text = check_texts(text)  # Its size is refused before even the ids take memory.
                check_result_size((len(text), max_len, self.dim), 4)
        rows = self._rows(text, max_len, truncate)
        width = max_len or (np.shape(text.ids)[1] if isinstance(text, Tokens) else rows.longest)
        check_result_size((len(rows.lengths), width, self.dim), 4)
        runner, mask = self._runner, mask_of(rows.lengths, width)
        if on_device and runner.device.is_cuda:
            return Condition(runner.run_on_device(rows, width), upload(mask, runner.device))
        return Condition(runner.run(rows, width), mask)

    def _rows(self, text: Texts | Tokens, max_len: int | None, truncate: bool) -> Ragged:
        if not isinstance(text, Tokens):
            return self._tokenizer._rows(text, max_len, truncate)
        rows = check_range(unpad(text), self._runner.rows)
        return self._tokenizer._template.fit_rows(rows, max_len, truncate)

    def embed(
        self, text: Texts | Tokens, *, pooling: Literal["mean", "first", "last"] = "mean"
    ) -> Floats:
        """One unit vector for each text, `[batch, dim]`. An empty text gets zeros."""
        self._check_open()
        if pooling not in ("mean", "first", "last"):
            raise ValueError(f'pooling must be "mean", "first" or "last", not {pooling!r}')
        batch = self._rows(text, None, truncate=False)
        if not self.dim:  # A model that gives ids only says why.
            self._runner.run(batch, 0)
        lengths = batch.lengths
        check_result_size((len(lengths), self.dim), 4)
        vectors = np.zeros((len(lengths), self.dim), dtype=np.float32)
        order = longest_first(lengths)
        while len(order):
            time = int(lengths[order[0]])
            rows, order = np.split(order, [max(_POOLED_VALUES // (time * self.dim), 1)])
            check_result_size((len(rows), time, self.dim), 4)
            states, real = self._runner.run(batch.take(rows), time), mask_of(lengths[rows], time)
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
        markup: str | None = None,
        pace: str = "sentence",
        on_device: bool = False,
    ) -> Iterator[tuple[Chunk, Condition]]:
        """Split a text, whole or still arriving, and yield each chunk with its tensors.

        The options are those of `Tokenizer.splitter`.
        """
        splitter = self._tokenizer.splitter(max_tokens, language=language, markup=markup, pace=pace)
        if isinstance(text_or_deltas, bytes) or not isinstance(text_or_deltas, Iterable):
            advice = "; use astream" if isinstance(text_or_deltas, AsyncIterable) else ""
            raise TypeError(
                "stream takes a str or an iterable of str, "
                f"not {type(text_or_deltas).__name__}{advice}"
            )
        chunks = splitter.chunks_of(text_or_deltas)
        return ((chunk, self.condition(chunk.text, on_device=on_device)) for chunk in chunks)

    async def astream(
        self,
        deltas: str | AsyncIterable[str],
        max_tokens: int | None = None,
        *,
        language: str | None = None,
        markup: str | None = None,
        pace: str = "sentence",
        on_device: bool = False,
    ) -> AsyncGenerator[tuple[Chunk, Condition], None]:
        """`stream` for an async iterable: `async for chunk, condition in model.astream(deltas)`.

        The work runs in a thread, so the event loop goes on. Cancelling drops the text that is
        held, and leaves the model ready for the next stream.
        """
        from asyncio import to_thread

        if not isinstance(deltas, str | AsyncIterable):
            raise TypeError(
                f"astream takes a str or an async iterable of str, not {type(deltas).__name__}"
            )
        splitter = await to_thread(
            self._tokenizer.splitter, max_tokens, language=language, markup=markup, pace=pace
        )

        async def chunks() -> AsyncIterator[Chunk]:
            if isinstance(deltas, str):
                rest = splitter.chunks_of(deltas)
            else:
                async for delta in deltas:
                    for chunk in await to_thread(splitter.feed, delta):
                        yield chunk
                rest = splitter.chunks_of("")
            while last := await to_thread(next, rest, None):
                yield last

        async for chunk in chunks():
            yield chunk, await to_thread(self.condition, chunk.text, on_device=on_device)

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
