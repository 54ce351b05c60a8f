"""A set of files that belong together, on disk or in a repository."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from conditioning.common.files import read_json
from conditioning.errors import FormatError, NotFoundError


class Folder(ABC):
    """Names are relative, with forward slashes."""

    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def has(self, name: str) -> bool: ...

    @abstractmethod
    def path(self, name: str) -> Path:
        """Where the file is on disk, after a download if it needs one."""

    @property
    def revision(self) -> str | None:
        return None

    @property
    def parent(self) -> "Folder | None":
        return None

    def missing(self, what: str) -> OSError:
        return NotFoundError(f"{self} has no {what}")

    def find_one(self, usual: Iterable[str], patterns: Iterable[str], kind: str) -> str | None:
        """The first usual name that is here, or else the only file that fits a pattern."""
        for name in usual:
            if self.has(name):
                return name
        for pattern in patterns:
            depth = pattern.count("/")
            names = [n for n in self.names() if fnmatchcase(n, pattern) and n.count("/") == depth]
            if len(names) > 1:
                raise FormatError(f"{self} holds several {kind} ({', '.join(names)}); name one")
            if names:
                return names[0]
        return None

    def json(self, name: str) -> dict[str, Any]:
        """The file's content, or nothing where there is no such file."""
        return read_json(self.path(name)) if self.has(name) else {}


class LocalFolder(Folder):
    def __init__(self, root: Path) -> None:
        # Not resolved: in a hub snapshot a file links away from its neighbours.
        self._root = root.absolute()

    def __str__(self) -> str:
        return str(self._root)

    def names(self) -> list[str]:
        files = (file for pattern in ("*", "*/*") for file in self._root.glob(pattern))
        names = (file.relative_to(self._root).as_posix() for file in files if file.is_file())
        # Hidden files include the `._model.safetensors` that macOS leaves in archives.
        return sorted(name for name in names if "/." not in f"/{name}")

    @property
    def parent(self) -> Folder:
        return LocalFolder(self._root.parent)

    def has(self, name: str) -> bool:
        return (self._root / name).is_file()

    def path(self, name: str) -> Path:
        if not self.has(name):
            raise self.missing(name)
        return self._root / name


class Subfolder(Folder):
    """A folder inside a repository."""

    def __init__(self, root: Folder, path: str) -> None:
        self._root = root
        self._prefix = f"{path}/"

    def __str__(self) -> str:
        return f"{self._root}/{self._prefix[:-1]}"

    @classmethod
    def of(cls, root: Folder, path: str) -> Folder:
        return cls(root, path) if path else root

    def names(self) -> list[str]:
        names, prefix = self._root.names(), self._prefix
        return [name.removeprefix(prefix) for name in names if name.startswith(prefix)]

    def has(self, name: str) -> bool:
        return self._root.has(self._prefix + name)

    def path(self, name: str) -> Path:
        return self._root.path(self._prefix + name)

    @property
    def revision(self) -> str | None:
        return self._root.revision

    @property
    def parent(self) -> Folder:
        return self.of(self._root, self._prefix[:-1].rpartition("/")[0])

    def missing(self, what: str) -> OSError:
        return self._root.missing(f"{what} in {self._prefix}")


@dataclass(frozen=True)
class FileRef:
    """A folder, and the file in it that the user or the catalog chose, if any."""

    folder: Folder
    name: str | None = None
