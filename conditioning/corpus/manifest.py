"""The list of a finished run's shards. docs/corpora.md has the format."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from conditioning.common.files import read_json
from conditioning.errors import FormatError, NotFoundError

FORMAT = "tts-conditioning-shards"
FORMAT_VERSION = 1
MANIFEST = "manifest.json"
WORK_FOLDERS = ".unfinished-"


def work_folder(folder: Path, run: str) -> Path:
    """Where a run keeps its files until they have their place in `folder`."""
    return folder / f"{WORK_FOLDERS}{run}"


class Entry(NamedTuple):
    """A shard, as the manifest lists it."""

    file: str
    rows: int
    bytes: int | None = None  # The first release did not record it.


@dataclass(frozen=True)
class Manifest:
    run: str
    shards: list[Entry]
    content: dict[str, Any]


def read_manifest(folder: Path) -> Manifest:
    file = folder / MANIFEST
    if not folder.is_dir():
        raise NotFoundError(f"{folder} is not a folder")
    if not file.is_file():
        raise FormatError(
            f"{folder} has no {MANIFEST}, so it is unfinished or holds no shards; "
            "run `conditioning encode` again with --resume"
        )
    content = read_json(file)
    if content.get("format") != FORMAT:
        raise FormatError(f"{file} was not written by `conditioning encode`")
    if content.get("format_version") != FORMAT_VERSION:
        raise FormatError(
            f"{file} has format version {content.get('format_version')}, and this release "
            f"reads {FORMAT_VERSION}; upgrade tts-conditioning"
        )

    def field(record: Any, name: str, kind: type) -> Any:
        value = record.get(name) if isinstance(record, dict) else None
        if type(value) is not kind or (isinstance(value, int) and value < 0):
            raise FormatError(f"{file} is damaged: {name!r} is missing or has a wrong value")
        return value

    run, rows = field(content, "run", str), field(content, "rows", int)
    shards = [
        Entry(field(each, "file", str), field(each, "rows", int), each.get("bytes"))
        for each in field(content, "shards", list)
    ]
    names = [shard.file for shard in shards]
    if any(mark in "".join([run, *names]) for mark in "/\\\0"):
        raise FormatError(f"{file} is damaged: it names a file outside its folder")
    if len(set(names)) < len(names):
        raise FormatError(f"{file} is damaged: it lists a shard twice")
    if (listed := sum(shard.rows for shard in shards)) != rows:
        raise FormatError(f"{file} is damaged: it counts {rows} rows, and its shards have {listed}")
    if type(content.setdefault("options", {})) is not dict:
        raise FormatError(f"{file} is damaged: 'options' has a wrong value")
    return Manifest(run, shards, content)
