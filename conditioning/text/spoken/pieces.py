"""A span with its words, and putting such pieces into a text."""

import re
from collections.abc import Iterable
from typing import NamedTuple

# Directions to the model: `[laughter]`, `[S1]`, `[pause 2s]`, `<break time="1s"/>`, `<|eot|>`.
# And `♀` as part of an emoji.
KEPT = (
    r"\[(?:[A-Za-z][\w:=.-]{0,30}|[a-z][a-z_:]{1,20}[ ][\w.]{1,12})\]"
    r"""|</?[A-Za-z][\w:-]{0,30}(?:[ ][\w:-]{1,20}=(?:"[^"<>]{0,60}"|'[^'<>]{0,60}')){0,6}[ ]?/?>"""
    r"|<\|[\w.-]{1,40}\|>"
    r"|(?<=\u200d)[♀♂]|[♀♂]\ufe0f"
)
_TOUCHING = re.compile(r"[^\W_][^\W_]|\)[^\W_]|[^\W_]\(")


class Piece(NamedTuple):
    start: int
    end: int
    words: str


def splice(text: str, pieces: Iterable[Piece], spaced: bool) -> str:
    """`spaced` keeps a piece's words from running into their neighbours: `3D` gives `three D`."""
    parts: list[str] = []
    position = 0
    for start, end, words in [*pieces, Piece(len(text), len(text), "")]:
        for part in filter(None, (text[position:start], words)):
            if spaced and parts and _TOUCHING.match(parts[-1][-1] + part[0]):
                parts.append(" ")
            parts.append(part)
        position = end
    return "".join(parts)
