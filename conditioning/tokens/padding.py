"""From ragged rows of ids to padded arrays."""

import numpy as np

from conditioning.common.limits import check_result_size
from conditioning.common.threads import in_threads
from conditioning.results import Ints, Ragged, Tokens, mask_of

_THREAD_VALUES = 1 << 18


def unwritten(rows: int, width: int) -> Ints:
    check_result_size((rows, width), 8)
    return np.empty((rows, width), dtype=np.int64)


def resized(ids: Ints, width: int, pad_id: int) -> Ints:
    """`ids`, cut or padded to a width."""
    if width == ids.shape[1]:
        return ids
    result, kept = unwritten(len(ids), width), min(width, ids.shape[1])

    def write(rows: slice) -> None:
        result[rows, :kept] = ids[rows, :kept]
        result[rows, kept:] = pad_id

    # Most of the time goes to touching new memory, which the cores can share.
    in_threads(write, len(ids), max(_THREAD_VALUES // max(width, 1), 1))
    return result


def pad(rows: Ragged, width: int | None, pad_id: int) -> Tokens:
    """`width` is that of the longest row by default, and never less."""
    ids = resized(unwritten(len(rows.lengths), 0), width or rows.longest, pad_id)
    mask = mask_of(rows.lengths, ids.shape[1])
    ids[mask] = rows.ids
    return Tokens(ids, mask)


def pad_one(row: list[int], width: int | None, pad_id: int) -> Tokens:
    """`pad` for one text, where each NumPy call saved is a tenth of the time."""
    ids = np.empty((1, width or len(row)), dtype=np.int64)
    mask = np.zeros(ids.shape, dtype=bool)
    ids.fill(pad_id)
    ids[0, : len(row)] = row
    mask[0, : len(row)] = True
    return Tokens(ids, mask)


def with_rows(rows: Ragged, where: Ints, others: Ragged) -> Ragged:
    """`rows`, with `others` in place of those at `where`, which ascends."""
    lengths = rows.lengths.copy()
    lengths[where] = others.lengths
    is_new = np.zeros(len(lengths), dtype=bool)
    is_new[where] = True
    new = np.repeat(is_new, lengths)
    ids = np.empty(len(new), dtype=np.int64)
    ids[new] = others.ids
    ids[~new] = rows.ids[np.repeat(~is_new, rows.lengths)]
    return Ragged(ids, lengths)
