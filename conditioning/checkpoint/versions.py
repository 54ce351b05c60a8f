"""Noticing that a weights file is no longer the one that was loaded.

Weights are mapped, not copied. A file that is replaced leaves a mapping as it was, but cannot be
opened again. One that is written in place changes under the mapping, or ends the process.
"""

import os
import weakref
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from conditioning.errors import FormatError


def _stamp(status: os.stat_result) -> tuple[int, int]:
    # The inode's number and ctime are left out: they change with a remount, a link or chmod.
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class FileVersion:
    path: Path
    stamp: tuple[int, int]

    @classmethod
    def of(cls, path: Path) -> Self:
        return cls(path, _stamp(path.stat()))

    def is_current(self) -> bool:
        with suppress(FileNotFoundError):
            return _stamp(self.path.stat()) == self.stamp
        return False

    def check(self) -> None:
        """Raise unless the path still leads to this version."""
        if not self.is_current():
            raise self.changed()

    def changed(self) -> FormatError:
        return FormatError(f"{self.path} has changed since the model was loaded; load it again")


class Watch:
    """The files behind a mapping. Each is held open, so that only a write in place counts."""

    def __init__(self, versions: Iterable[FileVersion]) -> None:
        self.versions = list(versions)
        self._descriptors = []
        for version in self.versions:
            version.check()
            self._descriptors.append(os.open(version.path, os.O_RDONLY))
            weakref.finalize(self, os.close, self._descriptors[-1]).atexit = False

    def check(self) -> None:
        for version, descriptor in zip(self.versions, self._descriptors, strict=True):
            if _stamp(os.fstat(descriptor)) != version.stamp:
                raise version.changed()


class Fingerprint:
    """Tells a pickled model whether the files that it finds are the ones that were loaded.

    Another machine's copy has a time of its own, so the content is summed, at the first pickling.
    """

    def __init__(self, files: Iterable[Path]) -> None:
        self._versions = [FileVersion.of(file) for file in sorted(files)]

    @cached_property
    def _sums(self) -> list[int | None]:
        return [_checksum(each.path) if each.is_current() else None for each in self._versions]

    def __getstate__(self) -> dict[str, Any]:
        return {"_versions": self._versions, "_sums": self._sums}

    def check(self, files: Iterable[Path]) -> None:
        found = [FileVersion.of(file) for file in sorted(files)]
        if len(found) != len(self._versions):
            raise self._versions[0].changed()
        for new, old, checksum in zip(found, self._versions, self._sums, strict=True):
            if new.stamp != old.stamp and _checksum(new.path) != checksum:
                raise new.changed()


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
