"""Plain text in which each line ends a chunk."""

import regex

from conditioning.text.markup.reader import Reader, Syntax


class Lines(Reader):
    syntax = Syntax(run=r"[^\r\n\u0085\u2028]+", newline=".")

    def take(self, kind: str | None, token: regex.Match[str]) -> None:
        if kind == "run":
            self.say(token)
        else:
            self.stop()
