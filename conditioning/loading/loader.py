"""The loader: from a recipe to a running model, to its parts, or to its tokenizer alone."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from conditioning.checkpoint.sources import ModelFiles, Source, catalog_record, find_files
from conditioning.checkpoint.weights import has_weights
from conditioning.conditioner import Conditioner
from conditioning.encoders.families import read_spec
from conditioning.encoders.specs import Spec
from conditioning.loading.engines import TIKTOKEN_NAMES, open_engine
from conditioning.loading.model import Model, side_of
from conditioning.loading.recipe import Recipe
from conditioning.loading.runners import caption_runner, choose_target, prepare_runner
from conditioning.loading.tokenizers import build_tokenizer
from conditioning.runtime.runner import Runner
from conditioning.text.rules import find_rules
from conditioning.tokens.tokenizer import Tokenizer


def open_model(recipe: Recipe) -> tuple[Model, Conditioner]:
    device, precision = choose_target(recipe.device, recipe.precision)
    files, spec = _find(recipe)
    start_runner = prepare_runner(side_of(spec, recipe), device, precision)
    with ThreadPoolExecutor(1) as pool:  # The tokenizer loads while the weights are laid out.
        starting = pool.submit(start_runner)
        model = Model.assemble(recipe, files, spec)
        return model, _conditioner(model, starting.result())


def open_conditioner(recipe: Recipe) -> Conditioner:
    return open_model(recipe)[1]


def find_model(recipe: Recipe) -> Model:
    """The model, with nothing put on a device."""
    return Model.assemble(recipe, *_find(recipe))


def find_tokenizer(recipe: Recipe) -> Tokenizer:
    """The model's tokenizer under its own rules, from as few downloads as that allows."""
    source = recipe.source
    is_named = catalog_record(source) or source in TIKTOKEN_NAMES
    needs_model = recipe.tokenizer or recipe.caption or recipe.table
    if needs_model or (not is_named and has_weights(find_files(source, recipe.revision).weights)):
        return find_model(recipe).tokenizer
    return tokenizer_alone(source, recipe.rules, recipe.revision, recipe.allow_unknown)


def tokenizer_alone(
    source: Source | bytes, rules: str | None, revision: str | None, allow_unknown: bool
) -> Tokenizer:
    record = catalog_record(source)
    chosen = find_rules(record.rules if record and rules is None else rules)
    limit = record.limit if record and chosen.name == record.rules else None
    return build_tokenizer(open_engine(source, revision), chosen, allow_unknown, limit)


def _find(recipe: Recipe) -> tuple[ModelFiles, Spec]:
    find_rules(recipe.rules)  # A wrong name should not cost a download.
    files = find_files(recipe.source, recipe.revision)
    return files, read_spec(files.weights, recipe.table)


def _conditioner(model: Model, runner: Runner) -> Conditioner:
    recipe = model.recipe
    runner.fit(model.tokenizer.vocab_size)

    def open_caption() -> Conditioner:
        caption = model.caption()
        return _conditioner(
            caption, caption_runner(model.spec, runner, caption.spec, recipe.precision)
        )

    return Conditioner(
        model.tokenizer,
        runner,
        name=f"{recipe.source!r}{', caption' * recipe.caption}",
        reopen=partial(open_conditioner, recipe),
        open_caption=open_caption if model.spec.caption else None,
    )
