"""What the commands print."""

import json
from collections.abc import Iterable


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def print_table(rows: Iterable[tuple[str, ...]]) -> None:
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
