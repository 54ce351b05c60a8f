"""The errors of libraries written in Rust, as errors that name the file."""

from collections.abc import Iterator
from contextlib import contextmanager

from conditioning.errors import FormatError


def blame(error: BaseException, problem: str) -> BaseException:
    """What to raise for `error`. A panic is no `Exception`, and its class cannot be imported."""
    is_failure = isinstance(error, Exception) or type(error).__name__ == "PanicException"
    if not is_failure or isinstance(error, FormatError | MemoryError):
        return error
    cause = f"it lacks {error}" if isinstance(error, KeyError) else error
    return FormatError(f"{problem}: {cause}")


@contextmanager
def loading(label: str) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        raise blame(error, f"{label} is not a tokenizer.json that loads") from None
