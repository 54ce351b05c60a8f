"""One language's words, from its file in `words/`. `en.toml` explains the tables."""

import re
import tomllib
from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from conditioning.text.spoken.signs import plain

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

# How far the words around a span are read.
_REACH = 32
# Characters that stand for a whole unit or a wide sign, such as ℃, ㎏ and ％.
_COMPOUNDS = "℃℉％＄￥￡" + "".join(map(chr, range(0x3380, 0x33E0)))


def any_of(spellings: Iterable[str]) -> str:
    """A pattern for the longest of the spellings. With none, it matches nothing."""
    longest_first = sorted(spellings, key=len, reverse=True)
    return f"(?:{'|'.join(map(re.escape, longest_first))})" if longest_first else "(?!)"


def inflect(name: str, plural: bool) -> str:
    """One form of a name that is given as `foot|feet`, as `meter+s`, or as one word for both."""
    if "|" in name:
        return name.split("|")[plural]
    return name.replace("+", "") if plural else re.sub(r"\+\w*", "", name)


def _by_spelling(table: dict[str, str]) -> dict[str, str]:
    """A key may list several spellings, with commas between them."""
    names = {each: name for key, name in table.items() for each in key.split(", ")}
    names |= {plain(key): name for key, name in names.items() if key[-1] in "²³"}
    return names | {sign: names[plain(sign)] for sign in _COMPOUNDS if plain(sign) in names}


class Lexicon:
    def __init__(self, language: str) -> None:
        self.code, _, region = language.partition("-")
        file = Path(__file__).with_name("words") / f"{self.code}.toml"
        data = tomllib.loads(file.read_text(encoding="utf-8"))
        for regions, changes in data.get("regions", {}).items():
            if region.partition("-")[0] in regions.split(", "):
                data |= {name: data.get(name, {}) | table for name, table in changes.items()}
        self.style: dict[str, Any] = data["style"]
        self.words: dict[str, str] = data["words"]
        self.patterns: dict[str, str] = data.get("patterns", {})
        self.symbols = _by_spelling(data["symbols"])
        self.units = _by_spelling(data["units"])
        self.currencies = _by_spelling(data["currencies"])
        self.scales = _by_spelling(data.get("scales", {}))
        self.abbreviations = _by_spelling(data.get("abbreviations", {}))
        self.before_numbers = _by_spelling(data.get("before_numbers", {}))
        self.month_names = [month.split()[0] for month in self.style.get("months", ())]
        self.months = {
            spelling.lower(): number
            for number, month in enumerate(self.style.get("months", ()), 1)
            for spelling in month.split()
        }
        self._forms: dict[str, str] = data.get("forms", {})
        self._cases: dict[str, list[str]] = data.get("cases", {})
        self._respellings: dict[str, list[list[str]]] = data.get("respell", {})
        self._before = _compiled(data.get("before", {}), r"(?<!\w)(?:{})\s?\Z")
        self._after = _compiled(data.get("after", {}), r"\s?(?:{})(?!\w)")
        self._genders = _compiled(data.get("genders", {}), "{}")
        self.gender = lru_cache(8192)(self._gender)
        self.number = lru_cache(8192)(self._number)

    def say(self, *phrases: str, **fields: str) -> str:
        """The first of the phrases that the language has, filled in."""
        return next(filter(None, map(self.words.get, phrases))).format(**fields)

    def before(self, context: str, text: str, start: int) -> bool:
        """Whether the text up to `start` ends in the words of a context."""
        pattern = self._before.get(context)
        return bool(pattern and pattern.search(text, max(start - _REACH, 0), start))

    def after(self, context: str, text: str, end: int) -> bool:
        """Whether the words of a context follow `end`."""
        pattern = self._after.get(context)
        return bool(pattern and pattern.match(text, end, end + _REACH))

    def _gender(self, noun: str) -> str:
        """A guess from the word's ending. It is empty for a word that is no noun."""
        word = noun.partition(" ")[0]
        found = (name for name, each in self._genders.items() if each.fullmatch(word))
        gender: str = next(found, self.style.get("gender", ""))
        return "" if gender == "none" or not word else gender

    def form(self, kind: str, gender: str, text: str = "", start: int = 0) -> str:
        """The form of a cardinal or ordinal that agrees with a gender and the word before it."""
        cases = (case for case in self._cases.get(kind, ()) if self.before(case, text, start))
        case = next(cases, "")
        choices = (f"{kind} {gender} {case}", f"{kind} {case}", f"{kind} {gender}")
        return next((form for form in choices if form in self._forms), kind)

    def respell(self, kind: str, words: str) -> str:
        for pattern, replacement in self._respellings.get(kind, ()):
            words = re.sub(pattern, replacement, words)
        return words

    def digits(self, digits: str) -> str:
        """One by one: `07` gives `zero seven`."""
        names = {digit: self.number(int(digit)) for digit in set(digits)}
        return " ".join(map(names.__getitem__, digits))

    def _number(self, value: int, form: str = "cardinal") -> str:
        if 1000 < value < 2000 and form.startswith("cardinal") and self.style.get("hundreds"):
            form = "year"
        ruleset = f"spellout-{self._forms.get(form) or self._forms['cardinal']}"
        words = self._engine.format_number(value, ruleset_names=[ruleset]).text
        return self.respell(form, self.respell("number", words))

    @cached_property
    def _engine(self) -> "RbnfEngine":
        from unicode_rbnf import RbnfEngine

        return RbnfEngine.for_language(self.style.get("rbnf", self.code))


def _compiled(table: dict[str, str], frame: str) -> dict[str, re.Pattern[str]]:
    """Line breaks in a pattern stand for `|`."""
    return {
        name: re.compile(frame.format(pattern.strip().replace("\n", "|")), re.IGNORECASE)
        for name, pattern in table.items()
    }
