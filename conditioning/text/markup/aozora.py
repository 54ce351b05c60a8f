"""Aozora Bunko's notation: a ruby's reading stands in for its word, and notes are left out."""

import unicodedata

import regex

from conditioning.text.markup.reader import NEWLINE, PARAGRAPH, Reader, Syntax

_NOTE = r"［＃(?:[^［］\r\n]|［[^［］\r\n]{0,200}+］){0,400}+］"
# Without a `｜`, a ruby's word is the run of one script before it.
_KANJI, _KATAKANA, _LATIN = r"\p{Han}〆ヶ", r"ァ-ヵー", r"\p{Latin}\p{Greek}\p{Cyrillic}0-9０-９"
_SCRIPTS = _KANJI + _KATAKANA + _LATIN
_ONE_SCRIPT = rf"[{_KANJI}]++|[{_KATAKANA}]++|[{_LATIN}]++"
_WORD = rf"(?:[{_KANJI}]|※{_NOTE}){{1,50}}+|[{_KATAKANA}]++|[{_LATIN}]++"
_READING = r"《(?P<reading>[^《》\r\n]{1,100}+)》"
_DASHES = rf"-{{20,200}}+\h*+{NEWLINE}"
_LETTER = regex.compile(r"\p{L}")
_NOTES = regex.compile(rf"※?{_NOTE}")
_CODE_POINT = regex.compile(r"U\+([0-9A-F]{4,5})")
_JIS_CODE = regex.compile(r"(?<![\d-])([12])-([1-9]\d?)-([1-9]\d?)(?![\d-])")
# In `〔〕`, a sign after a letter is its accent: `〔cafe'〕`.
_ACCENTS = dict(zip("`'^~:_", "\u0300\u0301\u0302\u0303\u0308\u0304", strict=True))
_ACCENTED = regex.compile(r"(?i)(?<=[aeiou])[`'^~:_]|(?<=n)~|(?<=[aeo]e|s)&")


class Aozora(Reader):
    syntax = Syntax(
        run=rf"(?:[^{_SCRIPTS}｜《※［〔／\r\n-]++|(?:{_ONE_SCRIPT})(?=[^《※［]))++",
        ruby=rf"(?:｜(?P<word>(?:{_NOTE}|[^｜《\r\n]){{1,100}}+)|(?P<word>{_WORD})(?:{_NOTE})?)"
        + _READING,
        word_alone=_ONE_SCRIPT,
        character=rf"※{_NOTE}",
        note=_NOTE,
        gloss=r"《(?P<inside>[^《》\r\n]{1,100}+)》",
        # The key to the notation, at the top of a file.
        key=rf"{_DASHES}\s{{0,40}}[【［]テキスト中に現れる記号について(?:(?!{_DASHES}).){{0,4000}}+{_DASHES}",
        accents=rf"〔(?P<foreign>[A-Za-z](?:{_NOTE}|[^〔〕《\r\n]){{0,400}}+)〕",
        repeat=r"／(?P<voiced>″)?＼",
        newline=NEWLINE,
        other=".",
    )

    def take(self, kind: str | None, token: regex.Match[str]) -> None:
        match kind:
            case "ruby" if _LETTER.search(token["reading"]):
                self.say(token, _spelt(token["reading"]))
            case "ruby":  # Dots for emphasis are written as a ruby too.
                self.say(token, _spelt(token["word"]))
            case "gloss":  # Its word is not known, so both are said.
                self.say(token, _spelt(token["inside"]))
            case "character":
                self.say(token, _spelt(token[0]))
            case "accents":
                self.say(token, _accented(_spelt(token["foreign"])))
            case "repeat":
                self.say(token, _repeated(self.said, bool(token["voiced"])))
            case "newline" | "key":
                self.separate(PARAGRAPH)
            case "note":
                pass
            case _:
                self.say(token)


def _accented(text: str) -> str:
    text = _ACCENTED.sub(lambda sign: _ACCENTS.get(sign[0], ""), text)
    return unicodedata.normalize("NFC", text)


def _repeated(kana: str, is_voiced: bool) -> str:
    """What the long repeat mark stands for: `とき／″＼` is `ときどき`."""
    voiced = unicodedata.normalize("NFC", kana[:1] + "\u3099")
    return (voiced if is_voiced and len(voiced) == 1 else kana[:1]) + kana[1:]


def _spelt(text: str) -> str:
    """A word or reading without the notation that is inside it."""
    text = _NOTES.sub(lambda note: _character(note[0]) if note[0][0] == "※" else "", text)
    return regex.sub("(..)／(″?)＼", lambda mark: mark[1] + _repeated(mark[1], bool(mark[2])), text)


def _character(note: str) -> str:
    """The character that a note gives by its code, as one outside Shift JIS is written."""
    if code := _CODE_POINT.search(note):
        return chr(int(code[1], 16)).encode(errors="ignore").decode()
    if code := _JIS_CODE.search(note):
        plane, row, cell = (min(int(number), 95) for number in code.groups())
        euc = b"\x8f" * (plane - 1) + bytes([0xA0 + row, 0xA0 + cell])
        return euc.decode("euc_jis_2004", errors="ignore")
    return ""
