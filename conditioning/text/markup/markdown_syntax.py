"""Markdown's tokens. Those that look ahead do so within a bound, so no mark holds a stream long."""

from functools import cache

from conditioning.text.markup import tags
from conditioning.text.markup.reader import LINE_END, NEWLINE, Syntax

_IN_LINE = r"[^\r\n]"
# The line under a table's header.
_DIVIDER = rf"(?=[-: \t]{{0,400}}+\|)[|: \t]{{0,16}}+-[-|: \t]*+{LINE_END}"
_IN_HEADER = rf"(?={_IN_LINE}{{0,200}}+{NEWLINE}{_DIVIDER})"
_LABEL = r"(?:[^\[\]\r\n]|\[[^\[\]\r\n]{0,120}+\]|\r?\n(?![\r\n])){0,160}+"
_TITLE = r"""(?:\h{1,8}(?:"[^"\r\n]{0,200}+"|'[^'\r\n]{0,200}+'))?\h{0,8}"""
_TARGET = rf"\(\h?(?:<[^<>\r\n]*+>|(?:[^\s()]|\([^\s()]*+\))*+){_TITLE}\)"
_FOOTNOTE = r"\[\^[^\]\s]{1,40}\]"
_PLAIN = r"[^*_~`\[\]!<&\\|#\s]"
_UNSPOKEN = "(?i:think|thinking|script|style)"
_ATTRIBUTE = r"""\s++[\w-]++=(?:"[^"]{0,400}+"|'[^']{0,400}+'|[^\s<>]++)| open"""

LINE_START = Syntax(
    blank=rf"\h*+{NEWLINE}",
    front_matter=rf"(?<![^\ufeff])---{NEWLINE}(?=[a-z_-]{{1,40}}:)"
    rf"(?:(?:[\w-]{{1,40}}:|[ \t#]|- ){_IN_LINE}{{0,400}}+{NEWLINE}){{1,60}}---{LINE_END}",
    fence=rf"\h*+(?P<ticks>`{{3,}}+|~{{3,}}+)[^`~\r\n]*+{LINE_END}",
    rule=rf"\h*+(?:(?:[-*_=]\h*+){{3,}}+|==|--){LINE_END}",
    divider=_DIVIDER,
    quote=r"\h{0,8}>(?![=\d]) ?",
    heading=r" {0,3}(?:\#{1,6}+(?!\S)|\#{2,6}+(?=\p{L}))",
    item=rf"\h*+(?:[-*+•]\h++(?:\[[ xX]\]\h)?|{_FOOTNOTE}:)",
    # An item keeps its number, which may be a part of what is said.
    numbered=r"\h*+(?=[0-9]{1,3}[.)]\h)",
    definition=rf" {{0,3}}\[[^\]\r\n]{{1,80}}+\]:\h*+(?=\S*?(?:[/#]|\.\w))\S++{_TITLE}{LINE_END}",
    row=rf"\h*+\|(?:(?=\h)|{_IN_HEADER})",
    indent=r"\h*+(?=(?P<first>.?))",
)
INLINE = Syntax(
    run=rf"{_PLAIN}++(?: {_PLAIN}++)*+",
    newline=rf"(?P<hard>\\|(?<=\h\h|\*\*|\*\*:))?{NEWLINE}",
    space=r"\s",
    hashes=rf"(?<=\h)\#{{1,6}}+(?=\h{{0,8}}+{LINE_END})",
    marks=r"(?:\*++|_++|~++)(?=.{0,2})",
    fence=r"(?P<ticks>```)[a-z][\w+#-]{0,20}+(?=[\r\n])",
    # Ticks between a word and a space close a span that was too long to wait for.
    code=rf"(?!(?<=\S)`++\s)(?P<span>`++)(?P<code_text>{_IN_LINE}{{1,120}}?)(?<!`)(?P=span)(?!`)",
    literal=r"<(?P<text>[a-z]{2,12}://[^\s<>]{1,400}+|[\w.+-]{1,64}+@[\w.-]{1,100}+)>"
    r"|\\(?P<text>[!-/:-@\[-`{-~])",
    unseen=rf"(?!(?<=\w)`\w)`++|{_FOOTNOTE}|\[!(?:NOTE|TIP|IMPORTANT|WARNING|CAUTION)\]"
    rf"|</{_UNSPOKEN}>",
    # `a[i](x)` is no link, and `[sighs][laughs]` is two tags.
    link=rf"(?:!|(?<![A-Za-z0-9]))\[(?={_LABEL}(?P<tail>\]{_TARGET}))"
    r"|(?<![A-Za-z0-9\]])!?\[(?![a-z]{1,20}+\]\[[a-z]{1,20}+\]|[0-9]{1,20}+\])"
    rf"(?={_LABEL}(?P<tail>\]\[[^\[\]\r\n]{{0,80}}+\]))",
    bracket=r"\]",
    # Between two words the tag is only mentioned, and so it is never closed.
    unspoken=rf"(?!(?<=[\w,]\h)<\w{{1,8}}>[\h,.])<(?P<element>{_UNSPOKEN})>",
    comment=r"(?<=(?:^|[\r\n])\h{0,8})<!--|<!--(?=(?:(?!-->).){0,200}+-->)",
    power=tags.POWER,
    tag=rf"</?(?P<name>(?i:{'|'.join(tags.ELEMENTS)}))(?:{_ATTRIBUTE}){{0,16}}+\s?/?>",
    entity=tags.ENTITY,
    cell=rf"\|{_IN_HEADER}",
    pipe=r"\|",
    other=".",
)
# What follows a link's label.
LINK_TAIL = Syntax(tail=rf"{_TARGET}|\[[^\[\]\r\n]*+\]")
INDENTED_CODE = tags.hidden_until(r"\r\n", rf"{NEWLINE}(?= {{0,3}}\S)")


@cache
def fenced_code(tick: str, count: int) -> Syntax:
    fence = rf"{tick}{{{count},}}+"
    at_line_end = rf"{fence}(?=\h*+{LINE_END})"
    closing = rf"(?<=[\s>]){at_line_end}|(?<=\n){fence}(?=\h)"
    if tick == "`":  # An LLM may close it on the code's last line.
        closing += f"|{at_line_end}"
    return Syntax(run=f"[^{tick}]+", shown=closing, hidden=f"{tick}++")
