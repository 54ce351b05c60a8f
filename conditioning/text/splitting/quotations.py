"""Finding quotations and brackets."""

from collections.abc import Iterator

import regex

from conditioning.text.splitting.draft import Draft
from conditioning.text.splitting.marks import UNSPACED

# The marks that also serve as apostrophes, or as closers, are told apart by their neighbours.
_LETTER = rf"(?![{UNSPACED}])\w"
_OPENER = regex.compile(
    rf"""[「『（【《〈\[„]|(?<![:;]|:-)\(|(?<!{_LETTER}|[.,!?…。！？)\]'»])"""
    r"""(?:(?:["“»]|['‘](?![\d']))(?=[^\s.,;:!?)])|«)"""
)
_CLOSERS = {
    opener: regex.compile(closer, regex.DOTALL)
    for opener, closer in {
        "「": "」",
        "『": "』",
        "（": "）",
        "【": "】",
        "《": "》",
        "〈": "〉",
        "(": r"\)",
        "[": r"\]",
        "„": "[“”]",
        "“": "”",
        "«": "»",
        "»": "«",
        '"': r'(?<=\S)"',
        "‘": rf"’(?=.)(?!{_LETTER})",
        "'": rf"(?<=\S)'(?=.)(?!{_LETTER})",
    }.items()
}


def open_at(draft: Draft, end: int) -> Iterator[int]:
    """Where the quotations start that are still open at `end`."""
    for start in starts(draft, end):
        if not _CLOSERS[draft.text[start]].search(draft.text[:end] + " ", start + 1):
            yield start


def starts(draft: Draft, end: int) -> list[int]:
    return [match.start() for match in _OPENER.finditer(draft.text, 0, end)]


def closed_at(draft: Draft, start: int, longest: int) -> int | None:
    """Where the quotation that opens at `start` ends, if it has at most `longest` characters."""
    closer = _CLOSERS[draft.text[start]]
    if match := draft.search(closer, start + 1, start + longest):
        return match.end()
    # An apostrophe is known for a closer by what follows it, which here is the end.
    is_last = len(draft.text) < start + longest and closer.match(
        f"{draft.text} ", len(draft.text) - 1
    )
    return len(draft.text) if is_last and start < len(draft.text) - 1 else None
