"""Rewriting the spans that a model would mishear, and no others."""

import re
from bisect import bisect_right
from collections.abc import Iterable

from conditioning.errors import TextError, option
from conditioning.text.spoken.damage import Damage, Site
from conditioning.text.spoken.languages import has_words
from conditioning.text.spoken.pieces import KEPT, Piece, splice
from conditioning.text.spoken.signs import (
    CIRCLED,
    DASHES,
    FRACTIONS,
    MINUSES,
    SUBSCRIPTS,
    SUPERSCRIPTS,
    TILDES,
    circled_value,
    plain,
)

# In a language without words, the signs that have a value.
_WORDLESS = rf"""(?x)(?P<kept>{KEPT})
    |(?P<power>[⁺⁻]?[{SUPERSCRIPTS}]+)
    |(?P<fraction>[{FRACTIONS}])
    |(?P<circled>[{CIRCLED}{SUBSCRIPTS}])
    |(?P<range>(?<=[\d%])\ ?[{DASHES}{TILDES}]\ ?(?=\d)|(?<=\d[^\W\d])[{DASHES}{TILDES}](?=\d))
    |(?P<minus>(?<![A-Za-z{DASHES}])[{MINUSES}▼](?=\d))
    |(?P<date>(?<=\d)/(?=\d\d?/\d)|(?<=/\d)/(?=\d)|(?<=/\d\d)/(?=\d))
    |(?P<slash>(?<=\d)\ ?[/⁄∕]\ ?(?=\d))
    |(?P<inch>(?<=\d)["”])
    |(?<=\d)\ ?[%‰°℃℉×÷*^+=<>$¢-¥₠-₿]|[$¢-¥₠-₿±≤≥<>](?=\ ?\d)|[㎟-㎦♀♂]
"""


def repair(text: str, sites: list[Site], language: str, damage: Damage, row: int) -> str:
    """A damaged span becomes words, and two numbers that no span holds get a pause between them."""
    if worded := has_words(language):
        from conditioning.text.spoken.scanner import scanner_for

        pieces = list(scanner_for(language).pieces(text))
    else:
        found = re.finditer(_WORDLESS, text)
        pieces = [Piece(*match.span(), match.lastgroup or "") for match in found]
    is_japanese = language.startswith("ja")
    ends = [piece.end for piece in pieces]
    edits: dict[int, Piece] = {}
    for start, end, merges in sites:
        index = bisect_right(ends, start)
        if index == len(pieces) or pieces[index].start >= end:
            if merges:
                edits[start] = _apart(text, start, end, is_japanese, damage, row)
        elif (piece := pieces[index]).start in edits:
            continue
        elif not worded:
            edits[piece.start] = _in_signs(text, piece, damage, row)
        elif merges or text[start] not in piece.words:
            edits[piece.start] = piece
    return splice(text, sorted(edits.values()), spaced=worded and not is_japanese)


def _apart(text: str, start: int, end: int, is_japanese: bool, damage: Damage, row: int) -> Piece:
    """`5(2)` gives `5, (2)`, so that brackets stay in pairs, and `1;2` gives `1, 2`."""
    gap = text[start:end]
    pauses = ["、"] * is_japanese + [" "] * (gap[0] in ":.") + [", ", " ", "; "]
    closing, opening = re.sub(r"[^.)\]》]", "", gap), re.sub(r"[^(\[《]", "", gap)
    forms = (closing + pause + opening for pause in pauses)
    kept = next((form for form in forms if not damage.merges(form)), None)
    if kept is None:
        raise _refusal(text, start, end, row)
    return Piece(start, end, kept)


def _in_signs(text: str, piece: Piece, damage: Damage, row: int) -> Piece:
    """The same value in other signs, which the model does hear. `piece` has its kind for words."""
    start, end, kind = piece
    written = text[start:end]
    if kind == "kept":
        return Piece(start, end, written)
    before = " " * text[start - 1 : start].isalnum()
    after = " " * text[end : end + 1].isalnum()
    for form in _forms(kind, written, before, after):
        if not any(damage.is_lost("12", sign, "34") for sign in re.findall(r"[^\w\s]", form)):
            return Piece(start, end, form)
    # The tokenizer names a character that it does not know, unless it was told to go on.
    if damage.is_unknown(written.strip()):
        return Piece(start, end, written)
    raise _refusal(text, start, end, row)


def _forms(kind: str, written: str, before: str, after: str) -> Iterable[str]:
    if kind == "circled":
        return [f"{before}{circled_value(written)}{after}"]
    if kind == "fraction":
        return [before + plain(written).replace("/", bar) + after for bar in "/⁄÷"]
    if kind == "power":
        return [f"{sign}{plain(written)}{after}" for sign in ("^", "**")]
    signs = {"range": "-~–", "minus": "-−", "date": "-.", "slash": "/⁄÷", "inch": ["″", "''"]}
    others = [re.sub("(?<=m)(?=[23])", "^", plain(written))]
    return [form for form in signs.get(kind, others) if form != written]


def _refusal(text: str, start: int, end: int, row: int) -> TextError:
    span = re.split(r"\s", text[max(start - 20, 0) : start])[-1] + text[start:end]
    span += re.split(r"\s", text[end : end + 20])[0]
    return TextError(
        row,
        f"has {span!r}, whose meaning the model's rules or tokenizer would change; write it in "
        f"words, or pass {option('spell_out', 'none')} to accept that",
    )
