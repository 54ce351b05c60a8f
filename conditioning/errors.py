"""The library's errors. Each can be caught as a built-in."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_commands_running: list[None] = []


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


def option(name: str, value: object = None) -> str:
    """An argument as its caller writes it: `max_len=8` in Python, `--max-len 8` in the command.

    None gives the name alone, and `...` gives `tokenizer=` for a value that is left to the reader.
    """
    if _commands_running:
        flag = f"--{name.replace('_', '-')}"
        return flag if value is None or value is ... or value is True else f"{flag} {value}"
    if value is None or value is ...:
        return name + "=" * (value is ...)
    return f'{name}="{value}"' if isinstance(value, str) else f"{name}={value}"


@contextmanager
def options_as_flags() -> Iterator[None]:
    """For the command, in all of its threads."""
    _commands_running.append(None)
    try:
        yield
    finally:
        _commands_running.pop()
