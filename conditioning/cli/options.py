"""The options that several commands share."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields

from conditioning.loading.recipe import Recipe
from conditioning.text.spoken import LEVELS


def add_model_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("model").add_argument
    add("--model", required=True, metavar="SOURCE", help="a catalog name, repo id, folder or file")
    add("--tokenizer", metavar="SOURCE", help="a tokenizer in place of the model's own")
    add("--rules", help="text rules, or a TOML file of them, in place of the family's")
    add("--language", metavar="CODE", help="such as en or en-gb (default: the model's)")
    add(
        "--spell-out",
        default="needed",
        choices=LEVELS,
        help="what to write as words (default: needed, what the model would misread)",
    )
    add("--table", metavar="TENSOR", help="use this tensor as a bare lookup table")
    add("--revision", help="a branch, tag or commit of the repository")
    add("--caption", action="store_true", help="use the model's encoder for voice descriptions")
    add("--allow-unknown", action="store_true", help="let unknown characters become <unk>")


def recipe_of(args: Namespace) -> Recipe:
    names = (field.name for field in fields(Recipe))
    return Recipe(args.model, **{name: getattr(args, name) for name in names if name in args})


def add_encoding_option(parser: ArgumentParser) -> None:
    parser.add_argument("--encoding", default="utf-8", help="of the input (default: utf-8)")


def add_overwrite_option(parser: ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier output")
