"""Splitting a text into chunks, whole or as it arrives."""

from collections.abc import Callable, Collection, Iterable, Iterator

import regex

from conditioning.results import Chunk, Chunks
from conditioning.text.markup.document import READERS, Document
from conditioning.text.markup.reader import STOP
from conditioning.text.splitting import sentences
from conditioning.text.splitting.cutting import Counts, Cutter, Policy, Unit
from conditioning.text.splitting.draft import Draft, NeedMore
from conditioning.text.splitting.language import find_language

# For each pace, what ends an utterance's first chunk, and what ends the later ones.
PACES: dict[str, tuple[Unit, Unit]] = {
    "sentence": ("sentence", "sentence"),
    "clause": ("clause", "sentence"),
    "full": ("sentence", "paragraph"),
}
_WHOLE: tuple[Unit, Unit] = ("paragraph", "paragraph")
_WINDOW = 2048
_BLANK = regex.compile(rf"[\s\x1c-\x1f\ufeff{STOP}]*")
_SURROGATE = regex.compile(r"[\ud800-\udfff]")
# What may end a chunk before the awaited length.
_MAY_END = {
    "paragraph": regex.compile(r"[\r\n\f\u2029\u3000]"),
    "sentence": sentences.MAY_END,
    "clause": regex.compile(r"\W"),
}


class Splitter:
    """Cuts text into chunks as it arrives. Made by `Tokenizer.splitter`.

    >>> splitter = tokenizer.splitter(markup="markdown")
    >>> [chunk.text for chunk in splitter.feed("Gate **9** is open. Ple")]
    ['Gate 9 is open.']
    >>> [chunk.text for chunk in splitter.feed("ase board.") + splitter.flush()]
    ['Please board.']

    The chunks do not depend on how the text is cut into deltas, and their offsets count from
    the start of all that was fed. A splitter serves one stream, so threads must not share it.
    """

    def __init__(
        self,
        count_tokens: Callable[[str], int],
        budget: int,
        language: str,
        *,
        live: bool,
        markup: str | None = None,
        pace: str = "sentence",
    ) -> None:
        _check_choice("pace", pace, PACES)
        if markup is not None:
            _check_choice("markup", markup, READERS)
        self._policy = Policy(count_tokens, budget, find_language(language), live)
        self._document = None if markup is None else Document(markup)
        self._units = PACES[pace] if live else _WHOLE
        self._previous: Chunk | None = None  # the utterance's latest chunk
        self._text = ""  # the plain text that is not in a chunk yet
        self._offset = 0
        self._awaited = 0  # the length of `_text` at which the next cut may be known
        self._counts: Counts = {}

    def feed(self, delta: str) -> Chunks:
        """Add text, and return the chunks that no further text could change. Most often none."""
        added = self._add(delta, is_complete=False)
        may_end = _MAY_END[self._units[self._previous is not None]]
        if len(self._text) < self._awaited and not (may_end.search(added) or STOP in added):
            return Chunks()
        return self._advance(is_complete=False)

    def flush(self) -> Chunks:
        """End the utterance, and return its last chunks. Another utterance may follow."""
        return self.finish("")

    def finish(self, text: str) -> Chunks:
        """`feed(text)` and `flush()` in one call."""
        self._add(text, is_complete=True)
        chunks = self._advance(is_complete=True)
        if chunks and not self._policy.is_live:
            chunks[-1] = chunks[-1]._replace(boundary="end")
        self.reset()
        return chunks

    def reset(self) -> str:
        """Drop the text that is in no chunk yet, and return it, as when a listener interrupts.

        With markup it is the source since the last chunk, marks and all. What is fed next is a
        new utterance, and its offsets go on counting.
        """
        held = self._document.reset() if self._document else self._text
        self._offset += len(self._text)
        self._text, self._previous, self._awaited, self._counts = "", None, 0, {}
        return held

    def chunks_of(self, deltas: str | Iterable[str]) -> Iterator[Chunk]:
        """Feed a string or each of an iterable, then flush. Yields each chunk once it is known."""
        for delta in [deltas] if isinstance(deltas, str) else deltas:
            if isinstance(delta, str) and len(delta) <= _WINDOW:
                yield from self.feed(delta)
                continue
            for start in range(0, len(_checked(delta)), _WINDOW):
                yield from self.feed(delta[start : start + _WINDOW])
        yield from self.flush()

    def _add(self, delta: str, is_complete: bool) -> str:
        _checked(delta)
        added = self._document.read(delta, is_complete) if self._document else delta
        self._text += added
        return added

    def _advance(self, is_complete: bool) -> Chunks:
        """Nothing is changed before the end, so after an error the text is all still here."""
        text, start, size = self._text, 0, _WINDOW
        chunks, previous, counts = Chunks(), self._previous, self._counts
        self._counts, self._awaited = {}, 0
        while (start := _skip_blank(text, start)) < len(text):
            has_all = start + size >= len(text)
            window, stop, _ = text[start : start + size].partition(STOP)
            draft = Draft(window, bool(stop) or (is_complete and has_all))
            try:
                end, chunk = self._next(draft, self._offset + start, previous, counts)
            except NeedMore as wait:
                if has_all:
                    self._counts, self._awaited = counts, wait.length
                    break
                size *= 2
                continue
            if chunk:
                is_cut_short = stop and chunk.boundary == "end"
                chunks.append(chunk._replace(boundary="paragraph") if is_cut_short else chunk)
                previous = chunk
            start, size, counts = start + end, _WINDOW, {}
        self._text, self._offset, self._previous = text[start:], self._offset + start, previous
        return self._in_source(chunks, self._document) if self._document and chunks else chunks

    def _next(
        self, draft: Draft, offset: int, previous: Chunk | None, counts: Counts
    ) -> tuple[int, Chunk | None]:
        """How much of the draft is dealt with, and the chunk that it makes, if any."""
        if rule := draft.rule_end():
            return rule, None
        cutter = Cutter(self._policy, draft, self._units[previous is not None], previous, counts)
        gap = cutter.choose()
        text, size = draft.text[: gap.end].rstrip(), cutter.count(gap.end)
        if size == 0:  # The rules delete all of it.
            return gap.end, None
        return gap.end, Chunk(text, offset, offset + len(text), size, gap.kind)

    def _in_source(self, chunks: Chunks, document: Document) -> Chunks:
        located = Chunks(
            Chunk(text, *document.locate(start, end), size, boundary)
            for text, start, end, size, boundary in chunks
        )
        document.release(self._offset, located[-1].end)
        return located


def _check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def _checked(delta: str) -> str:
    if not isinstance(delta, str):
        raise TypeError(f"text must be a str, not {type(delta).__name__}")
    if not delta.isascii() and (surrogate := _SURROGATE.search(delta)):
        raise ValueError(f"the text has a lone surrogate, U+{ord(surrogate[0]):04X}")
    return delta


def _skip_blank(text: str, start: int) -> int:
    match = _BLANK.match(text, start)
    return match.end() if match else start
