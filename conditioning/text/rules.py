"""Text rules: how a model family prepares text, and what it puts around the ids."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from conditioning.text.steps import Step, build_step


@dataclass(frozen=True)
class Rules:
    """One `[[rules]]` record, as docs/adding-a-model.md has it. `Rules()` changes nothing."""

    name: str | None = None
    steps: Sequence[Mapping[str, Any]] = ()
    language: str = "en"
    languages: Sequence[str] = ()  # all that the model has, if it refuses others
    max_tokens: int = 128
    limit: int = 0  # the most tokens that the model takes, where its files do not say
    # The usual spellings of each token. With none, the token is not used.
    bos: Sequence[str] = ()
    eos: Sequence[str] = ()
    pad: Sequence[str] = ()
    template: str = "{text}"
    tags: Sequence[str] = ()
    space: str = ""
    split_on_whitespace: bool = False
    rare_pieces: Mapping[str, Any] = field(default_factory=dict)
    phonemes: str = ""  # how the phoneme step keeps punctuation, if there is one
    espeak_voices: Mapping[str, str] = field(default_factory=dict)
    takes_words: bool = True  # False where the text is phonemes, with nothing to spell out
    keep_emoji: bool = False
    # What tells these rules from the others of their family.
    known_ids: Mapping[str, int] = field(default_factory=dict)
    known_files: Sequence[str] = ()

    @cached_property
    def _steps(self) -> list[Step]:
        return [build_step(**step) for step in self.steps]

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_steps"}

    def normalize(self, text: str) -> str:
        for step in self._steps:
            text = step(text)
        return text

    def normalize_batch(self, texts: Iterable[str]) -> list[str]:
        for step in self._steps:
            texts = map(step, texts)
        return list(texts)

    def in_language(self, language: str) -> "Rules":
        """These rules without the steps that are for other languages."""
        codes = {language, language.partition("-")[0]}
        steps = [step for step in self.steps if codes & set(step.get("languages", codes))]
        return replace(self, steps=steps)

    def choose_language(self, language: str | None) -> str:
        """The code to use: `en_US` gives `en-us`, or `en` in a model that has only that."""
        if language is None:
            return self.language
        if not isinstance(language, str):
            raise TypeError(f"language must be a str, not {type(language).__name__}")
        code = language.lower().replace("_", "-")
        if not re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]+)*", code):
            raise ValueError(f"language must be an ISO 639-1 code such as 'en', not {language!r}")
        for each in (code, code.partition("-")[0]):
            if not self.languages or each in self.languages:
                return each
        raise ValueError(
            f"the rules {self.name!r} lack the language {language!r}; "
            f"they have {', '.join(self.languages)}"
        )
