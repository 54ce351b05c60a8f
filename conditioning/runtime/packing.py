"""Packing texts side by side into rows, so that the encoder computes real tokens only."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from conditioning.common.limits import MAX_SHARED_WIDTH
from conditioning.results import Ints

# At about this width, a token's attention costs as much as its matrix products.
_ATTENTION_PARITY = 1500
# Attention's memory goes by a piece's tokens times its longest text, which is kept within this.
_PIECE_AREA = 1 << 24


class Packed(NamedTuple):
    ids: Ints  # [rows, width]
    positions: Ints  # [rows, width], from 0 in each text
    segments: Ints  # [rows, width]: which text a token is of, or -1 in unused slots
    select: Ints  # for each token of the texts, in order, its index in the flattened rows


def longest_first(lengths: Ints) -> Ints:
    """The rows that have tokens, in the order that puts like lengths together."""
    return np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]


def pieces(order: Ints, sizes: Ints, budget: int) -> Iterator[Ints]:
    """Cut `order` into runs of about equal size, each within `budget` or of a single text."""
    if len(order) == 1:
        yield order
        return
    ends = np.cumsum(sizes[order])
    start, done = 0, 0
    while start < len(order):
        left = int(ends[-1]) - done
        share = -(-left // max(-(-left // budget), 1))
        most = int(np.searchsorted(ends, done + budget, side="right"))
        stop = max(min(int(np.searchsorted(ends, done + share)) + 1, most), start + 1)
        areas = (ends[start:stop] - done) * np.maximum.accumulate(sizes[order[start:stop]])
        stop = start + max(int(np.searchsorted(areas, _PIECE_AREA, side="right")), 1)
        yield order[start:stop]
        start, done = stop, int(ends[stop - 1])


def _deal(lengths: list[int], rows: int) -> tuple[int, list[tuple[int, int]]]:
    """Give each text, longest first, to the emptiest row. Returns the width and their places."""
    heap = [(0, row) for row in range(rows)]
    places = [(0, 0)] * len(lengths)
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        used, row = places[index] = heap[0]
        heapq.heapreplace(heap, (used + lengths[index], row))
    return max(heap)[0], places


def _arrange(lengths: list[int], multiple: int) -> tuple[int, int, Ints]:
    """The cheapest of a few layouts: its rows, its width, and each text's first slot."""
    total, longest = sum(lengths), max(lengths)
    widths = (longest, max(longest, 48), max(longest, 96), max(longest, 192))
    counts = {len(lengths), *(max(total // width, 1) for width in widths), -(-total // longest)}
    layouts = {rows: _deal(lengths, rows) for rows in sorted(counts)}
    allowed = {
        rows: width + -width % multiple
        for rows, (width, _) in layouts.items()
        if width <= max(longest, MAX_SHARED_WIDTH)
    }
    rows = min(allowed, key=lambda n: n * allowed[n] * (_ATTENTION_PARITY + allowed[n]))
    width = allowed[rows]
    return rows, width, np.array([row * width + column for column, row in layouts[rows][1]])


def pack(ids: Ints, lengths: Ints, multiple: int = 1, one_row: int = 0) -> Packed:
    """Pack texts that are given end to end, into rows whose width is a multiple of `multiple`.

    Up to `one_row` tokens stay in one row.
    """
    if len(lengths) == 1 and len(ids) and not len(ids) % multiple:
        steps = np.arange(len(ids))
        return Packed(ids[None], steps[None], np.zeros_like(ids)[None], steps)
    lengths = lengths[lengths > 0]
    starts = np.cumsum(lengths) - lengths
    within = np.arange(len(ids)) - np.repeat(starts, lengths)
    if len(lengths) <= 1 or len(ids) <= one_row:
        # A graph needs one slot, even to select nothing from.
        rows, width = 1, len(ids) + -len(ids) % multiple or multiple
    else:
        rows, width, starts = _arrange(lengths.tolist(), multiple)
    segments = np.repeat(starts, lengths)
    slots = segments + within
    planes = np.zeros((3, rows * width), dtype=np.int64)
    planes[2] = -1
    planes[:, slots] = ids, within, segments
    first, second, third = planes.reshape(3, rows, width)
    return Packed(first, second, third, slots)
