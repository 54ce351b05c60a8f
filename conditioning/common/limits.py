"""Sizes above which input is refused, before it can exhaust the machine."""

import math
import operator
from typing import Any

from conditioning.errors import option

MAX_TEXT_CHARACTERS = 5_000_000
MAX_RESULT_BYTES = 16 << 30
# Attention needs memory by the square of a text's length: up to 10 GB at this one.
MAX_ATTENTION_TOKENS = 8192
# No packed row that holds several texts is wider than this, or than its piece's longest text.
MAX_SHARED_WIDTH = 512


def check_result_size(shape: tuple[int, ...], item_bytes: int) -> None:
    size = math.prod(shape) * item_bytes
    if size > MAX_RESULT_BYTES:
        raise ValueError(
            f"a result of shape {list(shape)} takes {size / 2**30:,.1f} GiB, over the limit of "
            f"{MAX_RESULT_BYTES >> 30} GiB; use smaller batches or a smaller {option('max_len')}"
        )


def check_count(name: str, value: Any) -> int:
    """`value` as an int, which has to be 1 or more."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    count = operator.index(value)
    if not 1 <= count <= MAX_TEXT_CHARACTERS:
        raise ValueError(
            f"{option(name)} must be at least 1 and at most {MAX_TEXT_CHARACTERS:,}: {count}"
        )
    return count
