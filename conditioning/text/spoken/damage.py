"""Which signs a model would mishear, found by trying them on it.

A sign is damaged if the model hears it just as it hears something that means another thing: `−6`
as `6`, `10–15` as `10,15`, `10²` as `102`. That test holds for phonemes as it does for text.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from conditioning.text.spoken.signs import (
    DASHES,
    DIGITS,
    KANJI_NUMERALS,
    NUMERIC,
    SUPERSCRIPTS,
    TILDES,
    VALUES,
    plain,
)

# The signs that say something beside a number. Any other can only keep two numbers apart.
_SPEAKING = (
    f'{VALUES}{DASHES}{TILDES}〇"”″′#$%&*+/<=>^¢-¥§°±×÷‰⁄⁺⁻₠-₿℃℉→∕√∞≈≠≤≥≦≧▲△▼▽＃-＆＊＋／＜-＞￥'
)
_SEPARATING = (
    "\t-\r -/:-@\\[-`{-~\xa0«·»\u2000-\u206f\u23e4\u2e3a\u2e3b≪≫\u3000-〃〈-】・！-／：；［-｀"
)
# What models leave in a sign's place.
_MUTE = ("", " ", ",", ", ", "ー", "○")
_UNKNOWN = "\ufffd"
_LONGEST_GAP = 8
_CONTEXTS = (("12", "34"), ("12 ", " 34"), ("", "34"), ("12", ""))
_SMALL_BATCH = 64


class Site(NamedTuple):
    """A damaged sign, or with `merges` all that stands between two numbers that would be one."""

    start: int
    end: int
    merges: bool


class Damage:
    """What is known of one model. Each sign is tried when a text first has it."""

    def __init__(self, heard: Callable[[str], str]) -> None:
        # Rules act on a text's ends, so each probe stands between two words.
        self._heard = lru_cache(4096)(lambda probe: heard(f"so {probe} on"))
        self._lossy: dict[str, bool] = {}
        self._merging: dict[str, bool] = {}
        self._pattern: re.Pattern[str] | None = None
        self.search: Callable[[str], object] = bool
        """False for a text in which no sign can be damaged. It narrows as signs are tried."""

    def sites(self, text: str) -> list[Site]:
        found = []
        for match in self._learn(text).finditer(text):
            start, end = match.span()
            if self._lossy.get(match[0]) and self._is_lost_at(text, start):
                found.append(Site(start, end, merges=False))
            gap = re.compile(rf"(?<=\d)[\W_]{{1,{_LONGEST_GAP}}}(?=\d)").match(text, start)
            if gap and self.merges(gap[0]):
                found.append(Site(*gap.span(), merges=True))
        return found

    def suspect_rows(self, texts: list[str]) -> Sequence[int]:
        """The rows that may have damage."""
        if not NUMERIC.search("".join(texts)):
            return ()
        return range(len(texts))

    def is_lost(self, before: str, sign: str, after: str) -> bool:
        heard = self._heard(before + sign + after)
        if heard.count(_UNKNOWN) > self._heard(f"{before} {after}").count(_UNKNOWN):
            return True
        variants = list(_MUTE)
        flat = unicodedata.normalize("NFKC", sign)
        joins = (before[-1:].isdigit() and flat[0].isdigit()) or (
            after[:1].isdigit() and flat[-1].isdigit()
        )
        if flat != sign and (joins or re.match(f"[{SUPERSCRIPTS}㎟-㎦]", sign)):
            variants.append(flat)
        return any(heard == self._heard(before + each + after) for each in variants)

    def merges(self, gap: str) -> bool:
        """Whether two numbers with this between them are heard as one, whole or decimal."""
        heard = self._heard(f"12{gap}34")
        if heard == self._heard("1234"):
            return True
        decimals = (self._heard(f"12{mark}34") for mark in ",.")
        return plain(gap) not in (",", ".") and heard != self._heard("12 34") and heard in decimals

    def _is_lost_at(self, text: str, at: int) -> bool:
        if not NUMERIC.search(text, max(at - 6, 0), at + 5):
            return False
        before, after = text[max(at - 2, 0) : at], text[at + 1 : at + 3]
        return self.is_lost(_shape(before[::-1], "21")[::-1], text[at], _shape(after, "34"))

    def _learn(self, text: str) -> re.Pattern[str]:
        """Try the text's new signs, and give the pattern of those that can still be damaged."""
        pattern = self._pattern
        signs = re.findall(f"[{_SPEAKING}{_SEPARATING}]", text)
        if pattern and self._merging.keys() >= set(signs):
            return pattern
        for sign in set(signs) - self._merging.keys():
            speaks = re.match(f"[{_SPEAKING}]", sign) is not None
            self._lossy[sign] = speaks and any(self.is_lost(a, sign, b) for a, b in _CONTEXTS)
            self._merging[sign] = self.merges(sign)
        tried = dict(self._merging)
        sound = re.escape("".join(sign for sign in tried if not self._lossy[sign]))
        apart = re.escape("".join(sign for sign, merges in tried.items() if not merges))
        pattern = re.compile(
            f"[{_SPEAKING}{_SEPARATING}]"
            f"(?:(?<![a{sound}])|(?<=[{DIGITS}][^a{apart}])(?=[\\W_]{{0,{_LONGEST_GAP}}}\\d))"
        )
        self._pattern, self.search = pattern, pattern.search
        return pattern


def _shape(side: str, number: str) -> str:
    """What a probe has for the text to one side of a sign: a number, a spaced one, or nothing."""
    if re.match(f"[{DIGITS}{KANJI_NUMERALS}{VALUES}]", side):
        return number
    return f" {number}" if side[:1].isspace() and side[1:].isdigit() else ""
