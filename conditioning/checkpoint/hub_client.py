"""Requests to Hugging Face: each is retried, and fails with the server's reason.

The hub's client is imported only here, and only when a request is due, because even an offline
call of it sends a telemetry request.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from huggingface_hub import constants

from conditioning.errors import NotFoundError, option

_PAUSES = (0.5, 1.5)
# A try that took longer than this has had the retries of the hub's own client.
_PATIENCE_SECONDS = 15
# A time-out that is set to "never" as a huge number overflows where the client connects.
_LONGEST_TIMEOUT = 24 * 3600


class UnreachableError(NotFoundError):
    """The hub is down, busy or out of reach, so it has said nothing of the repository."""


def ask_listing(repo: str, revision: str) -> tuple[str, list[str]]:
    """The revision's commit and its files."""
    from huggingface_hub import model_info

    def ask() -> Any:
        return model_info(repo, revision=revision, timeout=constants.HF_HUB_ETAG_TIMEOUT)

    info = _request(ask, repo, revision)
    return str(info.sha), sorted(file.rfilename for file in info.siblings or ())


def ask_commit(repo: str, revision: str, name: str) -> str:
    """The revision's commit, from the headers of one file."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    def ask() -> str:
        url = hf_hub_url(repo, name, revision=revision)
        commit = get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT).commit_hash
        if commit is None:
            raise ConnectionError(f"the answer from {constants.ENDPOINT} is not a hub's")
        return commit

    return _request(ask, repo, revision, name)


def download(repo: str, commit: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(_request(lambda: hf_hub_download(repo, name, revision=commit), repo, commit, name))


def _request[Answer](
    call: Callable[[], Answer], repo: str, revision: str, name: str = ""
) -> Answer:
    # A download takes its time-outs from these, whatever it is passed.
    for setting in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        setattr(constants, setting, min(getattr(constants, setting), _LONGEST_TIMEOUT))
    deadline, pauses = time.monotonic() + _PATIENCE_SECONDS, list(_PAUSES)
    while True:
        try:
            return call()
        except Exception as error:  # Each release of the client has other classes.
            if isinstance(error, OSError) and error.errno:
                raise  # This machine's own, such as a full disk.
            explained = _explain(error, repo, revision, name)
            may_pass = isinstance(explained, UnreachableError) and not constants.HF_HUB_OFFLINE
            if not (may_pass and pauses and time.monotonic() < deadline):
                raise explained from error
        time.sleep(pauses.pop(0))


def _explain(error: BaseException, repo: str, revision: str, name: str) -> OSError:
    from huggingface_hub import errors

    if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, errors.GatedRepoError):
        return PermissionError(
            f"{repo} is gated: accept its terms at https://huggingface.co/{repo}, "
            "then run `hf auth login`"
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return NotFoundError(f"{repo} has no revision {revision!r}")
    if isinstance(error, errors.HFValidationError):
        return NotFoundError(f"{repo} is not a path, and cannot be a repository's id: {error}")
    what = f"{repo}/{name}" if name else repo
    response: Any = getattr(error, "response", None)
    if response is None:
        reason = f"{type(error).__name__}: {' '.join(str(error).split())}"
    else:
        status = response.status_code
        reason = _servers_reason(error, response)
        if response.headers.get("X-Error-Code") == "EntryNotFound":
            return NotFoundError(
                f"{what} was not found at the revision {revision}; check the name, or pass "
                f"{option('revision', 'main')} for the newest"
            )
        if status in (401, 403) and "authorization" in response.request.headers:
            return PermissionError(
                f"Hugging Face rejected your token for {what} ({reason}); run `hf auth login`, "
                "and check HF_TOKEN, which wins over it"
            )
        if status in (401, 403, 404):
            return NotFoundError(
                f"{what} was not found, as a path or on Hugging Face ({reason}); check the "
                "name, and for a private or gated repository run `hf auth login`"
            )
    return UnreachableError(
        f"Hugging Face could not be asked about {what}, and the answer is not in the cache "
        f"({reason})"
    )


def _servers_reason(error: BaseException, response: Any) -> str:
    from http.client import responses

    status = f"HTTP {response.status_code} {responses.get(response.status_code, '')}".strip()
    message = " ".join((getattr(error, "server_message", None) or "").split())
    return f"{status}: {message}" if message else status
