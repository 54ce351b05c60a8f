"""HTML's tags and entities, which Markdown and subtitles have too."""

import html
from functools import cache

import regex

from conditioning.text.markup.reader import CELL, LINE, PARAGRAPH, SPACE, Reader, Syntax

_BLOCKS = (
    "address article aside blockquote body caption center dd details dialog div dl dt fieldset "
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li main menu "
    "nav ol option p pre section summary table tbody tfoot thead tr ul"
)
_INLINE = (
    "a abbr b big cite code del dfn em font i img ins kbd mark picture q s samp small source "
    "span strike strong sub sup tt u var wbr"
)
# What each element puts between the words around its tags.
ELEMENTS = (
    dict.fromkeys(_BLOCKS.split(), PARAGRAPH)
    | dict.fromkeys(_INLINE.split(), "")
    | {"td": CELL, "th": CELL, "br": LINE, "button": SPACE, "input": SPACE, "select": SPACE}
)
ENTITY = r"&(?:\#[0-9]{1,8}|\#[xX][0-9a-fA-F]{1,8}|[A-Za-z][A-Za-z0-9]{1,31});"
# Without its tags, `10<sup>2</sup>` would be another number.
POWER = r"(?i:<sup>)(?P<exponent>[-+−]?[0-9]{1,8})(?i:</sup>)"
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")


def hidden_until(first: str, end: str) -> Syntax:
    """The syntax of text that is left out, up to `end`, which starts with the character `first`."""
    return Syntax(run=f"[^{first}]+", shown=end, hidden=".")


@cache
def raw_text(element: str) -> Syntax:
    """The content of an element that only its own end tag ends, and that is left out."""
    return hidden_until("<", rf"(?i:</{element})(?:[\s/][^<>]{{0,64}})?>")


COMMENT = hidden_until("-", "--!?>")


def say_entity(reader: Reader, token: regex.Match[str]) -> None:
    text = html.unescape(token[0]).replace("\xad", "")  # A soft hyphen is not seen.
    if text.isspace():
        reader.separate(SPACE)
    else:
        reader.say(token, text)


def say_power(reader: Reader, token: regex.Match[str]) -> None:
    reader.say(token, token["exponent"].translate(_RAISED))
