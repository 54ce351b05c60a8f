"""A model's tokenizer: its engine, its rules and its limit, checked against its encoder."""

import re
from dataclasses import replace
from pathlib import PurePath

from conditioning.checkpoint.sources import ModelFiles
from conditioning.encoders.specs import Spec
from conditioning.errors import FormatError, option
from conditioning.loading.engines import engine_of, named_engine, open_engine
from conditioning.loading.recipe import Recipe
from conditioning.text.rule_files import find_rules, named_rules
from conditioning.text.rules import Rules
from conditioning.tokens.engine import Engine
from conditioning.tokens.engines.symbols import SymbolEngine
from conditioning.tokens.settings import Settings
from conditioning.tokens.tokenizer import Tokenizer


def model_tokenizer(recipe: Recipe, files: ModelFiles, spec: Spec | None) -> Tokenizer:
    """Without a spec, it is the tokenizer of a model whose weights are not at hand."""
    given = recipe.tokenizer
    if isinstance(given, Tokenizer):
        engine, recipe = given._settings.engine, _with_choices_of(given._settings, recipe)
    else:
        engine = engine_of(files, spec) if given is None else open_engine(given)
    if spec:
        _check_fit(engine, spec)
    record, default = files.record, spec.rules if spec else None
    if record:
        default = record.rules
    elif spec and default and default.endswith("/") and recipe.rules is None:
        default = _one_of_family(default, spec, engine)
    settings = settings_for(recipe, engine, default)
    if spec is None and record and settings.rules.name == record.rules:
        settings = replace(settings, limit=record.limit)
    return Tokenizer(_fitted(settings, spec) if spec else settings)


def caption_tokenizer(text: Tokenizer, text_spec: Spec, spec: Spec) -> Tokenizer:
    engine = text._settings.engine
    if spec.tokenizer_repo != text_spec.tokenizer_repo:
        engine = named_engine(spec) or engine
    _check_fit(engine, spec)
    settings = replace(text._settings, engine=engine, rules=find_rules(spec.rules))
    return Tokenizer(_fitted(settings, spec))


def settings_for(recipe: Recipe, engine: Engine, default_rules: str | None = None) -> Settings:
    language = recipe.language
    if isinstance(engine, SymbolEngine):  # Its own file tells its rules.
        default_rules = engine.voice.rules
        language = engine.voice.language if language is None else language
    rules = find_rules(default_rules if recipe.rules is None else recipe.rules)
    language = rules.choose_language(language)
    return Settings(engine, rules, language, recipe.spell_out, recipe.allow_unknown)


def _with_choices_of(given: Settings, recipe: Recipe) -> Recipe:
    """A tokenizer that is passed to `load` keeps what the other arguments leave open."""
    rules: Rules | None = given.rules if given.rules.name else None
    chose_language = rules is not None or given.language != given.rules.language
    return replace(
        recipe,
        rules=rules if recipe.rules is None else recipe.rules,
        language=recipe.language or (given.language if chose_language else None),
        spell_out=given.spell_out if recipe.spell_out == Recipe.spell_out else recipe.spell_out,
        allow_unknown=recipe.allow_unknown or given.allow_unknown,
    )


def _one_of_family(family: str, spec: Spec, engine: Engine) -> str:
    """The config that the file's or its folder's name tells, else the one that its ids do."""
    path = PurePath(spec.label)
    members = {name: rules for name, rules in named_rules().items() if name.startswith(family)}
    for part in (path.stem, path.parent.name):
        for name in sorted(members, key=len, reverse=True):
            if re.search(rf"(?<![a-z]){re.escape(name[len(family) :])}(?![a-z])", part.lower()):
                return name
    fitting = [
        name
        for name, rules in members.items()
        if rules.known_ids and all(engine.token_to_id(t) == i for t, i in rules.known_ids.items())
    ]
    if not fitting:
        raise FormatError(
            f"neither the name of {path} nor its vocabulary tells which config of {family[:-1]} "
            f"it is; pass {option('rules', ...)} with one, such as {next(iter(members))!r}"
        )
    return next((name for name in fitting if path.stem in members[name].known_files), fitting[0])


def _check_fit(engine: Engine, spec: Spec) -> None:
    if spec.rows is not None and spec.rows - engine.vocab_size not in spec.spare_rows:
        raise FormatError(
            f"the tokenizer does not fit the table: {engine.label} has a vocabulary of "
            f"{engine.vocab_size}, and the table of {spec.label} has "
            f"{spec.rows} rows; pass the model's own with {option('tokenizer', ...)}"
        )


def _fitted(settings: Settings, spec: Spec) -> Settings:
    pad_id = spec.pad_row(settings.engine.vocab_size)
    return replace(settings, limit=spec.limit, add_bos=spec.add_bos, pad_id=pad_id)
