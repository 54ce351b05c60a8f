"""Splitting a text into chunks, whole or as it arrives."""

from collections.abc import Callable, Iterable, Iterator

import regex

from conditioning.results import Chunk, Chunks
from conditioning.text.splitting.cutting import Cutter, Policy
from conditioning.text.splitting.draft import Draft, NeedMore
from conditioning.text.splitting.sentences import sentences_for

# How many budgets ahead balancing looks. A listener is waiting for live text.
_LOOKAHEAD_WHOLE, _LOOKAHEAD_LIVE, _LOOKAHEAD_FIRST = 4.0, 2.0, 1.5
_WINDOW = 2048
_BLANK = regex.compile(r"[\s\x1c-\x1f\ufeff]*")
_SURROGATE = regex.compile(r"[\ud800-\udfff]")
_LINE_BREAK = regex.compile(r"[\r\n\f\u2029\u3000]")


class Splitter:
    """Made by `Tokenizer.splitter`. Offsets count from the start of all that was fed."""

    def __init__(
        self, count_tokens: Callable[[str], int], budget: int, language: str, *, live: bool
    ) -> None:
        self._policy = Policy(count_tokens, budget, language, sentences_for(language))
        self._live = live
        self._eager = live
        self._text = ""  # what is not in a chunk yet
        self._offset = 0
        self._awaited = 0  # the length of `_text` at which the next cut may be known
        self._counts: dict[tuple[int, int], int] = {}

    def feed(self, delta: str) -> Chunks:
        """Add text, and return the chunks that no further text could change."""
        self._add(delta)
        if len(self._text) < self._awaited and not _LINE_BREAK.search(delta):
            return Chunks()
        return self._advance(is_complete=False)

    def flush(self) -> Chunks:
        """End the text, and return the rest. More text may follow, as a new utterance."""
        chunks = self._advance(is_complete=True)
        self._eager = self._live
        return chunks

    def finish(self, text: str) -> Chunks:
        """Add the last of the text, and flush."""
        self._add(text)
        return self.flush()

    def chunks_of(self, deltas: str | Iterable[str]) -> Iterator[Chunk]:
        """Feed everything, and yield each chunk as soon as it is known."""
        for delta in [deltas] if isinstance(deltas, str) else deltas:
            for start in range(0, len(_checked(delta)), _WINDOW):
                yield from self.feed(delta[start : start + _WINDOW])
        yield from self.flush()

    def _add(self, delta: str) -> None:
        self._text += _checked(delta)

    def _advance(self, is_complete: bool) -> Chunks:
        """Nothing is changed before the end, so after an error the text is all still here."""
        text, start, size = self._text, 0, _WINDOW
        chunks, eager, counts = Chunks(), self._eager, self._counts
        self._counts, self._awaited = {}, 0
        while (start := _skip_blank(text, start)) < len(text):
            has_all = start + size >= len(text)
            draft = Draft(text[start : start + size], is_complete and has_all)
            try:
                end, chunk = self._next(draft, self._offset + start, eager, counts)
            except NeedMore as wait:
                if has_all:
                    self._counts, self._awaited = counts, wait.length
                    break
                size *= 2
                continue
            if chunk:
                chunks.append(chunk)
            start, size, eager, counts = start + end, _WINDOW, eager and not chunk, {}
        self._text, self._offset, self._eager = text[start:], self._offset + start, eager
        return chunks

    def _next(
        self, draft: Draft, offset: int, eager: bool, counts: dict[tuple[int, int], int]
    ) -> tuple[int, Chunk | None]:
        """How much of the draft is dealt with, and the chunk that it makes, if any."""
        if rule := draft.rule_end():
            return rule, None
        live = _LOOKAHEAD_FIRST if eager else _LOOKAHEAD_LIVE
        cutter = Cutter(
            self._policy, draft, live if self._live else _LOOKAHEAD_WHOLE, eager, counts
        )
        gap = cutter.choose()
        text, size = draft.text[: gap.end].rstrip(), cutter.count(gap.end)
        if size == 0 and not any(map(str.isalnum, text)):  # The rules delete all of it.
            return gap.end, None
        return gap.end, Chunk(text, offset, offset + len(text), size, gap.kind)


def _checked(delta: str) -> str:
    if not isinstance(delta, str):
        raise TypeError(f"text must be a str, not {type(delta).__name__}")
    if not delta.isascii() and (surrogate := _SURROGATE.search(delta)):
        raise ValueError(f"the text has a lone surrogate, U+{ord(surrogate[0]):04X}")
    return delta


def _skip_blank(text: str, start: int) -> int:
    match = _BLANK.match(text, start)
    return match.end() if match else start
