"""The loader: from a recipe to a running model, to its parts, or to its tokenizer alone."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from conditioning.checkpoint.folders import LocalFolder
from conditioning.checkpoint.sources import ModelFiles, find_files, with_known_record
from conditioning.checkpoint.versions import Fingerprint
from conditioning.checkpoint.weights import has_weights
from conditioning.conditioner import Conditioner
from conditioning.encoders.families import BY_MODEL_TYPE, read_spec
from conditioning.encoders.specs import Spec
from conditioning.errors import FormatError, UnsupportedError
from conditioning.loading.engines import standalone_engine
from conditioning.loading.model import Model, side_of
from conditioning.loading.recipe import Recipe
from conditioning.loading.runners import caption_runner, choose_target, prepare_runner
from conditioning.loading.tokenizers import model_tokenizer, settings_for
from conditioning.runtime.runner import Runner
from conditioning.text.rule_files import find_rules
from conditioning.text.spoken import Speller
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


def _reopen(recipe: Recipe, loaded: Fingerprint) -> Conditioner:
    model, conditioner = open_model(recipe)
    loaded.check(model.spec.files)
    return conditioner


def find_model(recipe: Recipe) -> Model:
    """The model, with nothing put on a device."""
    return Model.assemble(recipe, *_find(recipe))


def find_tokenizer(recipe: Recipe, *, fetch_weights: bool = True) -> Tokenizer:
    """The model's tokenizer under its own rules, from as few downloads as that allows."""
    if recipe.tokenizer or recipe.caption or recipe.table:
        return find_model(recipe).tokenizer
    _check_text_options(recipe)
    if engine := standalone_engine(recipe.source):
        return Tokenizer(settings_for(recipe, engine))
    files = find_files(recipe.source, recipe.revision)
    if files.record is None and (fetch_weights or isinstance(files.weights.folder, LocalFolder)):
        return model_tokenizer(recipe, files, _spec_if_any(recipe, files))
    return model_tokenizer(recipe, with_known_record(files), None)


def _spec_if_any(recipe: Recipe, files: ModelFiles) -> Spec | None:
    """None where there is a tokenizer alone, or one beside a model of no known family."""
    try:
        return read_spec(files.weights, None) if has_weights(files.weights) else None
    except UnsupportedError:
        return None
    except FormatError:  # Damaged weights matter only if the rules depend on them.
        kind = files.weights.folder.json("config.json").get("model_type")
        if recipe.rules is not None or (kind and str(kind) not in BY_MODEL_TYPE):
            return None
        raise


def _find(recipe: Recipe) -> tuple[ModelFiles, Spec]:
    _check_text_options(recipe)
    files = find_files(recipe.source, recipe.revision)
    return files, read_spec(files.weights, recipe.table)


def _check_text_options(recipe: Recipe) -> None:
    """A wrong name should not cost a download."""
    language = find_rules(recipe.rules).choose_language(recipe.language)
    Speller(recipe.spell_out, language, str)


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
        reopen=partial(_reopen, recipe, Fingerprint(model.spec.files)),
        open_caption=open_caption if model.spec.caption else None,
    )
