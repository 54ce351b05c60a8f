"""Markdown as an LLM writes it. Marks go, words stay, and code and reasoning are left out."""

import regex

from conditioning.text.markup import markdown_syntax as tokens
from conditioning.text.markup import tags
from conditioning.text.markup.emphasis import Emphasis
from conditioning.text.markup.reader import CELL, LINE, PARAGRAPH, SPACE, Reader

_CODE_INDENT = 4
_LONGEST_FENCE = 16
# Indented prose, such as a letter in a novel, starts otherwise. It must not be lost as code.
_CODE_START = regex.compile(r"[a-z$#/{]")


class Markdown(Reader):
    syntax = tokens.LINE_START

    def __init__(self, offset: int) -> None:
        super().__init__(offset)
        self._emphasis = Emphasis()
        self._label_ends: set[int] = set()  # of the links that are open
        self._block = ""  # heading, table, item, quote or prose; none between blocks
        self._is_in_list = False
        self._may_be_code = False  # whether an indented line would stand out from the prose
        self._is_hard_break = False

    def take(self, kind: str | None, token: regex.Match[str]) -> None:
        if self.syntax is tokens.INLINE:
            self._inline(kind, token)
        elif self.syntax is tokens.LINE_START:
            self._line_start(kind, token)
        elif kind == "tail":
            self.syntax = tokens.INLINE
        elif kind == "shown":
            self.syntax = tokens.LINE_START

    def _start(self, block: str) -> None:
        self.separate(PARAGRAPH)
        self._block, self._emphasis = block, Emphasis()

    def _line_start(self, kind: str | None, token: regex.Match[str]) -> None:
        match kind:
            case "blank" | "rule" | "front_matter" | "definition":
                self._start("")
            case "fence":
                self._fence(token["ticks"])
            case "quote" if self._block in ("", "prose"):
                self._start("quote")
            case "heading":
                self._start("heading")
                self._is_in_list, self._may_be_code, self.syntax = False, True, tokens.INLINE
            case "item" | "numbered":
                self._start("item")
                self._is_in_list, self._may_be_code = True, False
                self.syntax = tokens.LINE_START if kind == "item" else tokens.INLINE
            case "divider" | "row":
                self._start("table")
                self.syntax = tokens.INLINE
            case "indent":
                self._indent(len(token[0].expandtabs(_CODE_INDENT)), token["first"])

    def _indent(self, width: int, first: str) -> None:
        is_deep, self.syntax = width >= _CODE_INDENT, tokens.INLINE
        if not self._block:
            if is_deep and self._may_be_code and _CODE_START.match(first):
                self.stop()
                self.syntax = tokens.INDENTED_CODE
                return
            self._block, self._is_in_list = "prose", self._is_in_list and width > 0
            self._may_be_code = not (is_deep or self._is_in_list)
        elif first.isupper() and (self._is_hard_break or (self._block == "item" and not width)):
            # A line under an item, or under a bold title, that does not go on with its sentence.
            self.separate(PARAGRAPH)
        if width:
            self.separate(SPACE)

    def _fence(self, ticks: str) -> None:
        self._start("")
        self.stop()
        self.syntax = tokens.fenced_code(ticks[0], min(len(ticks), _LONGEST_FENCE))

    def _inline(self, kind: str | None, token: regex.Match[str]) -> None:
        match kind:
            case "run":
                self.say(token)
            case "space":
                self.separate(SPACE)
            case "newline":
                self._end_line(token["hard"] is not None)
            case "marks" if self._emphasis.is_mark(token):
                pass
            case "hashes" if self._block == "heading":
                pass
            case "code":
                self._code(token)
            case "literal":
                self.say(token, token["text"])
            case "link":
                self._label_ends.add(self.place(token.start("tail")))
            case "bracket" if self.place(token.start()) in self._label_ends:
                self._label_ends.remove(self.place(token.start()))
                self.syntax = tokens.LINK_TAIL
            case "cell" | "pipe" if kind == "cell" or self._block == "table":
                self._block = "table"
                self.separate(CELL)
            case "fence":
                self._fence(token["ticks"])
            case "unspoken" | "comment":
                self._leave_out(token["element"])
            case "tag":
                if separator := tags.ELEMENTS[token["name"].lower()]:
                    self.separate(separator)
            case "power":
                tags.say_power(self, token)
            case "entity":
                tags.say_entity(self, token)
            case "unseen":
                pass
            case _:
                self.say(token)

    def _code(self, token: regex.Match[str]) -> None:
        text = token["code_text"]
        if text[0] == " ":
            self.separate(SPACE)
        self.say(token, text.strip().replace("\\|", "|" if self._block == "table" else "\\|"))
        if text[-1] == " ":
            self.separate(SPACE)

    def _end_line(self, is_hard: bool) -> None:
        if self._block in ("heading", "table"):
            self._start("table" if self._block == "table" else "")
        self.separate(LINE)
        self.syntax, self._is_hard_break = tokens.LINE_START, is_hard

    def _leave_out(self, element: str | None) -> None:
        if element and self.said.endswith(tuple(".!?:。！？")):
            self.stop()  # Reasoning can be long, and what came before it need not wait.
        self.separate(SPACE)
        self.syntax = tags.raw_text(element.lower()) if element else tags.COMMENT
