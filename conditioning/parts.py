"""A model's parts, found and checked against each other, before anything is put on a device."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from conditioning.checkpoint.catalog import pinned_tokenizer_revision
from conditioning.checkpoint.hub import Repo
from conditioning.checkpoint.sources import Location, Resolved, Source, is_repo_id, resolve
from conditioning.checkpoint.tensors import Checkpoint
from conditioning.checkpoint.weights import find_weights
from conditioning.encoders.encoder import Encoder
from conditioning.encoders.families import describe
from conditioning.errors import FormatError
from conditioning.limits import MAX_ATTENTION_TOKENS
from conditioning.text.rules import find_rules
from conditioning.tokens.discovery import find_engine, no_tokenizer, open_engine
from conditioning.tokens.engine import Engine
from conditioning.tokens.tokenizer import Tokenizer


@dataclass(frozen=True)
class Recipe:
    """The arguments of `load`: all that a process needs to load the same model."""

    source: Source
    device: str = "auto"
    precision: str = "float32"
    tokenizer: Tokenizer | Source | bytes | None = None
    rules: str | None = None
    table: str | None = None
    revision: str | None = None
    allow_unknown: bool = False


@dataclass(frozen=True)
class Parts:
    recipe: Recipe
    weights: Location
    tokenizer: Tokenizer
    encoder: Encoder | None  # None for a user's own ONNX graph

    @property
    def pad_row(self) -> int | None:
        """The row that padded positions hold, in a table that has one more than the vocabulary."""
        encoder, size = self.encoder, self.tokenizer.vocab_size
        return size if encoder and encoder.lookup and encoder.rows == size + 1 else None

    def identity(self) -> dict[str, Any]:
        """What tells this model from others, for files made with it. It has no local folder."""
        recipe, encoder = self.recipe, self.encoder
        files = (
            encoder.checkpoint.files
            if encoder
            else [self.weights.place.path(str(self.weights.name))]
        )
        digests = []
        for file in sorted(files):
            with file.open("rb") as stream:
                digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
        return tokenizer_identity(recipe.source, self.tokenizer) | {
            "revision": self.weights.place.revision,
            "family": encoder.family if encoder else "onnx",
            "table": recipe.table,
            "precision": recipe.precision,
            "weights_sha256": digests,
        }

    def caption(self) -> "Parts | None":
        """The parts for Irodori's voice description."""
        if self.encoder is None or (encoder := self.encoder.caption) is None:
            return None
        engine = self.tokenizer.engine
        if encoder.tokenizer_repo != self.encoder.tokenizer_repo:
            engine = _named_engine(encoder) or engine
        tokenizer = Tokenizer.of(engine, find_rules(encoder.rules), self.tokenizer.allow_unknown)
        return _fitted(replace(self, tokenizer=tokenizer, encoder=encoder))


def tokenizer_identity(source: Source, tokenizer: Tokenizer) -> dict[str, Any]:
    name = Path(source).absolute().name if Path(source).exists() else str(source)
    return {"source": name, "rules": tokenizer.rules.name, "vocab_size": tokenizer.vocab_size}


@dataclass(frozen=True)
class Found:
    """The weights, before the tokenizer is loaded."""

    recipe: Recipe
    resolved: Resolved
    weights: Location
    encoder: Encoder | None

    def load_parts(self) -> Parts:
        recipe, resolved = self.recipe, self.resolved
        tokenizer = _tokenizer(recipe, resolved, self.encoder)
        # Pinned down, so that a worker elsewhere gets the same model.
        recipe = replace(
            recipe,
            source=resolved.source,
            revision=recipe.revision if resolved.record else self.weights.place.revision,
            tokenizer=None if recipe.tokenizer is None else tokenizer,
        )
        return _fitted(Parts(recipe, self.weights, tokenizer, self.encoder))


def find_parts(recipe: Recipe) -> Parts:
    return find_encoder(recipe).load_parts()


def find_encoder(recipe: Recipe) -> Found:
    find_rules(recipe.rules)  # A wrong name should not cost a download.
    resolved = resolve(recipe.source, recipe.revision)
    place, name = resolved.weights.place, find_weights(resolved.weights)
    encoder = None
    if not name.endswith(".onnx"):
        encoder = describe(Checkpoint(place, name), recipe.table)
    elif recipe.table is not None:
        raise ValueError(f"table= reads a tensor of a safetensors file, and {name} is not one")
    return Found(recipe, resolved, Location(place, name), encoder)


def _tokenizer(recipe: Recipe, resolved: Resolved, encoder: Encoder | None) -> Tokenizer:
    given, rules, allow_unknown = recipe.tokenizer, recipe.rules, recipe.allow_unknown
    if isinstance(given, Tokenizer):
        engine = given.engine
        rules, allow_unknown = rules or given.rules.name, allow_unknown or given.allow_unknown
    elif given is not None:
        engine = open_engine(given)
    else:
        found = find_engine(resolved.tokenizer) or (encoder and _named_engine(encoder))
        engine = found or no_tokenizer(resolved.tokenizer.place)
    family_rules = resolved.record.rules if resolved.record else encoder and encoder.rules
    return Tokenizer.of(engine, find_rules(rules or family_rules or None), allow_unknown)


def _named_engine(encoder: Encoder) -> Engine | None:
    """The tokenizer that a checkpoint's metadata names."""
    repo = encoder.tokenizer_repo
    if repo is None or not is_repo_id(repo):
        return None
    revision = encoder.tokenizer_revision or pinned_tokenizer_revision(repo)
    place = Repo(repo, revision)
    try:
        return find_engine(Location(place)) or no_tokenizer(place)
    except OSError as error:
        raise type(error)(
            f"{encoder.checkpoint.label} has no tokenizer beside it, and the one that it names "
            f"does not load (pass another with tokenizer=): {error}"
        ) from error


def _fitted(parts: Parts) -> Parts:
    """The parts, with the tokenizer checked against the table and given the model's limits."""
    encoder, tokenizer = parts.encoder, parts.tokenizer
    if encoder is None:
        return parts
    if encoder.rows - tokenizer.vocab_size not in encoder.spare_rows:
        raise FormatError(
            f"the tokenizer does not fit the table: {tokenizer.engine.label} has a vocabulary of "
            f"{tokenizer.vocab_size}, and the table of {encoder.checkpoint.label} has "
            f"{encoder.rows} rows; pass the model's own with tokenizer="
        )
    frame = tokenizer.frame
    if encoder.lookup is None:
        frame = replace(frame, limit=min(filter(None, (encoder.limit, MAX_ATTENTION_TOKENS))))
    if parts.pad_row is not None:
        frame = replace(frame, pad_id=parts.pad_row)
    if not encoder.add_bos:
        frame = replace(frame, prefix=())
    return replace(parts, tokenizer=replace(tokenizer, frame=frame))
