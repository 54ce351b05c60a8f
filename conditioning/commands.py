"""What each subcommand does. Its docstring is its help."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from conditioning.checkpoint.catalog import catalog
from conditioning.checkpoint.sources import catalog_record, resolve
from conditioning.checkpoint.weights import has_weights
from conditioning.conditioner import Conditioner
from conditioning.corpus.lines import check_decoded, open_text
from conditioning.corpus.rows import Corpus
from conditioning.corpus.shards import ShardWriter, check_destination, save_tensors
from conditioning.files import written_whole
from conditioning.loading import load_tokenizer
from conditioning.opening import choose_target, open_model, open_runner
from conditioning.parts import Parts, Recipe, find_parts, tokenizer_identity
from conditioning.results import Chunk
from conditioning.runtime.runner import Runner
from conditioning.tokens.discovery import TIKTOKEN_NAMES
from conditioning.tokens.tokenizer import Tokenizer


def _recipe(args: Namespace) -> Recipe:
    keys = ("device", "precision", "tokenizer", "rules", "table", "revision", "allow_unknown")
    return Recipe(args.model, **{key: getattr(args, key) for key in keys if key in args})


def _parts(args: Namespace) -> Parts:
    parts = find_parts(_recipe(args))
    if not args.caption:
        return parts
    if caption := parts.caption():
        return caption
    raise ValueError(f"{args.model} has no caption encoder")


def _open(args: Namespace) -> tuple[Parts, Runner]:
    if not args.caption:
        return open_model(_recipe(args))
    device = choose_target(_recipe(args))
    return open_runner(_parts(args), device)


def _tokenizer(args: Namespace) -> Tokenizer:
    """The model's tokenizer under its own rules, from as few downloads as that allows."""
    needs_parts = args.tokenizer or args.caption or args.table
    if not needs_parts and not catalog_record(args.model) and args.model not in TIKTOKEN_NAMES:
        needs_parts = has_weights(resolve(args.model, args.revision).weights)
    if needs_parts:
        return _parts(args).tokenizer
    options = {key: getattr(args, key) for key in ("rules", "revision", "allow_unknown")}
    return load_tokenizer(args.model, **options)


def _check_output_file(path: Path, overwrite: bool) -> None:
    if path.exists() and not path.is_file():
        raise FileExistsError(f"{path} is not a regular file, which --output has to name")
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists; pass --overwrite to replace it")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"the folder {path.parent} does not exist")


def encode(args: Namespace) -> None:
    """Encode texts and show each stage, or encode a corpus into shards."""
    if bool(args.text) == bool(args.input):
        raise ValueError("give either TEXT or --input")
    if args.input and not args.output:
        raise ValueError("--input needs --output, the folder for the shards")
    if args.output:
        check = check_destination if args.input else _check_output_file
        check(Path(args.output), args.overwrite)
    if args.ids_only:
        model, tokenizer = None, _tokenizer(args)
        identity = tokenizer_identity(args.model, tokenizer)
    else:
        parts, runner = _open(args)
        model, tokenizer = Conditioner(parts, runner), parts.tokenizer
        identity = parts.identity() if args.output else {}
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
        print("text  ", _json(tokenizer.normalize(text)))
        print("pieces", _json([tokenizer.id_to_token(each) for each in real]))
        print("ids   ", real)
    if model:
        print("states", list(tensors["states"].shape), "float32, on", model.device)
    else:
        print("shape ", list(tokens.ids.shape))


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def split(args: Namespace) -> None:
    """Cut a text where a speaker would pause, and write the chunks as JSON Lines."""
    tokenizer = _tokenizer(args)
    with open_text(args.file, args.encoding) as file:
        deltas = _deltas(file, 1 if args.live else -1, args.encoding)
        chunks: Iterable[Chunk]
        if args.live:
            chunks = tokenizer.splitter(args.max_tokens, language=args.language).chunks_of(deltas)
        else:
            chunks = tokenizer.split("".join(deltas), args.max_tokens, language=args.language)
        for chunk in chunks:
            print(_json(chunk._asdict()), flush=args.live)


def _deltas(file: TextIO, size: int, encoding: str) -> Iterator[str]:
    line = 1
    for index, delta in enumerate(iter(lambda: file.read(size), "")):
        yield check_decoded(delta if index else delta.removeprefix("\ufeff"), line, encoding)
        line += delta.count("\n")


def export(args: Namespace) -> None:
    """Write a standalone ONNX file, from padded ids and mask to states."""
    from conditioning import export as exports

    path = Path(args.output)
    for file in (path, exports.data_file(path)):
        _check_output_file(file, args.overwrite)
    print("wrote", " and ".join(map(str, exports.export(_parts(args), path))))


def models(args: Namespace) -> None:
    """List the models that load by name."""
    rows = [("name", "repository", "revision", "licence")]
    for name, model in catalog().items():
        if name == model.name:
            names = name + "".join(f" ({alias})" for alias in model.aliases)
            rows.append(
                (names, model.weights.repo, (model.weights.revision or "main")[:7], model.licence)
            )
    _print_table(rows)


def doctor(args: Namespace) -> int:
    """Show versions and providers, and why CUDA does not start."""
    from conditioning.doctor import report

    findings = list(report())
    _print_table(findings)
    return any(subject == "problem" for subject, _ in findings)


def _print_table(rows: Iterable[tuple[str, ...]]) -> None:
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
