"""From what the user names to where the files are."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from conditioning.checkpoint.catalog import Files, Model, catalog
from conditioning.checkpoint.hub import Repo
from conditioning.checkpoint.place import Folder, Place
from conditioning.errors import NotFoundError, near_matches

Source = str | os.PathLike[str]
_MODEL_SUFFIXES = (".safetensors", ".onnx", ".model", ".tiktoken", "tokenizer.json", "vocab.json")


@dataclass(frozen=True)
class Location:
    """A place, and the file in it that the user or the catalog chose, if any."""

    place: Place
    name: str | None = None


@dataclass(frozen=True)
class Resolved:
    source: str  # means the same from any working directory
    weights: Location
    tokenizer: Location  # where to look for one
    record: Model | None = None


def resolve(source: Source, revision: str | None = None) -> Resolved:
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
        location = Location(Folder(path.parent), path.name)
        if path.is_dir():
            location = Location(Folder(path))
        return Resolved(str(path.absolute()), location, Location(location.place))
    if isinstance(source, str) and is_repo_id(source):
        location = Location(Repo(source, revision))
        return Resolved(source, location, location)
    raise NotFoundError(
        f"{os.fspath(source)!r} is not a file, a folder, a repository id or a model of the catalog"
        f"{near_matches(os.fspath(source), catalog())} `conditioning models` lists the catalog"
    )


def catalog_record(source: object) -> Model | None:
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


def _from_catalog(record: Model, revision: str | None) -> Resolved:
    def locate(files: Files) -> Location:
        with_weights = (files.repo, files.revision) == (weights.repo, weights.revision)
        chosen = revision if revision and with_weights else files.revision
        return Location(Repo(files.repo, chosen, files.names), files.names[0])

    weights = record.weights
    return Resolved(record.name, locate(weights), locate(record.tokenizer), record)
