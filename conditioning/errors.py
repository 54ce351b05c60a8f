"""The library's errors. Each can be caught as a built-in."""

import difflib
from collections.abc import Iterable


class TextError(ValueError):
    """One text of a batch cannot be encoded. `row` is its index, and `problem` the rest."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(row, problem)
        self.row = row
        self.problem = problem

    def __str__(self) -> str:
        return f"text {self.row} {self.problem}"


class FormatError(ValueError):
    """A file is damaged, is of a kind that is not supported, or does not fit the other files."""


class UnsupportedError(FormatError):
    """The files are sound, but hold no model of a family that loads."""


class NotFoundError(FileNotFoundError, ValueError):
    """A name, path or repository leads to no model."""


class DeviceError(RuntimeError):
    """The device that was asked for does not start."""


def near_matches(name: str, known: Iterable[str]) -> str:
    """A sentence's end that offers the closest names: `; did you mean 'irodori-v3'?`"""
    close = difflib.get_close_matches(name.lower(), list(known), n=5, cutoff=0.55)
    return f"; did you mean {', '.join(map(repr, close))}?" if close else "."
