"""Reading a model's small files, and writing files whole or not at all."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from conditioning.errors import FormatError

PARTIAL_SUFFIX = ".partial"


def refuse_placeholder(start: bytes, label: object) -> None:
    """Name the things that a failed download leaves in place of a file."""
    if not start:
        raise FormatError(f"{label} is empty; download it again")
    if start.startswith(b"version https://git-lfs"):
        raise FormatError(f"{label} is a Git LFS pointer, not the file itself; run `git lfs pull`")
    if start[:64].lstrip().lower().startswith((b"<!doctype html", b"<html")):
        raise FormatError(f"{label} is a web page; download the raw file instead")


def check_file(path: Path) -> Path:
    with path.open("rb") as file:
        refuse_placeholder(file.read(64), path)
    return path


def parse_json(content: bytes | str, label: object) -> dict[str, Any]:
    try:
        value = json.loads(content)
    except ValueError as error:
        raise FormatError(f"{label} is truncated or is not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise FormatError(f"{label} does not hold a JSON object")
    return value


def read_json(path: Path) -> dict[str, Any]:
    return parse_json(check_file(path).read_bytes(), path)


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which becomes `path` only if the block ends well."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
