"""Avoiding the rare long pieces of a Unigram vocabulary, which a model tends to misread."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from conditioning.errors import FormatError
from conditioning.tokens.engine import Engine

_SPACE = "▁"
_NEVER = -1e9
_KINDS: dict[str, type | tuple[type, ...]] = {
    "max_score": (int, float),
    "min_length": int,
    "exempt": (list, tuple),
    "keep": (list, tuple),
    "splits": (list, tuple),
}


@dataclass(frozen=True)
class RarePieces:
    """A piece is rare at `max_score` or less, with `min_length` characters or more."""

    max_score: float
    min_length: int = 2
    exempt: Sequence[str] = ()  # ranges such as "az": a piece made only of these is not rare
    keep: Sequence[str] = ()  # pieces that are not rare, whatever their score
    splits: Sequence[str] = ()  # "ab|c": the piece "abc" always becomes "ab" and "c"

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "RarePieces":
        if "max_score" not in options:
            raise FormatError("rare_pieces needs a max_score")
        for key, value in options.items():
            if key not in _KINDS:
                raise FormatError(f"rare_pieces has no option {key!r}, only {', '.join(_KINDS)}")
            words = value if isinstance(value, list | tuple) else ()
            if not isinstance(value, _KINDS[key]) or not all(
                isinstance(word, str) and word for word in words
            ):
                raise FormatError(f"{key} of rare_pieces cannot be {value!r}")
        return cls(**options)

    def rescored(self, vocab: Sequence[Any]) -> list[Any]:
        """The pieces and their scores, with the rare ones too costly for any text to use."""
        spans = (range(ord(span[0]), ord(span[-1]) + 1) for span in self.exempt)
        exempt = {chr(code) for span in spans for code in span}
        kept = {*self.keep, *(word.replace("|", "") for word in self.splits)}
        highest, shortest = self.max_score, self.min_length
        result = list(vocab)
        for index, (piece, score) in enumerate(vocab):
            if score <= highest and len(piece) >= shortest:
                word = piece.replace(_SPACE, "")
                if len(word) >= shortest and word not in kept and not exempt.issuperset(word):
                    result[index] = (piece, _NEVER)
        return result

    def split_ids(self, engine: Engine, encode: Callable[[str], list[int]]) -> dict[int, list[int]]:
        """The ids that take each split piece's place. `encode` cuts a part that is no piece."""

        def ids_of(part: str) -> list[int]:
            if (piece := engine.token_to_id(part)) is not None:
                return [piece]
            return [each for each in encode(part) if engine.id_to_token(each) != _SPACE]

        result = {}
        for word in self.splits:
            whole = word.replace("|", "")
            ids = [each for part in word.split("|") for each in ids_of(part)]
            spelt = "".join(engine.id_to_token(each) or "" for each in ids).replace(_SPACE, "")
            piece = engine.token_to_id(whole)
            if piece is not None and spelt == whole.replace(_SPACE, ""):
                result[piece] = ids
        return result
