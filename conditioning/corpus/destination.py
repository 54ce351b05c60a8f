"""The output folder: who may write to it, which files are ours, and how a run moves in.

A run that replaces a finished one stays in its work folder until it is whole. One rename of the
manifest then makes it the folder's run, and its files follow. Readers look in both places.
"""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from conditioning.common.files import locked, read_json, sync_folder, written_whole
from conditioning.corpus.manifest import (
    FORMAT,
    MANIFEST,
    WORK_FOLDERS,
    read_manifest,
    work_folder,
)

SKIPPED = "skipped.jsonl"
_LOCK = ".conditioning.lock"
_OUTDATED = "outdated.json"
_SHARD = re.compile(r"shard-\d{6,}\.safetensors")
_WORK_FOLDER = re.compile(re.escape(WORK_FOLDERS) + "[0-9a-f]{16}")
# The first release wrote its scratch files beside the shards.
_SCRATCH = re.compile(rf"\.({_SHARD.pattern}|{MANIFEST})\.\d+\.partial")


def shard_name(number: int) -> str:
    return f"shard-{number:06d}.safetensors"


def write_json(path: Path, content: dict[str, Any]) -> None:
    with written_whole(path) as scratch:
        scratch.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


@contextmanager
def claim(folder: Path, may_have_files: bool) -> Iterator["Destination"]:
    """Keep other runs out of a folder. If it is new and stays empty, it is removed again."""
    if folder.exists() and not folder.is_dir():
        raise FileExistsError(f"{folder} is a file; with --input, --output names a folder")
    new = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with locked(folder / _LOCK, folder):
            destination = Destination(folder)
            if not may_have_files:
                destination.check_empty()
            destination.check_free(MANIFEST)
            destination.settle()
            yield destination
    finally:
        with suppress(OSError):
            for each in new:
                each.rmdir()


class Destination:
    """An output folder that this process has claimed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.finished: dict[str, Any] = {}  # the manifest, if there is a sound one
        self._listed: set[str] = set()
        with suppress(ValueError):
            manifest = read_manifest(folder)
            self.finished = manifest.content
            self._listed = {each.file for each in manifest.shards if _SHARD.fullmatch(each.file)}
            self._listed |= {SKIPPED} if "skipped" in self.finished else set()

    @property
    def has_manifest(self) -> bool:
        return (self.folder / MANIFEST).exists()

    def work_folders(self) -> list[Path]:
        return [each for each in self.folder.iterdir() if _WORK_FOLDER.fullmatch(each.name)]

    def own_files(self) -> list[str]:
        """The names of what earlier runs have left."""
        return [each.name for each in self.folder.iterdir() if self._is_ours(each.name)]

    def owns(self, file: Path) -> bool:
        real = file.resolve()
        return real.parent.samefile(self.folder) and self._is_ours(real.name)

    def _is_ours(self, name: str) -> bool:
        if name in self._listed or _SCRATCH.fullmatch(name):
            return True
        if (name == MANIFEST or _SHARD.fullmatch(name)) and (self.folder / name).is_file():
            with (self.folder / name).open("rb") as file:
                return FORMAT.encode() in file.read(1 << 16)
        return False

    def check_empty(self) -> None:
        if all(each.name == _LOCK for each in self.folder.iterdir()):
            return
        if self.work_folders() or (self.own_files() and not self.has_manifest):
            raise FileExistsError(
                f"{self.folder} holds an unfinished run; pass --resume to finish it, "
                "or --overwrite to start again"
            )
        raise FileExistsError(
            f"{self.folder} is not empty; pass --overwrite, or name another folder"
        )

    def check_free(self, name: str) -> None:
        """Raise if writing a file of this name would replace somebody else's."""
        if (self.folder / name).exists() and not self._is_ours(name):
            raise FileExistsError(
                f"{self.folder / name} is another program's file; move it, or name another folder"
            )

    def commit(self, manifest: dict[str, Any]) -> None:
        """Make a run, whose files are all written, the folder's own."""
        work = work_folder(self.folder, manifest["run"])
        kept = {MANIFEST, *(shard["file"] for shard in manifest["shards"])}
        kept |= {SKIPPED} if "skipped" in manifest else set()
        write_json(work / _OUTDATED, {"files": sorted(set(self.own_files()) - kept)})
        write_json(work / MANIFEST, manifest)
        sync_folder(work)
        sync_folder(self.folder)
        (work / MANIFEST).replace(self.folder / MANIFEST)
        self.finished = manifest
        sync_folder(self.folder)
        self.settle()

    def settle(self) -> None:
        """Move the finished run's files into place. If this is stopped, it can be done again."""
        work = work_folder(self.folder, self.finished.get("run", ""))
        if not self.finished or not work.is_dir():
            return
        for name in (SKIPPED, *(shard["file"] for shard in self.finished["shards"])):
            if (work / name).exists():
                (work / name).replace(self.folder / name)
        if (work / _OUTDATED).exists():
            for name in read_json(work / _OUTDATED)["files"]:
                (self.folder / Path(name).name).unlink(missing_ok=True)
        shutil.rmtree(work)
