"""The signs that a model may still mishear, and quick searches for them.

Most texts have none beside a number, and this is all that they pay for.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from conditioning.text.spoken.signs import NUMERALS, SEPARATING, SPEAKING

# How far from its number a sign may stand, as in `3時間半〜`.
NEAR = 5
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
        """A suspect sign near a number. One that only merges numbers has to stand between two."""
        lossy = self._untried | self.lossy
        behind = "|".join(f"(?<=[{NUMERALS}].{{{reach}}})" for reach in range(NEAR + 1))
        near = f"(?<={_one_of(lossy)})(?:{behind}|(?=.{{0,{NEAR - 1}}}[{NUMERALS}]))"
        between = rf"(?:(?<=\d[\W_])|(?<=\d[\W_]{{2}}))(?=[\W_]{{0,{NEAR - 1}}}\d)"
        return re.compile(f"(?s){_one_of(lossy | self.merging)}(?:{near}|{between})")

    def rows(self, texts: list[str]) -> Sequence[int]:
        """The texts that may have a suspect sign near a number."""
        if len(texts) < _SMALL_BATCH:
            return range(len(texts))
        starts = range(0, len(texts), _BLOCK)
        return [
            start + row for start in starts for row in self._rows(texts[start : start + _BLOCK])
        ]

    def _rows(self, texts: list[str]) -> Iterable[int]:
        joined = "\0".join(texts)
        if joined.isascii():
            if not any(map(joined.__contains__, "0123456789")):
                return ()
            kinds = joined.encode().translate(self._kinds[:256].data)
        else:
            codes = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), "<i4")
            kinds = self._kinds.take(codes, mode="clip").tobytes()
        if _NUMERAL not in kinds and _NUMERAL | _SUSPECT not in kinds:
            return ()
        # `find` is many times quicker than the pattern's own search.
        match, found = self.pattern.match, []
        for kind in (_SUSPECT, _NUMERAL | _SUSPECT):
            at = -1
            while (at := kinds.find(kind, at + 1)) >= 0:
                if match(joined, at):
                    found.append(at)
        if not found:
            return ()
        ends = list(accumulate(len(text) + 1 for text in texts))
        return sorted({bisect_right(ends, at) for at in found})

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
