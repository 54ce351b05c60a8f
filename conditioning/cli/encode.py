"""Encode texts and show each stage, or encode a corpus into shards."""

import json
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from conditioning.cli.options import (
    add_encoding_option,
    add_model_options,
    add_overwrite_option,
    recipe_of,
)
from conditioning.cli.output import as_json
from conditioning.cli.own_files import refuse_own_file, tokenizer_digest
from conditioning.common.files import output_file, written_whole
from conditioning.conditioner import Conditioner
from conditioning.corpus.lines import STDIN
from conditioning.corpus.rows import FORMATS, Corpus
from conditioning.corpus.shard_file import STORES, save_tensors
from conditioning.encoders.specs import IdsSpec, TableSpec
from conditioning.loading.loader import find_tokenizer, open_model
from conditioning.loading.model import tokenizer_identity
from conditioning.loading.runners import PRECISIONS
from conditioning.tokens.tokenizer import Tokenizer

# The options that decide a corpus's shards, apart from the input's and the model's identity.
_DECIDING = ("ids_only", "caption", "allow_unknown", "max_len", "truncate", "store", "skip_bad")


def add_arguments(parser: ArgumentParser) -> None:
    add_model_options(parser)
    add_encoding_option(parser)
    add_overwrite_option(parser)
    add = parser.add_argument
    add("text", nargs="*", metavar="TEXT")
    add("--max-len", type=int, metavar="N", help="pad to N tokens (default: the longest text)")
    add("--truncate", action="store_true", help="drop the end of a text that is too long")
    add("--device", default="auto", help="auto, cpu, cuda or cuda:N (default: auto)")
    add("--precision", default="float32", choices=PRECISIONS)
    add("--output", metavar="PATH", help="a safetensors file, or with --input a folder of shards")
    add("--ids-only", action="store_true", help="tokenize, and run no encoder")
    add = parser.add_argument_group("corpus").add_argument
    add("--input", metavar="FILE", help="a corpus, or - for standard input")
    add("--format", choices=FORMATS, help="of the corpus (default: by its name)")
    add("--column", help="the field or column with the text, or its position (default: text)")
    add("--delimiter", type=_delimiter, help="between cells (default: the file's own)")
    add("--key-column", metavar="COLUMN", help="the field or column that names each row")
    add("--store", default="float32", choices=STORES, help="the type of the states on disk")
    add("--skip-bad", action="store_true", help="leave bad rows out, and list them in the folder")
    add("--resume", action="store_true", help="start the run, or go on where it stopped")


def _delimiter(value: str) -> str:
    value = "\t" if value in (r"\t", "tab") else value
    if len(value) != 1 or value in '"\r\n':
        raise ArgumentTypeError(f"a delimiter is one character, or `tab`, not {value!r}")
    return value


def run(args: Namespace) -> None:
    if bool(args.text) == bool(args.input):
        raise ValueError("give either TEXT or --input")
    if args.input and not args.output:
        raise ValueError("--input needs --output, the folder for the shards")
    if args.ids_only and args.store != "float32":
        raise ValueError("--store is for states, and --ids-only writes none")
    if not args.input and (
        args.key_column or args.skip_bad or args.resume or args.store != "float32"
    ):
        raise ValueError("--key-column, --store, --skip-bad and --resume need --input")
    if args.output:
        refuse_own_file(Path(args.output), recipe_of(args), args.input)
    (_encode_corpus if args.input else _encode_texts)(args)


class _Opened(NamedTuple):
    tokenizer: Tokenizer
    identity: dict[str, Any]  # for the output
    model: Conditioner | None = None  # None after --ids-only
    is_table: bool = False


def _open(args: Namespace) -> _Opened:
    if args.ids_only:
        tokenizer = find_tokenizer(recipe_of(args))
        return _Opened(tokenizer, tokenizer_identity(args.model, tokenizer))
    found, model = open_model(recipe_of(args))
    if isinstance(found.spec, IdsSpec):
        raise found.spec.refusal()
    identity = found.identity() if args.output else {}
    is_table = type(found.spec) is TableSpec  # One with layers may add a token's position.
    return _Opened(found.tokenizer, identity, model, is_table)


def _encode_corpus(args: Namespace) -> None:
    from conditioning.corpus.blocks import BlockTokenizer
    from conditioning.corpus.destination import SKIPPED, claim
    from conditioning.corpus.encoding import CorpusJob
    from conditioning.corpus.writer import ShardWriter, resume

    folder = Path(args.output)
    corpus = Corpus(
        args.input, args.format, args.column, args.key_column, args.delimiter, args.encoding
    )
    if args.resume and not corpus.is_file:
        if args.input != STDIN:
            Path(args.input).stat()  # Names the cause if there is no such file.
        raise ValueError("--resume compares the input with the last run's, so it needs a file")
    with claim(folder, may_have_files=args.overwrite or args.resume) as destination:
        if corpus.is_file and destination.owns(Path(args.input)):
            raise FileExistsError(f"{args.input} is a part of the run in {folder}; copy it out")
        tokenizer, identity, model, is_table = _open(args)
        options = corpus.identity() | {name: getattr(args, name) for name in _DECIDING}
        options["tokenizer_sha256"] = tokenizer_digest(recipe_of(args))
        plan = {"model": identity, "options": options}
        writer = (
            resume(destination, plan, args.overwrite)
            if args.resume
            else ShardWriter(destination, plan)
        )
        if writer is None:
            print(f"{folder} is finished already", file=sys.stderr)
            return
        earlier = writer.rows
        blocks = BlockTokenizer(tokenizer, args.max_len, args.truncate, args.skip_bad)
        CorpusJob(corpus, blocks, model, is_table, args.store).write(writer)
    notes = {
        "written earlier": earlier,
        "empty": writer.empty,
        f"skipped, listed in {folder / SKIPPED}": writer.skipped,
    }
    told = "".join(f"; {count:,} {what}" for what, count in notes.items() if count)
    print(f"wrote {writer.rows:,} rows to {folder}{told}", file=sys.stderr)


def _encode_texts(args: Namespace) -> None:
    with output_file(Path(args.output), args.overwrite) if args.output else nullcontext():
        tokenizer, identity, model, _ = _open(args)
        tokens = tokenizer.encode_padded(args.text, args.max_len, truncate=args.truncate)
        tensors = tokens._asdict() | ({"states": model.condition(tokens).states} if model else {})
        if args.output:
            with written_whole(Path(args.output)) as scratch:
                save_tensors(tensors, scratch, {"model": json.dumps(identity)})
    for text, ids, mask in zip(args.text, *tokens, strict=True):
        real = ids[mask].tolist()
        print("text  ", as_json(tokenizer.normalize(text)))
        print("pieces", as_json([tokenizer.id_to_token(each) for each in real]))
        print("ids   ", real)
    if model:
        print("states", list(tensors["states"].shape), "float32, on", model.device)
    else:
        print("shape ", list(tokens.ids.shape))
