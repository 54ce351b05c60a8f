"""The text of SRT and WebVTT cues. A sentence goes on from one cue to the next."""

import regex

from conditioning.text.markup import tags
from conditioning.text.markup.reader import LINE, NEWLINE, PARAGRAPH, SPACE, Reader, Syntax

_TIME = r"[0-9]{1,4}(?:\h?:\h?[0-9]{1,2}){1,2}(?:[.,:]\h?[0-9]{1,6})?"
_TIMING = rf"\h*+{_TIME}\h*+(?:-\h?-?|[–—])\h?>\h*+{_TIME}[^\r\n]*+"
_BLOCK = rf"[^\r\n]*+(?:{NEWLINE}(?!{_TIMING})\h*+\S[^\r\n]*+)*+"
_STYLING = (
    r"</?(?i:[biucsv]|font|lang|ruby|span)(?:[.\h][^<>\r\n]{0,200}+)?>|\{\\[^{}\r\n]{0,200}+\}"
)


def _line_start(header: str, name: str) -> Syntax:
    return Syntax(
        header=header,
        timing=rf"(?:{name}{NEWLINE})?{_TIMING}|\h*+[0-9]++\h*+{NEWLINE}{{1,3}}{_TIMING}",
        blank=rf"\h*+{NEWLINE}",
        unseen=rf"\ufeff|{_STYLING}",
        speaker=r"\h*+(?:[-–—](?![-\d])|>>|&gt;&gt;)",
        words="",
    )


# Any first line of a block may name its cue, but a later line only by a number.
_FIRST_LINE = _line_start(rf"WEBVTT{_BLOCK}", r"[^\r\n]{1,200}+")
_FIRST_VTT_LINE = _line_start(rf"(?:WEBVTT|NOTE|STYLE|REGION)(?!\S){_BLOCK}", r"[^\r\n]{1,200}+")
_LATER_LINE = _line_start("(*FAIL)", "(*FAIL)")
_TEXT = Syntax(
    run=r"[^<{&\\\s]++(?: [^<{&\\\s]++)*+",
    unseen=rf"{_STYLING}|<{_TIME}>|<rt>[^<\r\n]{{0,100}}+(?:</rt>)?",
    entity=tags.ENTITY,
    newline=NEWLINE,
    space=r"\s|\\[Nh]|(?i:<br ?/?>)",
    other=".",
)
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー]")


class Subtitles(Reader):
    syntax = _first_line = _FIRST_LINE

    def take(self, kind: str | None, token: regex.Match[str]) -> None:
        match kind:
            case "header":
                self._first_line, self.syntax = _FIRST_VTT_LINE, _TEXT
            case "timing":
                # Scripts without spaces often have no stops in subtitles, so a cue is a sentence.
                self.separate(LINE if _UNSPACED.match(self.said[-1:]) else SPACE)
                self.syntax = _TEXT
            case "blank":
                self.syntax = self._first_line
            case "speaker":
                self.separate(PARAGRAPH)
                self.syntax = _TEXT
            case "words":
                self.syntax = _TEXT
            case "newline":
                self.separate(SPACE)
                self.syntax = _LATER_LINE
            case "space":
                self.separate(SPACE)
            case "entity":
                tags.say_entity(self, token)
            case "run" | "other":
                self.say(token)
