"""The kernel as Python sees it: set up once for a vocabulary, then run on batches."""

from collections.abc import Callable
from itertools import accumulate

import numpy as np

from conditioning.machine import in_threads
from conditioning.results import Ints
from conditioning.tokens.unigram import viterbi
from conditioning.tokens.unigram.trie import PIECE, build_trie, code_points
from conditioning.tokens.unigram.vocabulary import DEFER, SPACE, UnigramVocabulary

_PREFIXES = {"never": viterbi.NEVER, "always": viterbi.ALWAYS, "unless_space": viterbi.UNLESS_SPACE}
_BLOCK = 256
_UNKNOWN = -3
_OTHER = "\ud800"  # No text has a surrogate.
_ASCII = [chr(code) for code in range(0x21, 0x7F)]
_PROBES = [*_ASCII, " ".join(_ASCII), "".join(_ASCII), "It is so.", " a  b ", "\nあ\n é😀"]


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
        self._tables = (
            nodes,
            letters,
            scores,
            np.array(vocabulary.byte_ids, dtype=np.int32),
            _PREFIXES[vocabulary.prefix],
            vocabulary.split_words,
            vocabulary.plain_only,
        )

    def write(self, texts: list[str], ids: Ints, column: int, room: int) -> Ints:
        """Write ids into `ids[:, column : column + room]`, and return each text's full count.

        A count of -1 marks a text that only the engine can encode.
        """
        lengths = np.empty(len(texts), dtype=np.int64)

        def work(rows: slice) -> None:
            block = texts[rows]
            offsets = np.fromiter(accumulate(map(len, block), initial=0), np.int64, len(block) + 1)
            points = code_points("".join(block))
            viterbi.encode_rows(
                points, offsets, *self._tables, ids[rows], column, room, lengths[rows]
            )

        in_threads(work, len(texts), _BLOCK)
        return lengths

    def agrees_with(self, encode: Callable[[str], list[int]]) -> bool:
        """Whether the engine's normaliser leaves alone what the kernel takes it to."""
        ids = np.zeros((len(_PROBES), 1024), dtype=np.int64)
        lengths = self.write(_PROBES, ids, 0, ids.shape[1])
        rows = zip(_PROBES, ids, lengths, strict=True)
        return all(size < 0 or row[:size].tolist() == encode(text) for text, row, size in rows)
