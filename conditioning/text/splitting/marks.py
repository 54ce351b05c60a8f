"""Classes of characters that splitting turns on, as parts of patterns for the regex library."""

from typing import NamedTuple

from conditioning.results import Boundary

# Scripts that are written without spaces.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー"
CLOSER = r"""[\p{Pe}"'”’»›“]"""
OPENER = r"""[\p{Ps}"“‘«‹„¿¡]"""
EMOJI = r"[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}\u200d\ufe0f]"
NEWLINE = r"(?>\r\n|[\r\n\u0085\u2028])"
# A line such as `* * *` or `---`. It is a pause, with nothing to say.
_STROKE = r"-*_=~#·•＊─━"
RULE = rf"(?:[{_STROKE}] ?){{3}}[{_STROKE} \t]{{0,120}}+"
PARAGRAPH = rf"{NEWLINE}\h{{0,8}}+(?:{RULE})?[\r\n]|{NEWLINE}\u3000|[\u2029\f]"
# Particles that tie a Japanese quotation to the words after it: 「…」と言った.
QUOTATIVE = "(?:[とっをがはのにもで]|など)"
IN_GRAPHEME = r"[\p{Grapheme_Extend}\p{Mc}\p{Emoji_Modifier}\u200d]"


class Gap(NamedTuple):
    """A place to cut. The chunk ends at `end`, and the next one starts after any whitespace."""

    end: int
    kind: Boundary
    cost: float = 0.0  # how much worse it is than a comma
