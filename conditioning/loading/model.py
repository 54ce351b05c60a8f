"""A model's parts, found and checked against each other, apart from any device."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from conditioning.checkpoint.sources import ModelFiles, Source
from conditioning.encoders.specs import Spec
from conditioning.loading.recipe import Recipe
from conditioning.loading.tokenizers import caption_tokenizer, model_tokenizer
from conditioning.text.rule_files import RulesSource, named_rules
from conditioning.text.rules import Rules
from conditioning.tokens.tokenizer import Tokenizer


@dataclass(frozen=True)
class Model:
    recipe: Recipe  # pinned down, so that a worker elsewhere gets the same model
    files: ModelFiles
    spec: Spec
    tokenizer: Tokenizer

    @classmethod
    def assemble(cls, recipe: Recipe, files: ModelFiles, spec: Spec) -> Self:
        """Load the tokenizer. `spec` is the text's, even in a recipe for the caption."""
        tokenizer = model_tokenizer(recipe, files, spec)
        pinned = replace(
            recipe,
            source=files.source,
            revision=files.weights.folder.revision,
            rules=_pinned_rules(recipe, tokenizer),
            tokenizer=None if recipe.tokenizer is None else tokenizer,
        )
        model = cls(pinned, files, spec, tokenizer)
        return model.caption() if recipe.caption else model

    def caption(self) -> Self:
        """The model's side for voice descriptions."""
        recipe = replace(self.recipe, caption=True)
        spec = side_of(self.spec, recipe)
        tokenizer = caption_tokenizer(self.tokenizer, self.spec, spec)
        return replace(self, recipe=recipe, spec=spec, tokenizer=tokenizer)

    def identity(self) -> dict[str, Any]:
        """What tells this model from others, for files made with it. It has no local folder."""
        digests = []
        for file in sorted(self.spec.files):
            with file.open("rb") as stream:
                digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
        return tokenizer_identity(self.recipe.source, self.tokenizer) | {
            "revision": self.files.weights.folder.revision,
            "family": self.spec.family,
            "table": self.recipe.table,
            "precision": self.recipe.precision,
            "weights_sha256": digests,
        }


def _pinned_rules(recipe: Recipe, tokenizer: Tokenizer) -> RulesSource | Rules | None:
    """A user's file travels as its content, and other rules as their name."""
    rules = tokenizer._settings.rules
    return (
        recipe.rules
        if rules.name is None or rules.name == recipe.rules or recipe.rules is None
        else rules
    )


def side_of(spec: Spec, recipe: Recipe) -> Spec:
    """The spec of the text or of the caption, whichever the recipe is for."""
    if not recipe.caption:
        return spec
    if spec.caption is None:
        raise ValueError(f"{recipe.source} has no caption encoder")
    return spec.caption


def tokenizer_identity(source: Source, tokenizer: Tokenizer) -> dict[str, Any]:
    name = Path(source).absolute().name if Path(source).exists() else str(source)
    settings = tokenizer._settings
    rules = settings.rules.name
    if rules and named_rules().get(rules) != settings.rules:  # A user's file may change.
        rules += f"@{hashlib.sha256(repr(settings.rules).encode()).hexdigest()[:12]}"
    return {
        "source": name,
        "rules": rules,
        "language": settings.language,
        "spell_out": settings.spell_out,
        "vocab_size": tokenizer.vocab_size,
    }
