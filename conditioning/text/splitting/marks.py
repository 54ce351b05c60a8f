"""Classes of characters that splitting turns on, as parts of patterns for the regex library."""

from typing import NamedTuple

from conditioning.results import Boundary

# Scripts that are written without spaces.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー"
# Without spaces, a few characters count as a word.
WORD = rf"[{UNSPACED}]{{1,4}}|[\p{{L}}\p{{N}}][^\s{UNSPACED}]*"
CLOSER = r"""[\p{Pe}"'”’»›“]"""
OPENER = r"""[\p{Ps}"“‘«‹„¿¡]"""
EMOJI = r"[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}\u200d\ufe0f]"
NEWLINE = r"(?>\r\n|[\r\n\u0085\u2028])"
# What may end a sentence, in any script. A wide stop needs no space after it.
STOPS = r"\p{Sentence_Terminal}…๚๛།༎"
STOP = rf"(?:[{STOPS}](?<!၊))"
WIDE_STOP = rf"{STOP}(?<![.!?…‼⁇⁈⁉])"
# A line such as `* * *`, `---` or `◇`. It is a pause, with nothing to say.
_ORNAMENT = "*＊⁂◇◆❖❦❧"
_STROKE = rf"-_=~#·•・─━═—―–＝※☆★○●◎□■△▲▽▼♦✦✧{_ORNAMENT}"
RULE = rf"(?=[{_ORNAMENT}]|(?:[{_STROKE}]\h{{0,16}}+){{3}})[{_STROKE}\h]{{1,124}}+"
PARAGRAPH = rf"{NEWLINE}\h{{0,32}}+(?:{RULE})?[\r\n]|{NEWLINE}\u3000|[\u2029\f]"
# Particles that tie a Japanese quotation to the words after it: 「…」と言った.
QUOTATIVE = "(?:[とっをがはのにもで]|など)"
IN_GRAPHEME = r"[\p{Grapheme_Extend}\p{Mc}\p{Emoji_Modifier}\u200d]"


class Gap(NamedTuple):
    """A place to cut. The chunk ends at `end`, and the next one starts after any whitespace."""

    end: int
    kind: Boundary
    cost: float = 0.0  # how much worse it is than a comma
