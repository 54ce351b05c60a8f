"""Web and mail addresses, and the tags that stay as they are."""

import re

from conditioning.text.spoken.lexicon import Lexicon
from conditioning.text.spoken.pieces import KEPT
from conditioning.text.spoken.readers.rule import Match, Rule

_NAME = r"[A-Za-z0-9][A-Za-z0-9-]{0,62}+"
# Without `www`, `http` or `@`, only endings that are no word: a space may be missing after a stop.
_ENDINGS = "com|org|net|edu|gov|io|ai|dev|info|app|co|uk|fr|nl|pt|br|jp|eu|ch|mx"
_PATH = r"(?::\d{2,5})?(?:/(?:[A-Za-z0-9_~%/.?=&\#+@:-]{0,300}[A-Za-z0-9/])?)?"
_ADDRESS = rf"""(?<![A-Za-z0-9@])(?:
    [A-Za-z0-9][A-Za-z0-9_.+-]{{0,63}}+@{_NAME}(?:\.{_NAME}){{1,6}}
    |(?:(?:https?|ftp)://|www\.){_NAME}(?:\.{_NAME}){{0,6}}
    |(?:{_NAME}\.){{1,4}}(?:{_ENDINGS}|(?<=[a-z]{{4}}\.)(?:de|es|it)(?=/|[.,]|\Z))(?![A-Za-z0-9'’])
){_PATH}"""


def _address(match: Match, lexicon: Lexicon) -> str:
    def say(part: str) -> str:
        if part.isdigit():
            return part if lexicon.code == "ja" else lexicon.digits(part)
        if part in ("http", "https", "ftp", "www"):
            return part.upper()
        return part if part.isalpha() else lexicon.words.get(part) or lexicon.symbols[part]

    return " ".join(map(say, re.findall(r"[A-Za-z]+|\d+|.", match[0])))


RULES = [
    Rule("sign", KEPT, lambda match, _: match[0]),
    Rule("word digit", _ADDRESS, _address),
]
