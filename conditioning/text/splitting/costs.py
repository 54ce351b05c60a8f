"""How bad a cut inside a sentence is: for its pause, its parts' sizes and what it strands."""

import math
from collections.abc import Callable, Container

import regex

from conditioning.text.splitting.marks import WORD, Gap

# From a gap, and the number of tokens before it.
Cost = Callable[[Gap, float], float]
# Costs of a cut, on the scale where a comma is 0 and a plain word gap is 1.
_UNEVEN = 2.5  # times the square of the relative distance from an even share
_EXTRA_PART = 0.4
_LONE_FIRST_WORD = 1.0
_LONE_LAST_WORD = 3.0
_IN_QUOTATION = 4.5
_ONLY_SYMBOLS = 6.0
_WORD = regex.compile(WORD)


def cost_function(
    text: str, reach: int, stop: int | None, total: int, budget: int, quoted: Container[int]
) -> Cost:
    """For the gaps before `reach`, in a sentence that may be known to have `total` tokens and to
    end at `stop`."""
    # Each further part costs about a token more, for its BOS or its full stop.
    room = max(budget - 1, 1)
    parts = max(math.ceil((total - 1) / room), 2)
    share = max(total / parts, 1) if stop else budget
    words = [match.start() for match in _WORD.finditer(text, 0, stop or reach)]
    first, second = (*words, reach, reach)[:2]
    before_last, last = (-1, -1, *words)[-2:] if stop else (reach, reach)

    def cost(gap: Gap, size: float) -> float:
        end = gap.end
        value = gap.cost + _UNEVEN * (size / share - 1) ** 2
        if total - size > (parts - 1) * room:
            value += _EXTRA_PART
        if end <= first or (end > last and gap.kind != "grapheme"):
            value += _ONLY_SYMBOLS
        elif end > before_last:
            value += _LONE_LAST_WORD
        elif end <= second:
            value += _LONE_FIRST_WORD
        return value + _IN_QUOTATION * (end in quoted)

    return cost
