"""From what the user names to where the files are."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from conditioning.checkpoint.catalog import Files, Record, catalog, find_record
from conditioning.checkpoint.folders import FileRef, LocalFolder, Subfolder
from conditioning.checkpoint.hub import Repo
from conditioning.checkpoint.weights import find_weights
from conditioning.errors import FormatError, NotFoundError, near_matches, option

Source = str | os.PathLike[str]
_MODEL_SUFFIXES = (
    ".safetensors",
    ".onnx",
    ".model",
    ".tiktoken",
    "tokenizer.json",
    "vocab.json",
    "unicode_indexer.json",
)


@dataclass(frozen=True)
class ModelFiles:
    source: str  # means the same from any working directory
    weights: FileRef
    tokenizer: FileRef  # where to look for one
    record: Record | None = None


def find_files(source: Source, revision: str | None = None) -> ModelFiles:
    """Read `source` as a path, else as a catalog name, else as a repository id."""
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"source must be a name or a path, not {type(source).__name__}")
    if not os.fspath(source):
        raise NotFoundError("source is empty; name a model, a repository, a folder or a file")
    path = Path(source).expanduser()
    if record := catalog_record(source):
        return _from_catalog(record, revision)
    if path.exists():
        if revision is not None:
            raise ValueError(
                f"{option('revision', revision)} is for a repository, and {path} is a path"
            )
        ref = FileRef(LocalFolder(path.parent), path.name)
        if path.is_dir():
            ref = FileRef(LocalFolder(path))
        return ModelFiles(str(path.absolute()), ref, FileRef(ref.folder))
    if isinstance(source, str) and (remote := _in_repository(source, revision)):
        return ModelFiles(source, remote, FileRef(remote.folder))
    name = os.fspath(source)
    names = [record.example or each for each, record in catalog().items()]
    raise NotFoundError(
        f"{name!r} is not a file, a folder, a repository id or a model of the catalog"
        f"{near_matches(name, names)} `conditioning models` lists the catalog"
    )


def _in_repository(source: str, revision: str | None) -> FileRef | None:
    """For `owner/repo`, or `owner/repo/path` of a file or folder."""
    parts = source.rstrip("/").split("/")
    repo_id, path = "/".join(parts[:2]), "/".join(parts[2:])
    # A mistyped path in a folder that is here is not for the hub to hear of.
    if not is_repo_id(repo_id) or {"", ".", ".."} & {*parts} or (path and Path(repo_id).exists()):
        return None
    repo = Repo(repo_id, revision)
    if path and repo.has(path):
        return FileRef(Subfolder.of(repo, "/".join(parts[2:-1])), parts[-1])
    folder = Subfolder.of(repo, path)
    if path and not folder.names():
        raise repo.missing(f"file or folder {path}")
    return FileRef(folder)


def catalog_record(source: object) -> Record | None:
    if not isinstance(source, str) or (record := find_record(source)) is None:
        return None
    return None if _holds_model(Path(source)) else record


def with_known_record(files: ModelFiles) -> ModelFiles:
    """For a repository or path that the catalog knows, add the record that tells its rules."""
    source = f"{files.source.rstrip('/')}/"
    known = {
        record.name: record
        for record in catalog().values()
        if f"{record.weights.repo}/{record.weights.names[0]}/".startswith(source)
    }
    if len(known) > 1:  # Variants share a repository, and `load` takes one of them.
        with suppress(FormatError, OSError):
            chosen = find_weights(files.weights)
            known = {name: each for name, each in known.items() if each.weights.names[0] == chosen}
    if files.record or len(known) != 1:
        return files
    record, folder = known.popitem()[1], files.tokenizer.folder
    own = PurePosixPath(record.tokenizer.names[0]).name
    return replace(
        files, record=record, tokenizer=FileRef(folder, own if folder.has(own) else None)
    )


def _holds_model(path: Path) -> bool:
    """A checkout of a model's code often has the model's name, and must not hide the model."""
    return path.is_dir() and any(file.name.endswith(_MODEL_SUFFIXES) for file in path.iterdir())


def is_repo_id(source: str) -> bool:
    return (
        re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source, re.ASCII) is not None
        and not source.endswith(_MODEL_SUFFIXES)
        and source.partition("/")[0]
        not in {name.partition("/")[0] for name in catalog() if "/" in name}
    )


def _from_catalog(record: Record, revision: str | None) -> ModelFiles:
    def locate(files: Files) -> FileRef:
        with_weights = (files.repo, files.revision) == (weights.repo, weights.revision)
        chosen = revision if revision and with_weights else files.revision
        return FileRef(Repo(files.repo, chosen, files.names), files.names[0])

    weights = record.weights
    return ModelFiles(record.name, locate(weights), locate(record.tokenizer), record)
