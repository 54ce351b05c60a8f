"""The `conditioning` command: its arguments, and how it ends."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from conditioning.cli import doctor, encode, export, models, split
from conditioning.errors import options_as_flags


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="conditioning", description="Text to the conditioning tensors of TTS models."
    )
    subcommands = parser.add_subparsers(required=True, metavar="COMMAND")
    # A command is a module, whose docstring is its help.
    for command in (encode, split, export, models, doctor):
        name = command.__name__.rpartition(".")[2]
        sub = subcommands.add_parser(name, help=command.__doc__, description=command.__doc__)
        sub.set_defaults(run=command.run)
        if hasattr(command, "add_arguments"):
            command.add_arguments(sub)
    return parser


def _one_line(error: Exception) -> str:
    message = " ".join(str(error).split()) or type(error).__name__
    if isinstance(error, OSError) and error.strerror and error.filename:
        message = f"{error.filename}: {error.strerror}"
    return message


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows would be in a code page.
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with options_as_flags():
            status = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has what it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        print("conditioning: interrupted", file=sys.stderr)
        return 130
    except Exception as error:
        print(f"conditioning: error: {_one_line(error)}", file=sys.stderr)
        return 1
    return int(status or 0)
