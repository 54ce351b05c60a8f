"""The signs that a model may still mishear, and quick searches for them.

Most texts have none beside a number, and this is all that they pay for.
"""

import re
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from conditioning.text.spoken.signs import NUMERALS, SEPARATING, SPEAKING

# Fewer texts are searched sooner one by one than NumPy starts.
_SMALL_BATCH = 16
# So many texts stay in the processor's cache.
_BLOCK = 1024
_NUMERAL, _SUSPECT = 1, 2


@cache
def _characters(ranges: str) -> frozenset[str]:
    """Those that `[ranges]` matches."""
    plane = np.arange(0x10000, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    return frozenset(re.findall(f"[{ranges}]", plane))


def _one_of(signs: Iterable[str]) -> str:
    """It is never empty, thanks to a character that is not meant for text."""
    return f"[\uffff{re.escape(''.join(signs))}]"


@dataclass(frozen=True)
class Suspects:
    """A sign is suspect until it is tried, and after that if it is `lossy` or `merging`."""

    tried: Set[str] = frozenset()
    # These lose their own meaning.
    lossy: Set[str] = frozenset()
    # These let two numbers run together.
    merging: Set[str] = frozenset()

    def after(self, tried: Set[str], lossy: Set[str], merging: Set[str]) -> "Suspects":
        return Suspects(self.tried | tried, self.lossy | lossy, self.merging | merging)

    def untried(self, text: str) -> Set[str]:
        return self._untried.intersection(text)

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """A suspect sign. One that only merges numbers has to stand between two."""
        anywhere = self._untried | self.lossy
        between = r"(?:(?<=\d[\W_])|(?<=\d[\W_]{2}))(?=[\W_]{0,7}\d)"
        return re.compile(
            f"{_one_of(anywhere | self.merging)}(?:(?<={_one_of(anywhere)})|{between})"
        )

    def rows(self, texts: list[str]) -> Sequence[int]:
        """The texts that may have both a number and a suspect sign."""
        if len(texts) < _SMALL_BATCH:
            return range(len(texts))
        rows: list[int] = []
        for first in range(0, len(texts), _BLOCK):
            block = texts[first : first + _BLOCK]
            codes = "\0".join(block).encode("utf-32-le", "surrogatepass")
            kinds = self._kinds.take(np.frombuffer(codes, "<i4"), mode="clip")
            if np.bitwise_or.reduce(kinds) == _NUMERAL | _SUSPECT:
                sizes = np.fromiter(map(len, block), np.intp, len(block)) + 1
                by_row = np.bitwise_or.reduceat(
                    np.append(kinds, kinds[:1] * 0), sizes.cumsum() - sizes
                )
                rows += (np.flatnonzero(by_row == _NUMERAL | _SUSPECT) + first).tolist()
        return rows

    @cached_property
    def _untried(self) -> frozenset[str]:
        return _characters(SPEAKING + SEPARATING) - self.tried

    @cached_property
    def _kinds(self) -> NDArray[np.uint8]:
        """By code point. The last entry serves all those after it."""
        kinds = np.zeros(0x10000, np.uint8)
        kinds[list(map(ord, _characters(NUMERALS)))] = _NUMERAL
        kinds[list(map(ord, self._untried | self.lossy | self.merging))] |= _SUSPECT
        return kinds
