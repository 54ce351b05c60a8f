"""The `conditioning` command: its arguments, and how it ends."""

import argparse
import io
import os
import re
import sys
from collections.abc import Sequence
from typing import NoReturn

from conditioning import commands
from conditioning.corpus.rows import FORMATS
from conditioning.opening import PRECISIONS

# The library's messages name keyword arguments, which here are options.
_AS_OPTIONS = {
    r"(?:load with )?\b(truncate|allow_unknown)=True": lambda m: f"--{m[1].replace('_', '-')}",
    r"\b(tokenizer|table)=(?![\w\"'])": lambda m: f"--{m[1]}",
    r"\b(device|precision|revision)=[\"']([^\"']*)[\"']": lambda m: f"--{m[1]} {m[2]}",
    r"\b(max_len|max_tokens)\b=?": lambda m: "--" + m[0].replace("_", "-").replace("=", " "),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def _delimiter(value: str) -> str:
    value = "\t" if value in (r"\t", "tab") else value
    if len(value) != 1 or value in '"\r\n':
        raise argparse.ArgumentTypeError(f"a delimiter is one character, or `tab`, not {value!r}")
    return value


def _parser() -> argparse.ArgumentParser:
    model = _Parser(add_help=False)
    add = model.add_argument_group("model").add_argument
    add("--model", required=True, metavar="SOURCE", help="a catalog name, repo id, folder or file")
    add("--tokenizer", metavar="SOURCE", help="a tokenizer in place of the model's own")
    add("--rules", help="text rules in place of the family's")
    add("--table", metavar="TENSOR", help="use this tensor as a bare lookup table")
    add("--revision", help="a branch, tag or commit of the repository")
    add("--caption", action="store_true", help="use Irodori's encoder for voice descriptions")
    add("--allow-unknown", action="store_true", help="let unknown characters become <unk>")
    reading = _Parser(add_help=False)
    reading.add_argument("--encoding", default="utf-8", help="of the input (default: utf-8)")
    writing = _Parser(add_help=False)
    writing.add_argument("--overwrite", action="store_true", help="replace an earlier output")

    parser = _Parser(
        prog="conditioning", description="Text to the conditioning tensors of TTS models."
    )
    subcommands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, *parents: _Parser) -> argparse.ArgumentParser:
        run = getattr(commands, name)
        sub = subcommands.add_parser(
            name, parents=parents, help=run.__doc__, description=run.__doc__
        )
        sub.set_defaults(run=run)
        return sub

    add = command("encode", model, reading, writing).add_argument
    add("text", nargs="*", metavar="TEXT")
    add("--max-len", type=int, metavar="N", help="pad to N tokens (default: the longest text)")
    add("--truncate", action="store_true", help="drop the end of a text that is too long")
    add("--device", default="auto", help="auto, cpu, cuda or cuda:N (default: auto)")
    add("--precision", default="float32", choices=PRECISIONS)
    add("--output", metavar="PATH", help="a safetensors file, or with --input a folder of shards")
    add("--ids-only", action="store_true", help="tokenize, and run no encoder")
    add("--input", metavar="FILE", help="a corpus, or - for standard input")
    add("--format", choices=FORMATS, help="of the corpus (default: by its name)")
    add("--column", help="the field or column with the text, or its position (default: text)")
    add("--delimiter", type=_delimiter, help="between cells (default: as in the header)")

    add = command("split", model, reading).add_argument
    add("file", nargs="?", default="-", metavar="FILE", help="(default: standard input)")
    add("--max-tokens", type=int, metavar="N", help="the budget of a chunk (default: the rules')")
    add("--language", metavar="CODE", help="ISO 639-1 (default: the rules')")
    add("--live", action="store_true", help="write each chunk as soon as it is known")

    command("export", model, writing).add_argument("--output", required=True, metavar="FILE")
    command("models")
    command("doctor")
    return parser


def _one_line(error: Exception) -> str:
    message = " ".join(str(error).split()) or type(error).__name__
    if isinstance(error, OSError) and error.strerror and error.filename:
        message = f"{error.filename}: {error.strerror}"
    for pattern, option in _AS_OPTIONS.items():
        message = re.sub(pattern, option, message)
    return message


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows would be in a code page.
        sys.stdout.reconfigure(encoding="utf-8")
    try:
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
