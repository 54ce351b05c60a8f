"""From what the user names to where the files are."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from conditioning.checkpoint.catalog import Files, Record, catalog
from conditioning.checkpoint.folders import FileRef, LocalFolder
from conditioning.checkpoint.hub import Repo
from conditioning.errors import NotFoundError, near_matches

Source = str | os.PathLike[str]
_MODEL_SUFFIXES = (".safetensors", ".onnx", ".model", ".tiktoken", "tokenizer.json", "vocab.json")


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
            raise ValueError(f"revision={revision!r} is for a repository, and {path} is a path")
        ref = FileRef(LocalFolder(path.parent), path.name)
        if path.is_dir():
            ref = FileRef(LocalFolder(path))
        return ModelFiles(str(path.absolute()), ref, FileRef(ref.folder))
    if isinstance(source, str) and is_repo_id(source):
        ref = FileRef(Repo(source, revision))
        return ModelFiles(source, ref, ref)
    raise NotFoundError(
        f"{os.fspath(source)!r} is not a file, a folder, a repository id or a model of the catalog"
        f"{near_matches(os.fspath(source), catalog())} `conditioning models` lists the catalog"
    )


def catalog_record(source: object) -> Record | None:
    if not isinstance(source, str) or source not in catalog() or _holds_model(Path(source)):
        return None
    return catalog()[source]


def _holds_model(path: Path) -> bool:
    """A checkout of a model's code often has the model's name, and must not hide the model."""
    return path.is_dir() and any(file.name.endswith(_MODEL_SUFFIXES) for file in path.iterdir())


def is_repo_id(source: str) -> bool:
    return (
        re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source, re.ASCII) is not None
        and not source.endswith(_MODEL_SUFFIXES)
        and source.partition("/")[0] not in catalog()
    )


def _from_catalog(record: Record, revision: str | None) -> ModelFiles:
    def locate(files: Files) -> FileRef:
        with_weights = (files.repo, files.revision) == (weights.repo, weights.revision)
        chosen = revision if revision and with_weights else files.revision
        return FileRef(Repo(files.repo, chosen, files.names), files.names[0])

    weights = record.weights
    return ModelFiles(record.name, locate(weights), locate(record.tokenizer), record)
