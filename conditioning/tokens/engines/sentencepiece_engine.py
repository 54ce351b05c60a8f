"""A SentencePiece `.model`, on the sentencepiece library."""

from functools import cached_property
from typing import Any

import numpy as np
from sentencepiece import SentencePieceProcessor, __version__

from conditioning.common.threads import thread_count
from conditioning.errors import FormatError
from conditioning.results import Ragged
from conditioning.tokens.engine import Engine
from conditioning.tokens.engines.losses import LostCharacters, vanishing

# Below this, starting threads costs more than they save.
_TEXTS_PER_THREAD = 64
# From this length on, an array for each text costs less than a list.
_ARRAY_CHARACTERS = 160
# Before 0.2.2 it returns no arrays, and it rounds sums, and so breaks ties, unlike the kernel.
IS_RECENT = [int(part) for part in __version__.split(".")[:3]] >= [0, 2, 2]
_NORMALIZER_FIELD = 3
# The name field of a normaliser that was trained with rules of one's own, which may delete letters.
_OWN_RULES = b"\n\x0cuser_defined"


class SentencePieceEngine(Engine):
    def __init__(self, model: bytes, label: str) -> None:
        self.label = label
        self.model = model
        try:
            self._processor = SentencePieceProcessor(model_proto=model)
        except (RuntimeError, ValueError):
            raise FormatError(f"{label} is truncated or is not a SentencePiece model") from None
        self.vocab_size = self._processor.vocab_size()
        self.unk_id = self._processor.unk_id()
        # Cut between two pieces, a file still loads, unless it has byte pieces.
        if self.token_to_id("<0x00>") is None and not _has_settings(model):
            raise FormatError(f"{label} is truncated: it ends before its settings")
        self.drops_characters = _OWN_RULES in model
        self._lost = LostCharacters(vanishing(self, str.isalnum))

    def __reduce__(self) -> tuple[Any, ...]:
        return SentencePieceEngine, (self.model, self.label)

    @cached_property
    def _control_ids(self) -> frozenset[int]:
        controls = filter(self._processor.is_control, range(self.vocab_size))
        return frozenset([*controls, self._processor.unk_id()])

    @property
    def control_ids(self) -> frozenset[int]:
        return self._control_ids

    def encode(self, text: str) -> list[int]:
        ids: list[int] = self._processor.encode(text)
        return ids

    def encode_with_controls(self, text: str) -> list[int]:
        return self.encode(text)  # The library never reads control tokens from text.

    def encode_batch(self, texts: list[str]) -> Ragged:
        threads = min(thread_count(), len(texts) // _TEXTS_PER_THREAD)
        if threads < 2:
            return Ragged.of(map(self._processor.encode, texts))
        if not IS_RECENT or sum(map(len, texts)) < _ARRAY_CHARACTERS * len(texts):
            return Ragged.of(self._processor.encode(texts, num_threads=threads))
        rows = self._processor.encode(texts, num_threads=threads, return_type="numpy")
        return Ragged(np.concatenate(rows, dtype=np.int64), np.fromiter(map(len, rows), np.int64))

    def dropped(self, text: str) -> list[str]:
        return self._lost(text)

    def decode(self, ids: list[int]) -> str:
        return str(self._processor.decode(ids)) if ids else ""

    def token_to_id(self, token: str) -> int | None:
        token_id: int = self._processor.piece_to_id(token)
        return token_id if self.id_to_token(token_id) == token else None

    def id_to_token(self, token_id: int) -> str | None:
        return str(self._processor.id_to_piece(token_id))


def _has_settings(model: bytes) -> bool:
    # Read with no schema, since that of sentencepiece 0.1.99 does not import.
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.unknown_fields import UnknownFieldSet

    fields = UnknownFieldSet(Empty.FromString(model))
    return any(fields[i].field_number == _NORMALIZER_FIELD for i in range(len(fields)))
