"""Cut a text where a speaker would pause, and write the chunks as JSON Lines."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

from conditioning.cli.options import add_encoding_option, add_model_options, recipe_of
from conditioning.cli.output import as_json
from conditioning.corpus.lines import check_decoded, open_text
from conditioning.loading.loader import find_tokenizer
from conditioning.results import Chunk

_MARKUP_OF_EXTENSION = {
    **dict.fromkeys((".md", ".markdown"), "markdown"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".srt", ".vtt"), "subtitles"),
}


def add_arguments(parser: ArgumentParser) -> None:
    add_model_options(parser)
    add_encoding_option(parser)
    add = parser.add_argument
    add("file", nargs="?", default="-", metavar="FILE", help="(default: standard input)")
    add("--max-tokens", type=int, metavar="N", help="the budget of a chunk (default: the rules')")
    add("--live", action="store_true", help="write each chunk as soon as it is known")
    add(
        "--markup",
        choices=["markdown", "html", "aozora", "subtitles", "lines", "none"],
        help="what to leave out of the chunks (default: by the file's extension)",
    )
    add(
        "--pace",
        choices=["sentence", "clause", "full"],
        help="when a live chunk is written; implies --live (default: sentence)",
    )


def run(args: Namespace) -> None:
    tokenizer = find_tokenizer(recipe_of(args))
    markup = args.markup or _MARKUP_OF_EXTENSION.get(Path(args.file).suffix.lower())
    options = {"language": args.language, "markup": None if markup == "none" else markup}
    is_live = args.live or args.pace is not None
    with open_text(args.file, args.encoding) as file:
        deltas = _deltas(file, 1 if is_live else -1, args.encoding)
        chunks: Iterable[Chunk]
        if is_live:
            splitter = tokenizer.splitter(args.max_tokens, pace=args.pace or "sentence", **options)
            chunks = splitter.chunks_of(deltas)
        else:
            chunks = tokenizer.split("".join(deltas), args.max_tokens, **options)
        for chunk in chunks:
            print(as_json(chunk._asdict()), flush=is_live)


def _deltas(file: TextIO, size: int, encoding: str) -> Iterator[str]:
    line = 1
    for index, delta in enumerate(iter(lambda: file.read(size), "")):
        yield check_decoded(delta if index else delta.removeprefix("\ufeff"), line, encoding)
        line += delta.count("\n")
