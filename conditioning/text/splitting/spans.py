"""Stretches of text that are said as one, and so are not cut where they fit a chunk."""

import regex

from conditioning.text import spoken
from conditioning.text.splitting.draft import Draft

_LONGEST_TAG = 120
# A tag such as `[clears throat]` or `<break time="1s"/>`.
_TAG_START = regex.compile(r"\[|<(?=[/|A-Za-z])")
_TAG_ENDS = {"[": regex.compile(r"[\]\[\n]"), "<": regex.compile(r"[><\n]")}
# A spaced ellipsis, and a word with a hyphen at the end of its line.
_JOINED = regex.compile(r"\.(?:\s\.){2,8}|\p{L}[-‐\xad]\h{0,4}\r?\n\h{0,32}\p{L}")


def unbroken(draft: Draft, reach: int, stop: int | None, language: str) -> list[tuple[int, int]]:
    """Those that start before `reach`, in a sentence that may be known to end at `stop`."""
    horizon = reach + spoken.MAX_SPAN if stop is None else min(reach + spoken.MAX_SPAN, stop)
    draft.need(horizon)
    text = draft.text[:horizon]
    spans = [*spoken.spans(text, language), *(match.span() for match in _JOINED.finditer(text))]
    for opener in _TAG_START.finditer(text, 0, reach + 1):
        start = opener.start()
        closer = draft.search(_TAG_ENDS[opener[0]], start + 1, start + _LONGEST_TAG)
        if closer and closer[0] in "]>":
            spans.append((start, closer.end()))
    return [(start, end) for start, end in spans if start < reach]
