"""Telling the stop of a list's marker, as in `2. Walk home`, from the end of a sentence."""

import regex

from conditioning.text.splitting.language import Language

_LONGEST_ITEM = 400
_LIST_MARKER = regex.compile(r"(?r)(?<![^\s#*•⁃◦‣(])(?:\d{1,3}|[IVX]{1,4}|[ivx]{1,4}|[a-hA-H])")
_STARTS_LINE = regex.compile(r"(?<=(?:^|[\n•⁃◦‣])[\h#*(]{0,8})")
_STARTS_SENTENCE = regex.compile(r"(?<=(?P<word>\w{0,24})[.!?][\p{Pe}\"”]?\s{1,4})")
_STARTS_LIST = regex.compile(r"(?<=[:：]\s{1,4})[1a]\b")


def ends_list_marker(text: str, stop: regex.Match[str], language: Language) -> bool:
    if not (marker := _LIST_MARKER.match(text, 0, stop.start())):
        return False
    start, name = marker.start(), marker[0]
    if _STARTS_LINE.match(text, start) or _STARTS_LIST.match(text, start):
        return True
    if not name.isupper() and (before := _STARTS_SENTENCE.match(text, start)) and before["word"]:
        return not language.is_abbreviation(before["word"])
    # Elsewhere it has to follow the marker before it, or be like `2.)`, which no prose is.
    previous = str(int(name) - 1) if name.isdecimal() else chr(ord(name[0]) - 1)
    items = " " + text[max(start - _LONGEST_ITEM, 0) : start]
    is_bracketed = stop["closers"] == ")" and "(" not in items
    return is_bracketed or (previous != "0" and f" {previous}. " in items)
