"""Encoding normalised texts so that no character is lost: one, or a batch."""

from conditioning.errors import TextError, option
from conditioning.results import Ragged
from conditioning.tokens.engine import Engine
from conditioning.tokens.unigram.accelerated import Accelerated
from conditioning.tokens.word_cache import WordCache


class BodyEncoder:
    def __init__(self, engine: Engine, allow_unknown: bool) -> None:
        self.engine = engine
        self.allow_unknown = allow_unknown
        self.source = WordCache(engine) if engine.word_cut else engine
        self.batches = Accelerated(engine, self.source)
        # An engine may put off loading. A file that does not load is to fail now.
        engine.encode("")

    def encode(self, text: str, row: int = 0, *, allow_special: bool = False) -> list[int]:
        engine = self.engine
        ids = engine.encode_with_controls(text) if allow_special else self.source.encode(text)
        if not self.allow_unknown:
            if engine.drops_characters:
                _refuse(engine.dropped(text), row)
            if engine.unk_id is not None and engine.unk_id in ids:
                _refuse(self._unknown(text), row)
        return ids

    def encode_batch(self, texts: list[str]) -> Ragged:
        engine, bodies = self.engine, self.batches.encode_batch(texts)
        if self.allow_unknown:
            return bodies
        if engine.drops_characters and engine.drops_any(texts):
            for row, text in enumerate(texts):
                _refuse(engine.dropped(text), row)
        if engine.unk_id is not None and (unknown := bodies.ids == engine.unk_id).any():
            row = bodies.row_at(int(unknown.argmax()))
            _refuse(self._unknown(texts[row]), row)
        return bodies

    def _unknown(self, text: str) -> list[str]:
        """The parts of `text` that become `<unk>`. A typed `<unk>` is none."""

        def among(parts: list[str]) -> list[str]:
            return [p for p in dict.fromkeys(parts) if self.engine.unk_id in self.engine.encode(p)]

        # WordPiece also gives up on a very long word whose characters it knows.
        return among([text]) and (among(list(text)) or among(text.split()) or [text])


def _refuse(unknown: list[str], row: int) -> None:
    if unknown:
        shown = ", ".join(repr(part[:30]) for part in unknown[:20])
        more = f" and {len(unknown) - 20} more" if len(unknown) > 20 else ""
        raise TextError(
            row,
            f"has characters that the tokenizer does not know: {shown}{more}; "
            f"rewrite them, or pass {option('allow_unknown', True)} to go on without them",
        )
