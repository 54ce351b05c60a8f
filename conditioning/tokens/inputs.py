"""Checks of the texts and ids that callers pass."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from conditioning.common.limits import MAX_TEXT_CHARACTERS
from conditioning.errors import TextError
from conditioning.results import Ints, Ragged, Tokens

Texts = str | Iterable[str]
_BLOCK = 2048


def check_text(text: object, row: int = 0) -> str:
    if not isinstance(text, str):
        advice = "; decode it first" if isinstance(text, bytes | bytearray) else ""
        raise TypeError(f"text {row} must be a str, not {type(text).__name__}{advice}")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise TextError(
            row,
            f"has {len(text):,} characters, over the limit of {MAX_TEXT_CHARACTERS:,}; "
            "cut it with split",
        )
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise TextError(
            row,
            f"has a lone surrogate, U+{ord(text[error.start]):04X}, at character {error.start}; "
            "it was cut inside a character or decoded with the wrong encoding",
        ) from None
    return text


def only_text(text: object) -> str | None:
    """The text, where there is just one. It takes a path with fewer NumPy calls."""
    if type(text) is list and len(text) == 1:
        text = text[0]
    return text if isinstance(text, str) else None


def check_texts(text: Any) -> list[str]:
    """One text or many, as a list."""
    if isinstance(text, np.ndarray):
        text = text.tolist()
    if isinstance(text, str | bytes | bytearray) or not isinstance(text, Iterable):
        return [check_text(text)]
    # These have no order or yield their keys, so rows would not be what the caller meant.
    if isinstance(text, Mapping | Set) or getattr(text, "ndim", 1) != 1:
        raise TypeError(f"text must be a str or a sequence of str, not {type(text).__name__}")
    texts = text if isinstance(text, list) else list(text)
    for start in range(0, len(texts), _BLOCK):
        block = texts[start : start + _BLOCK]
        if not _all_fine(block):
            for row, each in enumerate(block, start):
                check_text(each, row)
    return texts


def _all_fine(texts: list[str]) -> bool:
    """`check_text` for many at once, at the speed of a copy."""
    try:
        if sum(map(len, texts)) > MAX_TEXT_CHARACTERS:
            return False
        "".join(texts).encode("utf-16-le")
    except (TypeError, UnicodeEncodeError):
        return False
    return True


def check_ids(ids: Any) -> Ints:
    """One row of ids, as an array."""
    array = np.asarray(ids)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise TypeError(
            f"ids must be one row of integers, not {array.dtype} of shape {list(array.shape)}"
        )
    return array.astype(np.int64)


def check_range(rows: Ragged, size: int) -> Ragged:
    if (wrong := (rows.ids < 0) | (rows.ids >= size)).any():
        index = int(wrong.argmax())
        raise TextError(
            rows.row_at(index),
            f"has the id {rows.ids[index]}, which is out of range: ids go from 0 to {size - 1}",
        )
    return rows


def unpad(tokens: Tokens) -> Ragged:
    """The real ids of a caller's own `Tokens`."""
    ids, mask = np.asarray(tokens.ids), np.asarray(tokens.mask)
    if ids.ndim != 2 or mask.shape != ids.shape:
        raise ValueError(
            f"ids and mask must both be [batch, time], not {list(ids.shape)} and {list(mask.shape)}"
        )
    real = mask.astype(bool)
    if (real != mask).any():
        raise ValueError("a mask must hold only True and False, or 1 and 0")
    if (holes := real[:, 1:] > real[:, :-1]).any():
        row = int(holes.any(axis=1).argmax())
        raise TextError(row, "has padding before a real token; padding must be on the right")
    return Ragged(check_ids(ids[real]), real.sum(axis=1))
