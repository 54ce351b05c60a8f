"""Writing one run: its shards, its list of skipped lines, and last its manifest."""

import json
import os
import shutil
from contextlib import suppress
from io import FileIO
from typing import Any

import numpy as np

from conditioning.common.files import read_json, written_whole
from conditioning.corpus.destination import SKIPPED, Destination, shard_name, write_json
from conditioning.corpus.lines import LineError
from conditioning.corpus.manifest import FORMAT, FORMAT_VERSION, Entry, work_folder
from conditioning.corpus.shard_file import ShardFile, save_tensors
from conditioning.corpus.shards import Shards

_PLAN = "run.json"


class ShardWriter:
    """`plan` is all that decides a run's result: its `model` and its `options`."""

    def __init__(self, destination: Destination, plan: dict[str, Any], run: str = "") -> None:
        self._destination = destination
        self._plan = plan
        self._run = run or os.urandom(8).hex()
        self._work = work_folder(destination.folder, self._run)
        self._shards: list[Entry] = []
        self.last_line = 0  # of the rows that are written
        self.empty = 0  # how many of them have no tokens
        self.skipped = 0
        if plan["options"]["skip_bad"]:
            destination.check_free(SKIPPED)
        if run:
            self._find_shards()
            self._forget_later_skips()

    @property
    def rows(self) -> int:
        return sum(shard.rows for shard in self._shards)

    def _find_shards(self) -> None:
        """Take over the shards that are there, up to the first that is missing or damaged."""
        with suppress(FileNotFoundError, ValueError):
            while True:
                name = shard_name(len(self._shards))
                folder = self._work if (self._work / name).exists() else self._destination.folder
                with FileIO(folder / name) as stream:
                    file = ShardFile(stream)
                    if file.run != self._run:
                        return
                    self.last_line = file.read(stream, "lines").item(-1)
                    self.empty += int((file.read(stream, "lengths") == 0).sum())
                self._shards.append(Entry(name, file.rows, (folder / name).stat().st_size))

    def _forget_later_skips(self) -> None:
        """The lines after the last shard will be read again."""
        with suppress(FileNotFoundError), (self._work / SKIPPED).open("rb+") as file:
            size = 0
            for entry in file:
                if not entry.endswith(b"\n") or json.loads(entry)["line"] > self.last_line:
                    break
                size += len(entry)
                self.skipped += 1
            file.truncate(size)

    def _start(self) -> None:
        """Put off until there is something to write, so an early error leaves all as it was."""
        if not self._work.exists():
            for abandoned in self._destination.work_folders():
                shutil.rmtree(abandoned)
            self._work.mkdir()
            write_json(self._work / _PLAN, self._plan | {"run": self._run})

    def skip(self, errors: list[LineError]) -> None:
        """List bad rows, in order. That has to come before any later row is written."""
        self._start()
        with (self._work / SKIPPED).open("a", encoding="utf-8", errors="backslashreplace") as file:
            for error in errors:
                entry = {"line": error.line, "cause": error.problem}
                file.write(json.dumps(entry, ensure_ascii=False) + "\n")
            file.flush()
            os.fsync(file.fileno())
        self.skipped += len(errors)

    def write(self, tensors: dict[str, np.ndarray], width: int, pad_id: int) -> None:
        name = shard_name(len(self._shards))
        self._destination.check_free(name)
        self._start()
        metadata = {
            "format": FORMAT,
            "format_version": str(FORMAT_VERSION),
            "model": json.dumps(self._plan["model"]),
            "run": self._run,
            "width": str(width),
            "pad_id": str(pad_id),
        }
        file = self._work / name
        with written_whole(file) as scratch:
            save_tensors(tensors, scratch, metadata)
        self._shards.append(Entry(name, len(tensors["lines"]), file.stat().st_size))
        self.last_line = int(tensors["lines"][-1])
        self.empty += int((tensors["lengths"] == 0).sum())
        if not self._destination.has_manifest:  # There is no finished run to keep.
            file.replace(self._destination.folder / name)

    def finish(self) -> None:
        manifest = {"format": FORMAT, "format_version": FORMAT_VERSION, **self._plan}
        manifest |= {"run": self._run, "rows": self.rows}
        if self._plan["options"]["skip_bad"]:
            self.skip([])
            manifest["skipped"] = self.skipped
        self._destination.commit(manifest | {"shards": [each._asdict() for each in self._shards]})

    def give_up(self) -> None:
        """Remove a run that can never be finished, unless its shards are all the folder has."""
        if self._work.exists() and (self._destination.has_manifest or not self._shards):
            shutil.rmtree(self._work)


def resume(destination: Destination, plan: dict[str, Any], overwrite: bool) -> ShardWriter | None:
    """The writer that goes on with a plan, or None if the folder has it finished."""
    plans = [work / _PLAN for work in destination.work_folders()]
    earlier = [read_json(file) for file in plans if file.exists()]
    for each in earlier:
        if not _difference(each, plan):
            return ShardWriter(destination, plan, each["run"])
    if destination.finished:
        if not _difference(destination.finished, plan):
            Shards(destination.folder)  # Raises if it has been damaged since.
            return None
        earlier.append(destination.finished)
    if not overwrite and (earlier or destination.own_files()):
        raise FileExistsError(
            f"the run in {destination.folder} {_difference(earlier[0] if earlier else {}, plan)}, "
            "so it cannot be resumed; pass --overwrite to replace it, or name another folder"
        )
    return ShardWriter(destination, plan)


def _difference(earlier: dict[str, Any], plan: dict[str, Any]) -> str | None:
    if not earlier.get("options"):
        return "does not say how it was made"
    for part in ("options", "model"):
        was, now = earlier[part], json.loads(json.dumps(plan[part]))
        for key in {**was, **now}:
            if was.get(key) == now.get(key):
                continue
            if key == "input_sha256":
                return "has another input"
            if part == "model" or key == "tokenizer_sha256":
                return f"has another model (its {key} differs)"
            return f"has another --{key.replace('_', '-')} ({json.dumps(was.get(key))})"
    return None
