"""From ragged rows of ids to padded arrays."""

import numpy as np

from conditioning.common.limits import check_result_size
from conditioning.common.threads import in_threads
from conditioning.results import Ints, Ragged, Tokens, mask_of

_THREAD_VALUES = 1 << 18


def pad(rows: Ragged, width: int | None, pad_id: int) -> Tokens:
    """`width` is that of the longest row by default, and never less."""
    count, width = len(rows.lengths), width or rows.longest
    check_result_size((count, width), 8)
    ids, mask = np.empty((count, width), dtype=np.int64), mask_of(rows.lengths, width)
    if ids.size <= _THREAD_VALUES:
        ids.fill(pad_id)
        ids[mask] = rows.ids
        return Tokens(ids, mask)
    ends = rows.lengths.cumsum()

    def write(part: slice) -> None:
        block = ids[part]
        block.fill(pad_id)
        block[mask[part]] = rows.ids[ends[part.start - 1] if part.start else 0 : ends[part][-1]]

    # Most of the time goes to touching new memory, which the cores can share.
    in_threads(write, count, max(_THREAD_VALUES // width, 1))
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
