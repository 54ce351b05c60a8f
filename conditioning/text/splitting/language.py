"""What splitting knows of a language. Most of it is yasbd's."""

from dataclasses import dataclass
from functools import cache, lru_cache

import regex
from yasbd.rules import get_supported_langs, load_rule
from yasbd.rules.base import Rules

from conditioning.text.spoken.languages import check_language

# Marks that end a sentence in one language only, or that its writers type for one that does.
_OWN_STOPS = {"el": ";", "hy": ":", "am": "::|፡፡", "hi": r"\|", "mr": r"\|", "bn": r"\|"}
# Where `3.` is an ordinal.
_DOTTED_ORDINALS = "cs da de et fi hr hu is lb lv nb nn no pl sk sl sr tr"
# Words that are seldom a part of a name, beside yasbd's.
_MORE_STARTERS = {
    "en": "After All Also Although And Another Any Anyway Are As At Because Before Both But By "
    "Can Could Does Each Even Every Everyone Everything For From Had Has Have Hello Her Here "
    "Hi His If In Instead Is Its Just Let Many Maybe Most My No Nobody None Not Note Nothing Now "
    "Of Okay On Once Only Or Our Perhaps Please Should Since So Some Someone Sorry Still Sure "
    "Thank Thanks Their Though Thus To Today Tomorrow Unfortunately Was Well Were While With "
    "Would Yes Yesterday Yet Your",
    "de": "Aber Als Also Am Auch Auf Bei Bitte Da Dabei Doch Für Hier Im In Mit Nach Und Wenn",
    "fr": "À Après Au Avec C Car Cela Dans Depuis En Et J L Mon Par Pour Si Un Une",
    "es": "A Al Con Desde En Es Hay Lo No Para Por Se Si Su Y",
}
# Starters in yasbd's list that do start names: the U.S. First Lady.
_IN_NAMES = {"First", "Second", "Third", "Last", "Next"}
# These mostly come before a name, and yasbd lacks them.
BEFORE_NAMES = {"assn", "bros", "dept", "govt", "inst", "intl", "natl", "sta", "ste", "univ"}
_BEFORE_NUMBERS = {"apt", "chap", "hab", "op", "par", "ver"}

# An initial, `U.S`, `p.m`, `Ph.D`, or a title with no vowel, such as `Ft`.
INITIALS = regex.compile(
    r"\p{Lu}|(?:\p{LC}{1,2}\.)+\p{LC}{1,2}|[B-DF-HJ-NP-TV-XZ][b-df-gj-np-tv-xz]+(?<!mm|rr)"
)
# A doubled capital is a plural abbreviation, in Spanish above all: EE. UU.
DOUBLED = regex.compile(r"(\p{Lu})\1")


@dataclass(frozen=True)
class Language:
    code: str  # without its region
    rules: Rules
    own_stops: str | None
    abbreviations: frozenset[str]  # in lower case, without the last stop
    starters: frozenset[str]  # words that, with a capital, are likely to start a sentence

    def is_abbreviation(self, word: str) -> bool:
        is_listed = word.lower() in self.abbreviations
        return is_listed or bool(INITIALS.fullmatch(word) or DOUBLED.fullmatch(word))

    @property
    def has_dotted_ordinals(self) -> bool:
        return self.code in _DOTTED_ORDINALS.split()

    @property
    def has_full_stop(self) -> bool:
        return "." in self.rules.TERMINATORS


@lru_cache(maxsize=256)  # Live text asks the same question at each delta.
def yasbd_ends(rules: Rules, before: str, after: str) -> bool:
    return len(before) in rules.apply(f"{before} {after}", preserve_quote_and_paren=False)


def find_language(code: str) -> Language:
    """A language that yasbd has no rules for gets its general ones."""
    return _language(check_language(code).partition("-")[0])


@cache
def _language(code: str) -> Language:
    is_known = code in get_supported_langs()
    rules = load_rule(code, ext_registry={}) if is_known else Rules()  # type: ignore[no-untyped-call]
    # Named one by one, so that a list that yasbd renames is an error.
    lists = (
        rules.TITLE_ABBRVS,
        rules.DOTTED_GEOPOL_ABBRVS,
        rules.CORP_ENTITY_ABBRVS,
        rules.REFERENCE_ABBRVS,
        rules.DATE_ABBRVS,
        rules.INLINE_ONLY_ABBRVS,
        BEFORE_NAMES,
        _BEFORE_NUMBERS,
    )
    abbreviations = frozenset(word.lower().split()[-1] for words in lists for word in words)
    starters = {*rules.COMMON_SENT_STARTERS, *_MORE_STARTERS.get(code, "").split()} - _IN_NAMES
    return Language(code, rules, _OWN_STOPS.get(code), abbreviations, frozenset(starters))
