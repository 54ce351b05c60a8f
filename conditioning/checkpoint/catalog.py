"""The released models that load by name: the records of `weights/`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from conditioning.common.records import read_records


@dataclass(frozen=True)
class Files:
    """Files of one repository. The first is the main one."""

    repo: str
    revision: str | None
    names: Sequence[str]


@dataclass(frozen=True)
class Record:
    name: str
    weights: Files
    tokenizer: Files
    rules: str
    licence: str
    limit: int | None = None
    aliases: Sequence[str] = ()
    size: str = ""  # of the download, where it is known
    # A record for many models has a pattern for their names, whose groups fill its file names.
    pattern: str = ""
    example: str = ""


def _model(name: str, record: dict[str, Any]) -> Record:
    weights = Files(record.pop("repo"), record.pop("revision", None), record.pop("files"))
    own = {"repo": weights.repo, "revision": weights.revision} | record.pop("tokenizer")
    return Record(name, weights, Files(own["repo"], own["revision"], own["files"]), **record)


@cache
def catalog() -> dict[str, Record]:
    """Every model, under its name and under each alias."""
    models = [
        _model(name, file["defaults"] | record)
        for file in read_records("weights")
        for name, record in file["models"].items()
    ]
    return {name: model for model in models for name in (*model.aliases, model.name)}


def find_record(name: str) -> Record | None:
    for record in catalog().values():
        if record.pattern and (match := re.fullmatch(record.pattern, name)):
            weights, tokenizer = (
                replace(files, names=[each.format(**match.groupdict()) for each in files.names])
                for files in (record.weights, record.tokenizer)
            )
            return replace(record, name=name, weights=weights, tokenizer=tokenizer)
    return None if (exact := catalog().get(name)) is None or exact.pattern else exact


def pinned_tokenizer_revision(repo: str) -> str | None:
    """The revision of a tokenizer's repository that the released models use."""
    known = (model.tokenizer for model in catalog().values())
    return next((files.revision for files in known if files.repo == repo), None)
