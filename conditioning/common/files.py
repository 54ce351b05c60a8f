"""Reading a model's small files, and writing files whole, alone, or not at all."""

import errno
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from conditioning.errors import FormatError


def refuse_placeholder(start: bytes, label: object) -> None:
    """Name the things that a failed download leaves in place of a file."""
    if not start:
        raise FormatError(f"{label} is empty; download it again")
    if start.startswith(b"version https://git-lfs"):
        raise FormatError(f"{label} is a Git LFS pointer, not the file itself; run `git lfs pull`")
    if start[:64].lstrip().lower().startswith((b"<!doctype html", b"<html")):
        raise FormatError(f"{label} is a web page; download the raw file instead")


def check_file(path: Path) -> Path:
    with path.open("rb", buffering=0) as file:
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
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    """Make the renames in a folder outlast a power cut, where the system can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def output_file(path: Path, overwrite: bool) -> Iterator[None]:
    """Check that `--output` may name a file, and keep other runs from it during the block."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"the folder {path.parent} does not exist")
    if path.exists() and not path.is_file():
        raise FileExistsError(f"{path} is not a regular file, which --output has to name")
    with locked(path.with_name(f".{path.name}.lock"), path):
        if path.exists() and not overwrite:
            raise FileExistsError(f"{path} exists; pass --overwrite to replace it")
        yield


@contextmanager
def locked(lock: Path, output: Path) -> Iterator[None]:
    """Hold a lock file, or refuse at once. The system frees the lock of a run that is killed."""
    with lock.open("ab") as file:
        if not _take(file.fileno(), lock):
            raise FileExistsError(
                f"another run is writing {output}; wait for it, or name another place"
            )
        try:
            yield
        finally:
            if sys.platform == "win32":  # It deletes no file that anyone has open.
                file.close()
            with suppress(OSError):
                lock.unlink()


def _take(descriptor: int, lock: Path) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # Its last holder may have deleted it since it was opened.
        return os.path.samestat(os.fstat(descriptor), lock.stat())
    except OSError as error:
        # Some cluster file systems have no locks, and have to be written to all the same.
        return error.errno in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
