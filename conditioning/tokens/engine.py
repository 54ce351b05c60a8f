"""What the Tokenizer needs of a tokenization library."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from conditioning.errors import FormatError, option
from conditioning.results import Ragged

# A word is encoded alone with the space before it, or without. The last also cuts runs of spaces.
WordCut = Literal["with spaces", "without spaces", "at every space"]


class Engine(ABC):
    """Ids for text as it is given: no rules, BOS or EOS. Typed control tokens stay text."""

    label: str
    vocab_size: int
    unk_id: int | None = None
    # What the tokenizer's own files say: the ids around a text, and the tokens of named roles.
    template: tuple[tuple[int, ...], tuple[int, ...]] = ((), ())
    roles: Mapping[str, str] = {}
    # Whether it can leave out a character without a trace, not even an `<unk>`.
    drops_characters = False
    # Set where a word's ids do not depend on its neighbours, and so are worth remembering.
    word_cut: WordCut | None = None
    # The exceptions: tokens such as `[clear throat]`, which a text may have across its words.
    phrases: Sequence[str] = ()

    @property
    @abstractmethod
    def control_ids(self) -> frozenset[int]: ...

    @abstractmethod
    def encode(self, text: str) -> list[int]: ...

    @abstractmethod
    def encode_with_controls(self, text: str) -> list[int]:
        """Ids as upstream gives them, where a typed control token may become its id."""

    @abstractmethod
    def encode_batch(self, texts: list[str]) -> Ragged: ...

    @abstractmethod
    def decode(self, ids: list[int]) -> str: ...

    @abstractmethod
    def token_to_id(self, token: str) -> int | None: ...

    @abstractmethod
    def id_to_token(self, token_id: int) -> str | None: ...

    def dropped(self, text: str) -> list[str]:
        """The characters of `text` that `drops_characters` is about."""
        return []

    def drops_any(self, texts: list[str]) -> bool:
        return bool(self.dropped("".join(texts)))

    def with_tags(self, tags: Sequence[str]) -> "Engine":
        """This engine, where text may produce these added tokens, and all others are controls."""
        if controls := [tag for tag in tags if self.token_to_id(tag) in self.control_ids]:
            raise FormatError(
                f"{self.label} cannot read {controls[0]} from text; tags need a tokenizer.json"
            )
        return self

    def avoiding_rare_pieces(self, options: Mapping[str, Any]) -> "Engine":
        """This engine, with shorter pieces for rare long ones. `options` are a `RarePieces`."""
        raise FormatError(
            f"these rules avoid rare pieces, which needs a Unigram tokenizer.json, and "
            f"{self.label} is none; pass other rules with {option('rules', ...)}"
        )

    def splitting_on_whitespace(self) -> "Engine":
        """This engine, with the text cut at whitespace before its own pre-tokenizer."""
        return self
