"""Whether a stop ends its sentence. yasbd judges the doubtful ones, from a few words around."""

from dataclasses import dataclass

import regex

from conditioning.text.splitting.draft import Draft
from conditioning.text.splitting.language import (
    BEFORE_NAMES,
    DOUBLED,
    INITIALS,
    Language,
    yasbd_ends,
)
from conditioning.text.splitting.lists import ends_list_marker
from conditioning.text.splitting.marks import (
    EMOJI,
    IN_GRAPHEME,
    QUOTATIVE,
    STOP,
    UNSPACED,
    WIDE_STOP,
)

_CONTEXT = 32
_GOES_ON = regex.compile(
    rf"\h?(?:[,;:、，]|(?!(?<=。)[.…]){STOP})|\h(?:[/&]\h|№|\p{{Pe}})|{IN_GRAPHEME}"
)
_IS_WIDE = regex.compile(WIDE_STOP)
_UNSPACED_NEXT = regex.compile(rf"[{UNSPACED}「『]|{EMOJI}")
_QUOTATIVE = regex.compile(QUOTATIVE)
_LAST_WORD = regex.compile(r"(?r)[\w.°]{0,24}")
_NEXT_WORD = regex.compile(r"\p{L}*+(?P<stop>\.)?")
_NO_VOWEL = regex.compile(r"[b-df-hj-np-tv-xz]+|\w|\d+")
_UNIT = regex.compile(r"(?<=\d ?\p{Ll}{1,3})")
_PLAIN_WORD = regex.compile(r"\p{Ll}{5,}")
_ORDINAL = regex.compile(r"\d{1,2}|[IVX]{1,5}")
_DIALOGUE_TAG = regex.compile(r"(?:\p{Lu}\S* ){1,2}(?:said|says|asks|\p{Ll}+ed)\b")
_CHINESE_TAG = regex.compile(r"\p{Han}{1,5}[说說道问問喊][。，]")
_NUMBER_NEXT = regex.compile(r"\s*+[(\[#№]?\d")
# With no space after the stop, both sides must be plain words: not `Jane.Doe@example.org`.
_PLAIN_BEFORE = regex.compile(r"(?<=(?<![^\s\"“(])[$€£]?[\p{L}\d][\p{L}\d,'’-]{0,24}%?)")
_PLAIN_AFTER = regex.compile(r"(?:\p{Lu}\p{Ll}+|[AI])(?:['’]\p{Ll}+)?[,.:!?]*")


@dataclass(frozen=True)
class Stop:
    """A run of stops with its closing marks. `letter` is the next one, if it is in sight."""

    language: Language
    draft: Draft
    match: regex.Match[str]
    letter: int | None

    @property
    def word(self) -> str:
        """The word before the stop."""
        word = _LAST_WORD.match(self.draft.text, 0, self.match.start())
        return word[0] if word else ""

    def ends_sentence(self) -> bool:
        text, match, letter = self.draft.text, self.match, self.letter
        stops, end = match["stops"], match.end()
        if _GOES_ON.match(text, end) or text[max(match.start() - 1, 0)] in "([":
            return False
        if stops in ".．" and ends_list_marker(text, match, self.language):
            return False
        following = text[end : end + 1]
        if _IS_WIDE.search(stops) or ("." not in stops and _UNSPACED_NEXT.match(following)):
            return self._ends_unspaced(following)
        if not following.isspace():
            return letter == match.end("stops") and self._ends_without_space(end)
        if match["spaced"]:  # An ellipsis, unless a fourth stop stands apart like the rest.
            return stops.count(".") == 4 and not self.word and self._is_before_capital()
        if stops == "." and _NUMBER_NEXT.match(text, end, letter or match.start() + _CONTEXT):
            return self._ends_before_number()
        if letter is None:
            return True
        if match["own"]:
            return not text[letter].islower() or self.language.code == "el"
        if text[letter].islower() and not self.draft.has_words(end, letter):
            return self._ends_before_lower_case(letter)
        if match["closers"] and stops != ".":
            return not self._has_dialogue_tag(letter)
        if stops in ("...", "…") and text[letter] == "I":
            return self._next_word(letter) != "I"  # Its capital says nothing.
        return "…" in stops or self._ends_before_capital(letter)

    def _is_before_capital(self) -> bool:
        return self.letter is not None and self.draft.text[self.letter].isupper()

    def _next_word(self, letter: int) -> str:
        """With its stop, so that the initial `A.` is not taken for the article."""
        word = _NEXT_WORD.match(self.draft.text, letter, self.draft.word_end(letter))
        return (word[0] if len(word[0]) == 2 else word[0].rstrip(".")) if word else ""

    def _is_ordinal(self, word: str) -> bool:
        return self.language.has_dotted_ordinals and bool(_ORDINAL.fullmatch(word))

    def _leads_a_name(self, word: str) -> bool:
        """Whether a capital after the word's stop is to be expected inside a sentence."""
        # A small letter alone is an abbreviation, but in English more often a variable.
        is_letter = len(word) == 1 and word.islower() and self.language.code != "en"
        is_listed = word.lower() in BEFORE_NAMES
        return is_letter or is_listed or bool(INITIALS.fullmatch(word))

    def _ends_unspaced(self, following: str) -> bool:
        stops, closers, end = self.match["stops"], self.match["closers"], self.match.end()
        if following == "っ" or (closers and _QUOTATIVE.match(following)) or set(stops) == {"…"}:
            return False
        if closers == "”" and following.isalpha():  # “好！”他说。
            self.draft.need(end + 7)
            return not _CHINESE_TAG.match(self.draft.text, end)
        is_inside = following.isdigit() or (len(self.word) == 1 and self.word.isupper())
        return not (stops == "．" and is_inside)

    def _ends_without_space(self, letter: int) -> bool:
        """As where two of an LLM's messages are joined: `Checking now.It has shipped.`"""
        text, stops, word = self.draft.text, self.match["stops"], self.word
        if stops not in (".", "!", "?") or not text[letter].isupper():
            return False
        if not _PLAIN_BEFORE.match(text, self.match.start()):
            return False
        if not _PLAIN_AFTER.fullmatch(text, letter, self.draft.word_end(letter)):
            return False
        is_starter = self._next_word(letter) in self.language.starters
        if self.language.is_abbreviation(word):
            return stops != "." or (is_starter and word.islower() and word.isalpha())
        # Code is written so too: `fmt.Println`, `System.Console`.
        is_plain = word.islower() and len(word) > 2 and not _NO_VOWEL.fullmatch(word)
        return stops != "." or is_starter or is_plain

    def _ends_before_number(self) -> bool:
        """Not in `Jan. 5`, nor after what only looks like an abbreviation: `Matt. 5`."""
        word = self.word
        if self.language.is_abbreviation(word) or (word.isalpha() and _NO_VOWEL.fullmatch(word)):
            return False
        if word.istitle() and len(word) <= 4:
            return False
        return self.language.has_full_stop and not self._is_ordinal(word)

    def _ends_before_lower_case(self, letter: int) -> bool:
        """yasbd never ends a sentence here, though people who type fast and some models do."""
        stops, word = self.match["stops"], self.word
        has_dash = any(dash in self.draft.text[self.match.end() : letter] for dash in "-–—")
        if self.match["closers"] or "…" in stops or ".." in stops or has_dash:
            return False
        if stops != ".":
            return word.islower()  # Not `Yahoo! is` or `Oh! what a day`.
        if _UNIT.match(self.draft.text, self.match.start()):  # 3 in. tall
            return False
        is_short = (
            "." in word or self.language.is_abbreviation(word) or _NO_VOWEL.fullmatch(word.lower())
        )
        return self.language.has_full_stop and not is_short

    def _has_dialogue_tag(self, letter: int) -> bool:
        self.draft.need(letter + _CONTEXT)
        return bool(_DIALOGUE_TAG.match(self.draft.text, letter, letter + _CONTEXT))

    def _ends_before_capital(self, letter: int) -> bool:
        draft, match, word, language = self.draft, self.match, self.word, self.language
        if match["stops"] == "." and not match["closers"] and language.has_full_stop:
            if DOUBLED.fullmatch(word):
                return not DOUBLED.match(draft.text, letter, draft.word_end(letter))
            if self._is_ordinal(word):
                return self._next_word(letter) in language.starters
            if self._leads_a_name(word):
                if self._next_word(letter) not in language.starters:
                    return False
            elif _PLAIN_WORD.fullmatch(word) and word not in language.abbreviations:
                return True  # The commonest case, and asking yasbd is slow.
        words = draft.text[max(match.start() - _CONTEXT, 0) : match.end("stops")].split()
        before = " " + " ".join(words[-2:])

        def ends_before(stop: int) -> bool:
            after = " ".join(draft.text[match.end() : stop].split())
            return yasbd_ends(language.rules, before, after)

        # One letter usually settles it. After an abbreviation the word does: `U.S. The`.
        return ends_before(letter + 1) or ends_before(draft.word_end(letter))
