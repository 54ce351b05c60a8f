"""What the tests of runs and of shards share."""

import json

import pytest

from conditioning.corpus import encoding
from conditioning.corpus.shards import Shards


@pytest.fixture
def encode(command, folders, tmp_path, monkeypatch):
    """Encodes texts into `tmp_path / "out"`, in shards of a few rows. Row N is on line 2N + 1."""
    monkeypatch.setattr(encoding, "_SHARD_BYTES", 30_000)
    monkeypatch.setattr(encoding, "_STATE_BLOCK_ROWS", 20)

    def run(texts, family, *options, fails=False, output="out"):
        file = tmp_path / "in.jsonl"
        rows = (json.dumps({"id": f"№{n}", "text": text}) for n, text in enumerate(texts))
        file.write_text("\n\n".join(rows))
        arguments = ["--model", folders / family, "--input", file, "--output", tmp_path / output]
        return command("encode", *arguments, *options, fails=fails)

    return run


def rows_of(folder):
    """All that a folder's rows hold, in a form that `==` compares."""
    return [
        (key, line, ids.tolist(), states is not None and states.tobytes())
        for key, line, ids, states in Shards(folder)
    ]


def files_of(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }
