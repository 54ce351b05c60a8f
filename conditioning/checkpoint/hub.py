"""A Hugging Face repository, read from the cache first, by the cache's documented layout."""

import json
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from huggingface_hub import constants

from conditioning.checkpoint.folders import Folder
from conditioning.checkpoint.hub_client import UnreachableError, ask_commit, ask_listing, download
from conditioning.common.files import written_whole


class Repo(Folder):
    def __init__(
        self, repo: str, revision: str | None, files: Sequence[str] = (), *, update: bool = True
    ) -> None:
        """`files`, where the caller knows them, take the place of the repository's listing.

        A branch or tag that is given is looked up anew, unless `update` is off. With no
        revision, `main` stays at its cached commit.
        """
        self._repo = repo
        self._requested = revision or "main"
        self._update = update and bool(revision)
        folder = "--".join(["models", *repo.split("/")])
        self._cache = Path(constants.HF_HUB_CACHE, folder)
        self._ref = self._cache / "refs" / self._requested
        self._ref_is_behind = False
        # `assets` is where other libraries keep their files. The hub's own cache is not.
        self._listings = Path(constants.HF_ASSETS_CACHE, "tts-conditioning", folder)
        self._names = list(files)
        self._unlisted: OSError | None = None

    def __str__(self) -> str:
        return self._repo

    @property
    def revision(self) -> str:
        """The commit that all files are of."""
        return self._commit

    def names(self) -> list[str]:
        commit = self._commit  # Asking for it may bring the listing too.
        if not self._names:
            try:
                self._names = self._kept_listing(commit) or self._list(commit)[1]
            except OSError as error:
                # What another program cached may still be all that the model needs.
                files = (file for file in self._snapshot.rglob("*") if file.is_file())
                self._names = sorted(file.relative_to(self._snapshot).as_posix() for file in files)
                self._unlisted = error
                if not self._names:
                    raise
        return self._names

    def has(self, name: str) -> bool:
        if self._names:
            return name in self._names
        return (self._snapshot / name).is_file() or name in self.names()

    def path(self, name: str) -> Path:
        file = self._snapshot / name
        if not file.is_file():
            file = download(self._repo, self._commit, name)
        # Only now: `hf cache` calls a ref corrupt whose commit has no file.
        if self._ref_is_behind:
            _keep(self._ref, self._commit)
            self._ref_is_behind = False
        return file

    def missing(self, what: str) -> OSError:
        return self._unlisted or super().missing(what)

    @property
    def _snapshot(self) -> Path:
        return self._cache / "snapshots" / self._commit

    @cached_property
    def _commit(self) -> str:
        if re.fullmatch("[0-9a-f]{40}", self._requested):
            return self._requested
        cached = self._ref.read_text().strip() if self._ref.is_file() else None
        if cached and not self._update:
            return cached
        try:
            if self._names:
                newest = ask_commit(self._repo, self._requested, self._names[0])
            else:
                newest, self._names = self._list(self._requested)
        except UnreachableError as error:
            if not cached:
                raise
            if not constants.HF_HUB_OFFLINE:
                warnings.warn(
                    f"{self._repo} stays at the cached commit of {self._requested!r}, {cached}, "
                    f"which may not be the newest: {error}",
                    stacklevel=1,
                )
            return cached
        self._ref_is_behind = newest != cached
        return newest

    def _list(self, revision: str) -> tuple[str, list[str]]:
        """Ask for the commit and its files, and keep them, so that a later load asks nothing."""
        commit, names = ask_listing(self._repo, revision)
        _keep(self._listings / f"files-{commit}.json", json.dumps(names))
        return commit, names

    def _kept_listing(self, commit: str) -> list[str]:
        for folder in (self._listings, self._cache):  # Release 0.1 kept it in the second.
            with suppress(OSError, ValueError):
                return list(json.loads((folder / f"files-{commit}.json").read_bytes()))
        return []


def _keep(file: Path, content: str) -> None:
    with suppress(OSError):  # A read-only cache still loads.
        file.parent.mkdir(parents=True, exist_ok=True)
        with written_whole(file) as scratch:
            scratch.write_text(content)
