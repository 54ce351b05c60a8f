"""A document's plain text as it arrives, and the way back from it to the source."""

from bisect import bisect_left, bisect_right

from conditioning.text.markup.aozora import Aozora
from conditioning.text.markup.html import Html
from conditioning.text.markup.lines import Lines
from conditioning.text.markup.markdown import Markdown
from conditioning.text.markup.reader import Piece, Reader
from conditioning.text.markup.subtitles import Subtitles

READERS: dict[str, type[Reader]] = {
    "markdown": Markdown,
    "html": Html,
    "aozora": Aozora,
    "subtitles": Subtitles,
    "lines": Lines,
}


class Document:
    """Offsets, in the source and in the plain text alike, count over all its utterances."""

    def __init__(self, markup: str) -> None:
        self._new_reader = READERS[markup]
        self._reader: Reader = self._new_reader(0)
        self._source_size = self._plain_size = 0
        self._held: list[str] = []  # the source from `_held_start` on
        self._held_start = 0
        self._pieces: list[Piece] = []
        self._starts: list[int] = []  # of each piece, in the plain text

    def read(self, delta: str, is_complete: bool) -> str:
        """The plain text that `delta` settles."""
        self._held.append(delta)
        self._source_size += len(delta)
        pieces = self._reader.read(delta, is_complete)
        if is_complete:
            self._reader = self._new_reader(self._source_size)
        for piece in pieces:
            self._starts.append(self._plain_size)
            self._plain_size += len(piece.text)
        self._pieces += pieces
        return "".join([piece.text for piece in pieces])

    def locate(self, start: int, end: int) -> tuple[int, int]:
        """The part of the source that a part of the plain text stands for."""
        first, last = bisect_right(self._starts, start) - 1, bisect_left(self._starts, end) - 1
        return self._place(first, start), self._place(last, end)

    def _place(self, index: int, offset: int) -> int:
        piece, inside = self._pieces[index], offset - self._starts[index]
        return piece.end if inside == len(piece.text) else min(piece.start + inside, piece.end)

    def release(self, plain_end: int, source_end: int) -> None:
        """Forget what lies before these offsets."""
        done = max(bisect_right(self._starts, plain_end) - 1, 0)
        del self._pieces[:done], self._starts[:done]
        self._held = ["".join(self._held)[source_end - self._held_start :]]
        self._held_start = source_end

    def reset(self) -> str:
        """Start anew, and return the source that was not released."""
        held = "".join(self._held)
        self._reader = self._new_reader(self._source_size)
        self._held, self._held_start = [], self._source_size
        self._pieces, self._starts = [], []
        return held
