"""Rewriting the spans that a model would mishear, and no others."""

import re
from bisect import bisect_right
from collections.abc import Iterable

from conditioning.errors import TextError
from conditioning.text.spoken.damage import Damage, Site
from conditioning.text.spoken.languages import has_words
from conditioning.text.spoken.pieces import TAG, Piece, splice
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

# In a language without words, the spans whose signs have a value.
_WORDLESS = re.compile(
    rf"""(?P<tag>{TAG})
    |(?P<power>[⁺⁻]?[{SUPERSCRIPTS}]+)
    |(?P<fraction>[{FRACTIONS}])
    |(?P<circled>[{CIRCLED}{SUBSCRIPTS}])
    |(?P<dash>(?<=[\d%])\ ?[{DASHES}{TILDES}]\ ?(?=\d)|(?<![\w{DASHES}])[{MINUSES}▼](?=\d)
      |(?<=\d[^\W\d])[{DASHES}{TILDES}](?=\d))
    |(?P<slash>(?<=\d)\ ?[/⁄∕]\ ?(?=\d))
    |(?P<other>(?<=\d)\ ?[%‰°℃℉×÷*^+=<>$¢-¥₠-₿]|[$¢-¥₠-₿±≤≥<>](?=\ ?\d)|[㎟-㎦♀♂])""",
    re.VERBOSE,
)


def repair(text: str, sites: list[Site], language: str, damage: Damage, row: int) -> str:
    """A damaged span becomes words, and two numbers that no span holds get a pause between them."""
    if worded := has_words(language):
        from conditioning.text.spoken.scanner import scanner_for

        pieces = list(scanner_for(language).pieces(text))
    else:
        pieces = [Piece(*match.span(), "") for match in _WORDLESS.finditer(text)]
    ends = [piece.end for piece in pieces]
    edits: dict[int, Piece] = {}
    for start, end, merges in sites:
        index = bisect_right(ends, start)
        if index < len(pieces) and pieces[index].start < end:
            piece = pieces[index]
            if not worded:
                edits[piece.start] = _in_signs(text, piece, damage, row)
            elif merges or text[start] not in piece.words:
                edits[piece.start] = piece
        elif merges:
            pause = "、" if language.startswith("ja") else " " if text[start] == ":" else ", "
            kept = (each for each in (pause, ", ", " ", "; ") if not damage.merges(each))
            edits[start] = Piece(start, end, _first(kept, text, start, end, row))
    spaced = worded and not language.startswith("ja")
    return splice(text, sorted(edits.values()), spaced)


def _in_signs(text: str, piece: Piece, damage: Damage, row: int) -> Piece:
    """The same value in other signs, which the model does hear."""
    start, end, _ = piece
    match = _WORDLESS.match(text, start)
    assert match
    written = match[0]
    before = " " if text[start - 1 : start].isalnum() else ""
    after = " " if text[end : end + 1].isalnum() else ""
    match match.lastgroup:
        case "tag":
            return Piece(start, end, written)
        case "circled":
            return Piece(start, end, f"{before}{circled_value(written)}{after}")
        case "power":
            forms = [f"^{plain(written)}{after}"]
        case "fraction":
            forms = [before + plain(written).replace("/", bar) + after for bar in "/⁄÷"]
        case "slash":
            forms = list("/⁄÷")
        case "dash":
            forms = list("-~–" if before else "-−")
        case _:
            forms = [re.sub("(?<=m)(?=[23])", "^", plain(written))]
    kept = (
        form
        for form in forms
        if not any(damage.is_lost("12", sign, "34") for sign in re.findall(r"[^\w\s]", form))
        and form != written
    )
    return Piece(start, end, _first(kept, text, start, end, row))


def _first(forms: Iterable[str], text: str, start: int, end: int, row: int) -> str:
    for form in forms:
        return form
    span = re.split(r"\s", text[max(start - 20, 0) : start])[-1] + text[start:end]
    span += re.split(r"\s", text[end : end + 20])[0]
    raise TextError(
        row,
        f"has {span!r}, whose meaning the model's rules or tokenizer would change; write it in "
        "words, or load with spell_out='none' to accept that",
    )
