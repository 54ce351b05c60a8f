"""The stored results: NAME.json has the source, texts and ids, and NAME.safetensors the states."""

import json
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file, save_file

from goldens.models import DATA


class Case(NamedTuple):
    side: str  # "text" or "caption"
    text: str
    ids: list[int]
    states: np.ndarray  # [tokens, dim]


def read_cases(name):
    stored = json.loads((DATA / f"{name}.json").read_bytes())
    states = load_file(DATA / f"{name}.safetensors")
    return [Case(**case, states=states[str(at)]) for at, case in enumerate(stored["cases"])]


def write_cases(name, source, cases):
    """`source` says which code computed them."""
    lines = ",\n".join(
        json.dumps({"side": side, "text": text, "ids": ids}, ensure_ascii=False)
        for side, text, ids, _ in cases
    )
    content = f'{{"source": {json.dumps(source)},\n"cases": [\n{lines}\n]}}\n'
    (DATA / f"{name}.json").write_text(content, encoding="utf-8")
    states = {str(at): case.states for at, case in enumerate(cases)}
    save_file(states, DATA / f"{name}.safetensors")
