"""The visible text of HTML, with blocks as paragraphs.

`html.parser` is not used, as it gives no offsets and its events depend on how it is fed.
"""

import regex

from conditioning.text.markup import tags
from conditioning.text.markup.reader import LINE, NEWLINE, PARAGRAPH, SPACE, Reader, Syntax

# A quotation mark hides a `>` only where it opens a value.
_ATTRIBUTES = r"""(?:[^<>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?){0,400}+"""
_TEXT = Syntax(
    run=r"[^<&\s\xad]++(?: [^<&\s\xad]++)*+",
    power=tags.POWER,
    tag=rf"<(?P<slash>/)?(?P<name>[A-Za-z][^\s/<>]*+)(?P<attributes>{_ATTRIBUTES})>",
    comment="<!--(?!-?>)",
    unseen=r"<[!?][^<>]*+>|\xad",
    entity=rf"{tags.ENTITY}?",
    newline=NEWLINE,
    space=r"\s",
    other=".",
)
# The content of these is not HTML, so only their own end tag ends them.
_RAW = {"script", "style", "title", "iframe", "noembed", "noframes"}
# A ruby's reading is among these, or its word would be said twice.
_UNSEEN = {"template", "noscript", "svg", "audio", "video", "canvas", "datalist", "rt", "rp"}
_VOID = {
    "area",
    "base",
    "br",
    "col",
    "embed",
    "hr",
    "img",
    "input",
    "link",
    "meta",
    "source",
    "wbr",
}
_BLOCKS = {name for name, separator in tags.ELEMENTS.items() if separator == PARAGRAPH}
# Elements that may lack their end tag, and the tags that then end them. A slash marks an end tag.
_ENDED_BY = {
    "p": _BLOCKS | {f"/{name}" for name in _BLOCKS},
    "li": {"li", "/ul", "/ol"},
    "option": {"option", "/select"},
    "tr": {"tr", "/table"},
    **{name: {"td", "th", "tr", "/table"} for name in ("td", "th")},
    **{name: {"dd", "dt", "/dl"} for name in ("dd", "dt")},
    **{name: {"rt", "rp", "rb", "/ruby"} for name in ("rt", "rp")},
}
_CONTAINERS = {"ul", "ol", "dl", "table"}
_ATTRIBUTE = regex.compile(r"""([^\s=/]+)(?:\s*=\s*("[^"]*"|'[^']*'|\S*))?""")
_NOT_DISPLAYED = regex.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden")


class Html(Reader):
    syntax = _TEXT
    _hidden = ""  # the name of the element that is being left out
    _depth = 0  # of what is open inside it, and could be taken for its end
    _is_preformatted = False

    def take(self, kind: str | None, token: regex.Match[str]) -> None:
        if self.syntax is not _TEXT:
            self.syntax = _TEXT if kind == "shown" else self.syntax
        elif kind == "comment":
            self.syntax = tags.COMMENT
        elif kind == "tag":
            self._tag(token["slash"] or "", token["name"].lower(), token["attributes"])
        elif self._hidden or kind == "unseen":
            pass
        elif kind == "entity":
            tags.say_entity(self, token)
        elif kind == "power":
            tags.say_power(self, token)
        elif kind == "newline" and self._is_preformatted:
            self.break_line()
        elif kind in ("newline", "space"):
            self.separate(SPACE)
        else:
            self.say(token)

    def _tag(self, slash: str, name: str, attributes: str) -> None:
        is_open = not slash and name not in _VOID and not attributes.endswith("/")
        if is_open and name in _RAW:
            self.syntax = tags.raw_text(name)
        elif self._hidden and self._stays_hidden(slash, name, is_open):
            pass
        elif is_open and (name in _UNSEEN or _is_hidden(attributes)):
            self._hidden, self._depth = name, 0
        elif (separator := tags.ELEMENTS.get(name)) == LINE:
            self.break_line()
        elif separator:
            self.separate(separator)
            self._is_preformatted = is_open if name == "pre" else self._is_preformatted

    def _stays_hidden(self, slash: str, name: str, is_open: bool) -> bool:
        enders = _ENDED_BY.get(self._hidden, ())
        if self._depth == 0 and slash + name in (f"/{self._hidden}", *enders):
            was_own_end, self._hidden = bool(slash) and name == self._hidden, ""
            return was_own_end
        if name in _CONTAINERS if enders else name == self._hidden:
            self._depth += is_open - bool(slash)
        return True


def _is_hidden(attributes: str) -> bool:
    return any(
        name.lower() == "hidden" or (name.lower() == "style" and _NOT_DISPLAYED.search(value))
        for name, value in _ATTRIBUTE.findall(attributes)
    )
