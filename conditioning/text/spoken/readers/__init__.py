"""The rules, one file for each kind of span."""

from conditioning.text.spoken.lexicon import Lexicon
from conditioning.text.spoken.readers import (
    addresses,
    amounts,
    codes,
    dates,
    japanese,
    ordinals,
    symbols,
    times,
)
from conditioning.text.spoken.readers.rule import Rule


def rules_for(lexicon: Lexicon) -> list[Rule]:
    """In the order in which they are tried: the more a pattern asks for, the earlier."""
    if lexicon.code == "ja":
        return [*addresses.RULES, *japanese.RULES]
    kinds = (addresses, dates, times, codes, ordinals, amounts, symbols)
    return [rule for kind in kinds for rule in kind.RULES]
