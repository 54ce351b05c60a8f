"""The kernel as Python sees it: set up once for a vocabulary, then run on batches."""

from collections.abc import Callable, Collection

import numpy as np

from conditioning.common.threads import in_threads
from conditioning.results import Ints, Ragged
from conditioning.tokens.unigram import viterbi
from conditioning.tokens.unigram.trie import PIECE, build_trie, end_to_end
from conditioning.tokens.unigram.vocabulary import DEFER, SPACE, UnigramVocabulary

_PREFIXES = {"never": viterbi.NEVER, "always": viterbi.ALWAYS, "unless_space": viterbi.UNLESS_SPACE}
_BLOCK = 256
_UNKNOWN = -3
_OTHER = "\ud800"  # No text has a surrogate.
_ASCII = [chr(code) for code in range(0x21, 0x7F)]
_PROBES = [*_ASCII, " ".join(_ASCII), "".join(_ASCII), "It is so.", " a  b ", "\nあ\n é😀"]


def _settled_words(
    pieces: Collection[str], nodes: np.ndarray, letters: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """By node, the words that need no search: in English, most of a text."""
    # Where a piece reaches across a space, a word's cut depends on its neighbours.
    if any(SPACE in piece[1:] for piece in pieces):
        return np.zeros(len(nodes), dtype=bool)
    words = [p for p in pieces if p[:1] == SPACE and len(p) <= viterbi.MAX_CHARACTERS]
    points, offsets = end_to_end(words)
    largest_sum = viterbi.MAX_CHARACTERS * np.abs(scores[np.isfinite(scores)]).max()
    rounding = float(2 * largest_sum * np.finfo(scores.dtype).eps)
    return viterbi.settle(letters[points], offsets, nodes, scores, rounding)


class UnigramKernel:
    def __init__(self, vocabulary: UnigramVocabulary) -> None:
        pieces = vocabulary.pieces
        if vocabulary.split_words:
            pieces = {p: i for p, i in pieces.items() if i == DEFER or SPACE not in p[1:]}
        # A letter that is no piece by itself is unknown, and `_OTHER` stands for all the rest.
        alphabet = {*"".join(pieces), SPACE, _OTHER}
        nodes, letters = build_trie(dict.fromkeys(alphabet, _UNKNOWN) | pieces)
        letters[ord(" ")] = letters[ord(SPACE)]
        letters[letters == 0] = letters[ord(_OTHER)]
        piece = nodes[:, PIECE]
        scores = np.full(len(nodes), -np.inf, dtype=vocabulary.scores.dtype)
        scores[piece >= 0] = vocabulary.scores[piece[piece >= 0]]
        scores[piece == _UNKNOWN] = vocabulary.unknown_score
        scores[piece == DEFER] = np.inf
        piece[np.isin(piece, list(vocabulary.replaced))] = DEFER
        self._tables = (
            nodes,
            letters,
            scores,
            _settled_words(pieces, nodes, letters, scores),
            np.array(vocabulary.byte_ids, dtype=np.int32),
            _PREFIXES[vocabulary.prefix],
            vocabulary.split_words,
            vocabulary.plain_only,
        )

    def encode(self, texts: list[str]) -> tuple[Ragged, Ints]:
        """The texts' ids, and the rows that it left empty, since only the engine can do them."""
        lengths = np.empty(len(texts), dtype=np.int64)
        blocks = {}

        def work(rows: slice) -> None:
            points, offsets = end_to_end(texts[rows])
            # A character is four bytes at most, and a text may gain a space.
            ids = np.empty(4 * len(points) + len(offsets), dtype=np.int32)
            written = viterbi.encode_rows(points, offsets, *self._tables, ids, lengths[rows])
            blocks[rows.start] = ids[:written].copy()

        in_threads(work, len(texts), _BLOCK)
        ids = np.concatenate([blocks[start] for start in sorted(blocks)], dtype=np.int64)
        left = np.flatnonzero(lengths < 0)
        lengths[left] = 0
        return Ragged(ids, lengths), left

    def agrees_with(self, encode_batch: Callable[[list[str]], Ragged]) -> bool:
        """Whether the engine's normaliser leaves alone what the kernel takes it to."""
        rows, left = self.encode(_PROBES)
        expected = encode_batch(["" if row in left else text for row, text in enumerate(_PROBES)])
        return all(map(np.array_equal, rows, expected))
