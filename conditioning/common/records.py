"""The TOML records that ship with the package: `tokenizers/` and `weights/`."""

import tomllib
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).resolve().parent.parent


def read_records(folder: str) -> list[dict[str, Any]]:
    """Every TOML file of a folder: inside the package in a wheel, beside it in a checkout."""
    root = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent
    files = sorted((root / folder).glob("*.toml"))
    return [tomllib.loads(file.read_text(encoding="utf-8")) for file in files]
