"""Language codes, and which of them have words."""

import re

LANGUAGES = ("de", "en", "es", "fr", "it", "ja", "nl", "pt")


def check_language(language: object) -> str:
    """The code in its usual form: `en_GB` gives `en-gb`."""
    if not isinstance(language, str):
        raise TypeError(f"language must be a str such as 'en', not {type(language).__name__}")
    code = language.lower().replace("_", "-")
    if not re.fullmatch("[a-z]{2,3}(-[a-z0-9]+)*", code):
        raise ValueError(
            f"language must be an ISO 639-1 code such as 'en' or 'en-gb', not {language!r}"
        )
    return code


def has_words(language: str) -> bool:
    return language.partition("-")[0] in LANGUAGES


def require_words(language: str) -> None:
    if not has_words(language):
        raise ValueError(
            f"numbers cannot be spelled out in {language!r}; "
            f"the languages with words are {', '.join(LANGUAGES)}"
        )
