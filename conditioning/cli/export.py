"""Write a standalone ONNX file, from padded ids and mask to states."""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from conditioning.cli.options import add_model_options, add_overwrite_option, recipe_of
from conditioning.cli.own_files import refuse_own_file
from conditioning.common.files import output_file
from conditioning.loading.loader import find_model


def add_arguments(parser: ArgumentParser) -> None:
    add_model_options(parser)
    add_overwrite_option(parser)
    parser.add_argument("--output", required=True, metavar="FILE")
    parser.add_argument(
        "--remainder",
        action="store_true",
        help="write the rest of a Piper or Kokoro graph, from states and mask to audio",
    )


def run(args: Namespace) -> None:
    from conditioning import export as exports

    path, recipe = Path(args.output), recipe_of(args)
    with ExitStack() as outputs:
        for file in (path, exports.data_file(path)):
            refuse_own_file(file, recipe)
            outputs.enter_context(output_file(file, args.overwrite))
        written = exports.export(find_model(recipe), path, remainder=args.remainder)
    print("wrote", " and ".join(map(str, written)))
