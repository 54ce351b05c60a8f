"""A model's tokenizer: its engine, its rules and its limit, checked against its encoder."""

from dataclasses import replace

from conditioning.checkpoint.catalog import pinned_tokenizer_revision
from conditioning.checkpoint.folders import FileRef
from conditioning.checkpoint.hub import Repo
from conditioning.checkpoint.sources import ModelFiles, is_repo_id
from conditioning.encoders.specs import Spec
from conditioning.errors import FormatError
from conditioning.loading.engines import find_engine, no_tokenizer, open_engine
from conditioning.loading.recipe import Recipe
from conditioning.text.rules import Rules, find_rules
from conditioning.tokens.engine import Engine
from conditioning.tokens.template import template_for
from conditioning.tokens.tokenizer import Tokenizer


def model_tokenizer(recipe: Recipe, files: ModelFiles, spec: Spec) -> Tokenizer:
    given, rules, allow_unknown = recipe.tokenizer, recipe.rules, recipe.allow_unknown
    if isinstance(given, Tokenizer):
        engine = given._engine
        rules = rules or given._rules.name
        allow_unknown = allow_unknown or given._bodies.allow_unknown
    elif given is not None:
        engine = open_engine(given)
    else:
        found = find_engine(files.tokenizer) or _named_engine(spec)
        engine = found or no_tokenizer(files.tokenizer.folder)
    rules = rules or (files.record.rules if files.record else spec.rules)
    return build_tokenizer(engine, find_rules(rules), allow_unknown, spec.limit, spec)


def caption_tokenizer(text: Tokenizer, text_spec: Spec, spec: Spec) -> Tokenizer:
    engine = text._engine
    if spec.tokenizer_repo != text_spec.tokenizer_repo:
        engine = _named_engine(spec) or engine
    allow_unknown = text._bodies.allow_unknown
    return build_tokenizer(engine, find_rules(spec.rules), allow_unknown, spec.limit, spec)


def build_tokenizer(
    engine: Engine, rules: Rules, allow_unknown: bool, limit: int | None, spec: Spec | None = None
) -> Tokenizer:
    if rules.split_on_whitespace:
        engine = engine.splitting_on_whitespace()
    template = replace(template_for(engine, rules), limit=limit)
    if spec:
        _check_fit(engine, spec)
        template = replace(
            template,
            prefix=template.prefix if spec.add_bos else (),
            pad_id=spec.pad_row(engine.vocab_size) or template.pad_id,
        )
    return Tokenizer(engine, rules, template, allow_unknown)


def _check_fit(engine: Engine, spec: Spec) -> None:
    if spec.rows is not None and spec.rows - engine.vocab_size not in spec.spare_rows:
        raise FormatError(
            f"the tokenizer does not fit the table: {engine.label} has a vocabulary of "
            f"{engine.vocab_size}, and the table of {spec.label} has "
            f"{spec.rows} rows; pass the model's own with tokenizer="
        )


def _named_engine(spec: Spec) -> Engine | None:
    """The tokenizer that a checkpoint's metadata names."""
    repo = spec.tokenizer_repo
    if repo is None or not is_repo_id(repo):
        return None
    folder = Repo(repo, spec.tokenizer_revision or pinned_tokenizer_revision(repo))
    try:
        return find_engine(FileRef(folder)) or no_tokenizer(folder)
    except OSError as error:
        raise type(error)(
            f"{spec.label} has no tokenizer beside it, and the one that it names "
            f"does not load (pass another with tokenizer=): {error}"
        ) from error
