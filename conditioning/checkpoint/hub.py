"""A Hugging Face repository, read from the cache first.

The cache is read by its documented layout. The hub's client is imported only for what is not
there, because even an offline call of it sends a telemetry request.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from huggingface_hub import constants

from conditioning.checkpoint.folders import Folder
from conditioning.common.files import written_whole
from conditioning.errors import NotFoundError


class Repo(Folder):
    def __init__(self, repo: str, revision: str | None, files: Sequence[str] = ()) -> None:
        """`files`, where the catalog knows them, saves asking the hub for a listing."""
        self._repo = repo
        self._requested = revision or "main"
        self._cache = Path(constants.HF_HUB_CACHE, "--".join(["models", *repo.split("/")]))
        self._names = list(files)
        self._unreachable: OSError | None = None

    def __str__(self) -> str:
        return self._repo

    @property
    def revision(self) -> str | None:
        """The commit in use. A branch stays at its cached commit, so all files are of one."""
        if re.fullmatch("[0-9a-f]{40}", self._requested):
            return self._requested
        reference = self._cache / "refs" / self._requested
        return reference.read_text().strip() if reference.is_file() else None

    def names(self) -> list[str]:
        if not self._names and not self._unreachable:
            try:
                self._names = self._listing()
            except Exception as error:
                # What another program cached may still be all that the model needs.
                self._unreachable = self._explain(error)
        if self._unreachable:
            snapshot = self._snapshot()
            files = (file for file in snapshot.rglob("*") if file.is_file())
            return sorted(file.relative_to(snapshot).as_posix() for file in files)
        return self._names

    def has(self, name: str) -> bool:
        if self._names:
            return name in self._names
        return (self._snapshot() / name).is_file() or name in self.names()

    def path(self, name: str) -> Path:
        if (cached := self._snapshot() / name).is_file():
            return cached
        from huggingface_hub import hf_hub_download

        revision = self.revision or self._requested
        try:
            return Path(hf_hub_download(self._repo, name, revision=revision))
        except Exception as error:
            raise self._explain(error, name) from error

    def missing(self, what: str) -> OSError:
        return self._unreachable or super().missing(what)

    def _snapshot(self) -> Path:
        return self._cache / "snapshots" / (self.revision or "none")

    def _listing(self) -> list[str]:
        """The repository's files. They are kept, so that a later load asks nothing."""
        if (kept := self._cache / f"files-{self.revision}.json").is_file():
            return list(json.loads(kept.read_bytes()))
        from huggingface_hub import model_info

        info = model_info(self._repo, revision=self.revision or self._requested, timeout=30)
        names = sorted(file.rfilename for file in info.siblings or ())
        with suppress(OSError):  # A read-only cache still loads.
            self._cache.mkdir(parents=True, exist_ok=True)
            with written_whole(self._cache / f"files-{info.sha}.json") as scratch:
                scratch.write_text(json.dumps(names))
        return names

    def _explain(self, error: BaseException, name: str = "") -> OSError:
        from huggingface_hub import errors

        if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:
            error = error.__cause__
        status = getattr(getattr(error, "response", None), "status_code", None)
        what = f"{self._repo}/{name}" if name else self._repo
        if isinstance(error, errors.GatedRepoError):
            return PermissionError(
                f"{self._repo} is gated: accept its terms at "
                f"https://huggingface.co/{self._repo}, then run `hf auth login`"
            )
        if isinstance(error, errors.RevisionNotFoundError):
            return NotFoundError(f"{self._repo} has no revision {self._requested!r}")
        if status in (401, 403, 404):
            return NotFoundError(
                f"{what} was not found, as a path or on Hugging Face (HTTP {status}); check the "
                "name, and for a private or gated repository run `hf auth login`"
            )
        cause = str(error).strip().partition("\n")[0]
        return NotFoundError(f"{what} is not in the cache and could not be downloaded: {cause}")
