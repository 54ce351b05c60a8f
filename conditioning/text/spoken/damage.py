"""Which signs a model would mishear, found by trying them on it.

A sign is damaged if the model hears it just as it hears something that means another thing: `−6`
as `6`, `10–15` as `10,15`, `10²` as `102`. That test holds for phonemes as it does for text.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from conditioning.text.spoken.signs import (
    MINUSES,
    NUMERIC,
    SPEAKING,
    SUPERSCRIPTS,
    TILDES,
    VALUES,
    is_inch,
    plain,
)
from conditioning.text.spoken.suspects import NEAR, Suspects

# What models leave in a sign's place.
_MUTE = ("", " ", ",", ", ", ";", "ー", "○")
_SIDES = (("12", "34"), ("12 ", " 34"), ("", "34"), ("12", ""))
# As in `5 m²`, `−$5`, `500円〜` and `5 km/h`. Any other sign has to be next to its number.
_SPEAKS_FROM_AFAR = f"[{VALUES}〇{MINUSES}{TILDES}/]"
_GAP = r"(?<=\d)[\W_]{1,6}(?=\d)"


class Site(NamedTuple):
    """A damaged sign, or with `merges` all that stands between two numbers that would be one."""

    start: int
    end: int
    merges: bool


class Damage:
    """What is known of one model. Each sign is tried when a text with a number first has it."""

    def __init__(self, heard: Callable[[str], str]) -> None:
        # Rules act on a text's ends, so each probe stands between two words.
        self._heard = lru_cache(4096)(lambda probe: heard(f"so {probe} on"))
        # It is replaced and never changed. If two threads do so at once, a sign is tried again.
        self.suspects = Suspects()

    def sites(self, text: str) -> Iterator[Site]:
        suspects = self.suspects
        if new := suspects.untried(text):
            speaking = re.findall(f"[{SPEAKING}]", "".join(new))
            lossy = {each for each in speaking if any(self.is_lost(a, each, b) for a, b in _SIDES)}
            self.suspects = suspects = suspects.after(new, lossy, set(filter(self.merges, new)))
        for match in suspects.pattern.finditer(text):
            at = match.start()
            if match[0] in suspects.lossy and self._is_lost_at(text, at):
                yield Site(at, at + 1, merges=False)
            gap = re.compile(_GAP).match(text, at) or re.compile(_GAP).match(text, at - 1)
            if gap and self.merges(gap[0]):
                yield Site(*gap.span(), merges=True)

    def is_unknown(self, sign: str) -> bool:
        return self._heard(f"12{sign}34").count("\ufffd") > self._heard("12 34").count("\ufffd")

    def is_lost(self, before: str, sign: str, after: str) -> bool:
        variants = list(_MUTE)
        flat = unicodedata.normalize("NFKC", sign)
        joins = before[-1:].isdigit() and flat[0].isdigit()
        joins = joins or (flat[-1].isdigit() and after[:1].isdigit())
        is_power = re.match(f"[{SUPERSCRIPTS}㎟-㎦]", sign)
        if flat != sign and (joins or is_power):
            variants += [flat, f" {flat}"] if is_power else [flat]
        heard = self._heard(before + sign + after)
        is_variant = any(heard == self._heard(before + each + after) for each in variants)
        return is_variant or self.is_unknown(sign)

    def merges(self, gap: str) -> bool:
        """Whether two numbers with this between them are heard as one, whole or decimal."""
        heard = self._heard(f"12{gap}34")
        if heard == self._heard("1234"):
            return True
        decimals = (self._heard(f"12{mark}34") for mark in ",.")
        return plain(gap) not in (",", ".") and heard != self._heard("12 34") and heard in decimals

    def _is_lost_at(self, text: str, at: int) -> bool:
        sign = text[at]
        before = _shape(text[max(at - 2, 0) : at][::-1], "21")[::-1]
        after = _shape(text[at + 1 : at + 3], "34")
        if sign in '"”':
            speaks = before == "12" and is_inch(text, at)
        elif sign in "—―─":  # A range, and never a minus.
            speaks = bool(after and NUMERIC.search(text, max(at - NEAR, 0), at))
        else:
            speaks = bool(before or after or re.match(_SPEAKS_FROM_AFAR, sign))
        return speaks and self.is_lost(before, sign, after)


def _shape(side: str, number: str) -> str:
    """What a probe has for the text to one side of a sign: a number, a spaced one, or nothing."""
    if NUMERIC.match(side):
        return number
    return f" {number}" if side[:1].isspace() and NUMERIC.match(side, 1) else ""
