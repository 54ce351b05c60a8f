"""HTML for notebooks. Every value is escaped, and a large result shows its first rows."""

import base64
import html
import struct
import zlib
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

_MAX_ROWS = 40
_MAX_PICTURES = 8
_MAX_TOKENS = 128
_BLUE, _WHITE, _RED = (33, 102, 172), (247, 247, 247), (178, 24, 43)


def table_html(title: str, header: Iterable[str], rows: Sequence[Iterable[object]]) -> str:
    def line(tag: str, values: Iterable[object]) -> str:
        style = "text-align:left;white-space:pre-wrap"
        cells = (f'<{tag} style="{style}">{html.escape(str(value))}</{tag}>' for value in values)
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(line("td", row) for row in rows[:_MAX_ROWS])
    return _figure(title, f"<table>{line('th', header)}{body}</table>", len(rows), _MAX_ROWS)


def tokens_html(ids: NDArray[np.int64], mask: NDArray[np.bool_]) -> str:
    rows: list[tuple[object, ...]] = [()] * len(ids)
    for row in range(min(len(ids), _MAX_ROWS)):
        real = ids[row][mask[row]]
        shown = " ".join(map(str, real[:_MAX_TOKENS])) + (" …" if len(real) > _MAX_TOKENS else "")
        rows[row] = (row, len(real), ids.shape[1] - len(real), shown)
    return table_html(f"Tokens {list(ids.shape)}", ("row", "tokens", "padding", "ids"), rows)


def states_html(states: NDArray[np.float32], mask: NDArray[np.bool_]) -> str:
    parts = []
    for row in range(min(len(states), _MAX_PICTURES)):
        real = states[row][mask[row]]
        cut = f", the first {_MAX_TOKENS} shown" if len(real) > _MAX_TOKENS else ""
        parts.append(f"<div>row {row}: {len(real)} tokens{cut}</div>")
        if len(real):
            real = real[:_MAX_TOKENS]
            picture = base64.b64encode(_png(_colours(real))).decode()
            style = f"width:100%;max-width:768px;height:{6 * len(real)}px;image-rendering:pixelated"
            parts.append(
                f'<img alt="states" style="{style}" src="data:image/png;base64,{picture}">'
            )
    title = f"Condition {list(states.shape)}: tokens down, features across; blue < 0 < red"
    return _figure(title, "".join(parts), len(states), _MAX_PICTURES)


def _figure(title: str, body: str, rows: int, shown: int) -> str:
    rest = f"<div>… and {rows - shown} more</div>" if rows > shown else ""
    # The classes keep MathJax from reading the text between two dollar signs as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><b>{html.escape(title)}</b>{body}{rest}</div>'
    )


def _colours(values: NDArray[np.float32]) -> NDArray[np.uint8]:
    # Encoders have a few huge features, which would leave the rest white.
    scale = float(np.quantile(np.abs(values), 0.98)) or 1.0
    channels = zip(_BLUE, _WHITE, _RED, strict=True)
    planes = [np.interp(values, (-scale, 0, scale), levels) for levels in channels]
    return np.stack(planes, axis=-1).astype(np.uint8)


def _png(pixels: NDArray[np.uint8]) -> bytes:
    def block(content: bytes) -> bytes:
        size, checksum = struct.pack(">I", len(content) - 4), struct.pack(">I", zlib.crc32(content))
        return size + content + checksum

    height, width, _ = pixels.shape
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    data = b"IDAT" + zlib.compress(b"".join(b"\0" + line.tobytes() for line in pixels))
    return b"\x89PNG\r\n\x1a\n" + block(header) + block(data) + block(b"IEND")
