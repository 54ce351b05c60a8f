"""A double-array trie over letters: code points, renumbered so that common ones are small.

The child of node `n` by letter `c` is `nodes[n, BASE] + c`, if that node's `PARENT` is `n`.
"""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from conditioning.tokens.unigram.compiled import compiled

BASE, PARENT, PIECE = 0, 1, 2
NO_PIECE = -1
_FREE = -1


class Trie(NamedTuple):
    nodes: np.ndarray  # int32 [size, 3]; the root is node 0
    letters: np.ndarray  # int32 by code point; 0 is in no piece


def end_to_end(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The texts' code points, and the offset of each text and of their end."""
    points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
    return points, np.fromiter(accumulate(map(len, texts), initial=0), np.int64, len(texts) + 1)


def build_trie(pieces: dict[str, int]) -> Trie:
    keys = sorted(filter(None, pieces))
    points, offsets = end_to_end(keys)
    counts = np.bincount(points)
    used = np.flatnonzero(counts)
    letters = np.zeros(0x110000, dtype=np.int32)
    letters[used[np.argsort(-counts[used], kind="stable")]] = np.arange(1, len(used) + 1)
    values = np.fromiter(map(pieces.__getitem__, keys), np.int32, len(keys))
    size = 2 * len(points) + 4 * len(used) + 16
    while True:
        nodes = np.full((size, 3), (0, _FREE, NO_PIECE), dtype=np.int32)
        end = _place(letters[points], offsets, values, len(used), nodes)
        if end:
            # The margin lets a search look at any child without a bounds check.
            return Trie(nodes[: end + len(used) + 1].copy(), letters)
        size *= 2


@compiled
def _place(
    text: np.ndarray, offsets: np.ndarray, values: np.ndarray, alphabet: int, nodes: np.ndarray
) -> int:
    """Fill `nodes` from the sorted keys, breadth first. Returns its used size, or 0 if full."""
    queue = np.empty((len(text) + 1, 4), dtype=np.int64)  # node, first key, end key, depth
    queue[0, 0], queue[0, 1], queue[0, 2], queue[0, 3] = 0, 0, len(values), 0
    labels = np.empty(alphabet + 1, dtype=np.int64)
    firsts = np.empty(alphabet + 2, dtype=np.int64)
    # Where the search for a free spot resumes, by the number of children. Never going back
    # leaves some holes, and keeps the build linear.
    cursors = np.ones(33, dtype=np.int64)
    head, tail, end = 0, 1, 1
    while head < tail:
        node, first, last, depth = queue[head, 0], queue[head, 1], queue[head, 2], queue[head, 3]
        head += 1
        if first < last and offsets[first + 1] - offsets[first] == depth:
            nodes[node, PIECE] = values[first]
            first += 1
        count, lowest = 0, alphabet
        for key in range(first, last):
            label = text[offsets[key] + depth]
            if count == 0 or label != labels[count - 1]:
                labels[count], firsts[count] = label, key
                lowest = min(lowest, label)
                count += 1
        if count == 0:
            continue
        firsts[count] = last
        group = min(count, 32)
        base = max(cursors[group] - lowest, 0)
        child = 0
        while child < count:
            if base + 2 * alphabet + 2 >= len(nodes):
                return 0
            if nodes[base + labels[child], PARENT] == _FREE:
                child += 1
            else:
                base, child = base + 1, 0
        if base > 0:
            cursors[group] = base + lowest
        nodes[node, BASE] = base
        for child in range(count):
            slot = base + labels[child]
            nodes[slot, PARENT] = node
            queue[tail, 0], queue[tail, 1] = slot, firsts[child]
            queue[tail, 2], queue[tail, 3] = firsts[child + 1], depth + 1
            tail += 1
            end = max(end, slot + 1)
    return end
