"""All that makes a Tokenizer, which is also what it pickles as."""

from dataclasses import dataclass

from conditioning.errors import FormatError
from conditioning.text.rules import Rules
from conditioning.tokens.engine import Engine
from conditioning.tokens.engines.spaced import SpacedEngine, own_space_token


@dataclass(frozen=True)
class Settings:
    engine: Engine  # as its files have it
    rules: Rules
    language: str
    spell_out: str
    allow_unknown: bool
    # What the encoder asks for.
    limit: int | None = None
    add_bos: bool = True
    pad_id: int | None = None

    def ruled_engine(self) -> Engine:
        """The engine, with the changes that the rules make to it."""
        engine, rules = self.engine, self.rules
        if rules.split_on_whitespace:
            engine = engine.splitting_on_whitespace()
        if rules.tags:
            engine = engine.with_tags(rules.tags)
        if rules.rare_pieces:
            engine = engine.avoiding_rare_pieces(rules.rare_pieces)
        if space := rules.space or own_space_token(engine):
            if (space_id := engine.token_to_id(space)) is None:
                raise self.misfit(f"the token {space} for a space")
            engine = SpacedEngine(engine, space_id)
        return engine

    def misfit(self, needed: str) -> FormatError:
        return FormatError(
            f"the rules {self.rules.name!r} need {needed}, which {self.engine.label} lacks; "
            "the tokenizer does not fit them"
        )
