"""Encode texts and show each stage, or encode a corpus into shards."""

import json
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from conditioning.cli.options import (
    add_encoding_option,
    add_model_options,
    add_overwrite_option,
    recipe_of,
)
from conditioning.cli.output import as_json, check_output_file
from conditioning.common.files import written_whole
from conditioning.conditioner import Conditioner
from conditioning.corpus.rows import FORMATS, Corpus
from conditioning.corpus.shards import ShardWriter, check_destination, save_tensors
from conditioning.loading.loader import find_tokenizer, open_model
from conditioning.loading.model import tokenizer_identity
from conditioning.loading.runners import PRECISIONS
from conditioning.tokens.tokenizer import Tokenizer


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
    add("--input", metavar="FILE", help="a corpus, or - for standard input")
    add("--format", choices=FORMATS, help="of the corpus (default: by its name)")
    add("--column", help="the field or column with the text, or its position (default: text)")
    add("--delimiter", type=_delimiter, help="between cells (default: as in the header)")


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
    if args.output:
        check = check_destination if args.input else check_output_file
        check(Path(args.output), args.overwrite)
    if args.ids_only:
        model, tokenizer = None, find_tokenizer(recipe_of(args))
        identity = tokenizer_identity(args.model, tokenizer)
    else:
        found, model = open_model(recipe_of(args))
        tokenizer, identity = found.tokenizer, found.identity() if args.output else {}
    (_encode_corpus if args.input else _encode_texts)(args, tokenizer, model, identity)


def _encode_corpus(
    args: Namespace, tokenizer: Tokenizer, model: Conditioner | None, identity: dict[str, Any]
) -> None:
    from conditioning.corpus.encoding import CorpusJob

    corpus = Corpus(args.input, args.format, args.column, args.delimiter, args.encoding)
    writer = ShardWriter(Path(args.output), identity, tokenizer.pad_id)
    rows = CorpusJob(corpus, tokenizer, model, args.max_len, args.truncate).write(writer)
    print(f"wrote {rows:,} rows to {args.output}", file=sys.stderr)


def _encode_texts(
    args: Namespace, tokenizer: Tokenizer, model: Conditioner | None, identity: dict[str, Any]
) -> None:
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
