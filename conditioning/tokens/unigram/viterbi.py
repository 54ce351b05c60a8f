"""The search for each text's best pieces, with ties broken as both engines break them."""

import numpy as np

from conditioning.tokens.unigram.compiled import compiled
from conditioning.tokens.unigram.trie import BASE, PARENT, PIECE
from conditioning.tokens.unigram.vocabulary import DEFER

# Longer texts go to the engine, which may rescale its sums in them.
MAX_CHARACTERS = 2048
NEVER, ALWAYS, UNLESS_SPACE = 0, 1, 2
_SPACE, _ESCAPED_SPACE = 0x20, 0x2581
# Unsigned indices spare Numba a check for negative ones at every lookup.
_index = np.uint64


@compiled
def encode_rows(
    points: np.ndarray,
    offsets: np.ndarray,
    nodes: np.ndarray,
    letters: np.ndarray,
    scores: np.ndarray,
    settled: np.ndarray,
    byte_ids: np.ndarray,
    prefix: int,
    split_words: bool,
    plain_only: bool,
    ids: np.ndarray,
    lengths: np.ndarray,
) -> int:
    """Write the texts' ids end to end, and return their number. A text's own goes into `lengths`:
    -1 for one that is left to the engine.

    `scores` is by node. To spare the search its branches, it is minus infinity where no piece
    ends, and infinity for DEFER, which so is sure to be on the best path.
    """
    size = MAX_CHARACTERS + 2
    word = np.zeros(size, dtype=np.uint32)
    best = np.zeros(size, dtype=scores.dtype)
    came_by = np.zeros(size, dtype=np.uint64)  # the last piece's node and, in the low bits, start
    backwards = np.zeros(4 * size, dtype=np.int32)
    space, written = letters[_ESCAPED_SPACE], 0
    for row in range(len(lengths)):
        text = points[offsets[row] : offsets[row + 1]]
        lengths[row] = -1 if len(text) else 0
        if not 0 < len(text) <= MAX_CHARACTERS or (plain_only and not _is_plain(text)):
            continue
        has_space = text[0] == _SPACE or text[0] == _ESCAPED_SPACE
        shift = 1 if prefix == ALWAYS or (prefix == UNLESS_SPACE and not has_space) else 0
        count = len(text) + shift
        word[0] = space
        for at in range(len(text)):
            word[_index(at + shift)] = letters[text[_index(at)]]
        word[count] = 0  # No node has this child, so every walk stops here.
        _search(word, count, nodes, scores, settled, space, split_words, best, came_by)
        found = _trace(text, shift, came_by, nodes, byte_ids, backwards)
        lengths[row] = found
        for at in range(found):
            ids[_index(written + at)] = backwards[_index(found - 1 - at)]
        written += max(found, 0)
    return written


@compiled
def settle(
    words: np.ndarray, offsets: np.ndarray, nodes: np.ndarray, scores: np.ndarray, rounding: float
) -> np.ndarray:
    """Flag the nodes of those words, each a piece, that beat every way of cutting them up.

    The lead must be over `rounding` for each letter, so that it holds at any place in a text.
    """
    settled = np.zeros(len(nodes), dtype=np.bool_)
    word = np.zeros(MAX_CHARACTERS + 2, dtype=np.uint32)
    best = np.zeros(len(word), dtype=scores.dtype)
    came_by = np.zeros(len(word), dtype=np.uint64)
    for index in range(len(offsets) - 1):
        count, node = offsets[index + 1] - offsets[index], 0
        for at in range(count):
            word[at] = words[offsets[index] + at]
            node = nodes[node, BASE] + word[at]
        word[count] = 0
        score, scores[node] = scores[node], -np.inf
        _search(word, count, nodes, scores, settled, words[0], False, best, came_by)
        scores[node] = score
        settled[node] = score - best[count] > count * rounding
    return settled


@compiled
def _is_plain(text: np.ndarray) -> bool:
    previous = _SPACE
    for point in text:
        if not _SPACE <= point < 0x7F or point == previous == _SPACE:
            return False
        previous = point
    return previous != _SPACE


@compiled
def _search(
    word: np.ndarray,
    count: int,
    nodes: np.ndarray,
    scores: np.ndarray,
    settled: np.ndarray,
    space: int,
    split_words: bool,
    best: np.ndarray,
    came_by: np.ndarray,
) -> None:
    """Fill `came_by`. Only a strictly greater sum replaces a path, so earlier starts win ties."""
    for at in range(count + 1):
        best[at] = -np.inf
    best[0] = 0
    start = 0
    while start < count:
        end = _index(start)
        if split_words and word[end] == space:
            best[end] = 0
        so_far = best[end]
        node = _index(nodes[0, BASE] + word[end])  # Every letter is a child of the root.
        while True:
            end += _index(1)
            total, held, path = so_far + scores[node], best[end], came_by[end]
            best[end] = total if total > held else held
            came_by[end] = node << _index(16) | _index(start) if total > held else path
            child = _index(nodes[node, BASE] + word[end])
            if _index(nodes[child, PARENT]) != node:
                break
            node = child
        is_whole_word = settled[node] and (word[end] == space or word[end] == 0)
        start = int(end) if is_whole_word else start + 1


@compiled
def _trace(
    text: np.ndarray,
    shift: int,
    came_by: np.ndarray,
    nodes: np.ndarray,
    byte_ids: np.ndarray,
    backwards: np.ndarray,
) -> int:
    """Write the best path's ids, last first. Returns their count, or -1 to defer."""
    found, end = 0, len(text) + shift
    while end > 0:
        path = came_by[_index(end)]
        node, end = path >> _index(16), int(path & _index(0xFFFF))
        piece = nodes[node, PIECE]
        if piece >= 0:
            backwards[_index(found)] = piece
            found += 1
            continue
        if piece == DEFER or len(byte_ids) == 0 or end < shift or text[end - shift] == _SPACE:
            return -1
        point = np.int64(text[end - shift])
        trailing = 0 if point < 0x80 else 1 if point < 0x800 else 2 if point < 0x10000 else 3
        for _ in range(trailing):
            backwards[found] = byte_ids[0x80 | point & 0x3F]
            found, point = found + 1, point >> 6
        backwards[found] = byte_ids[(0, 0xC0, 0xE0, 0xF0)[trailing] | point]
        found += 1
    return found
