"""Leaving emoji out."""

import regex

# Digits and a few signs of plain text are emoji only by name. `♀` is one as part of a sequence.
_ONE = r"[[\p{Emoji}\ufe0f\u20e3]--[0-9#*©®♀♂‼⁉〰]]|[♀♂]\ufe0f"
_PART = r"\u200d[♀♂]?|[\U000e0020-\U000e007f]"
_RUN = regex.compile(rf"(?V1) ?(?:(?:{_ONE})(?:{_PART})*+ ?)++")


def without_emoji(text: str, spaced: bool) -> str:
    def rest(match: regex.Match[str]) -> str:
        """A space stays where words, or numbers, would otherwise run together."""
        before, after = text[match.start() - 1 : match.start()], text[match.end() : match.end() + 1]
        if not before.strip() or not after.strip() or after in ".,;:!?)":
            return ""
        joins = before.isalnum() and after.isalnum() and (spaced or after.isdigit())
        return " " if joins or " " in match[0] else ""

    return _RUN.sub(rest, text)
