import json
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from fixtures import TEXTS, write_json
from helpers import PEAK_MB, error, real_rows, run_python
from safetensors import safe_open
from safetensors.numpy import save_file

from conditioning import Condition, Tokens, read_shards
from conditioning.corpus import encoding
from conditioning.corpus.rows import Corpus

A, B = "Hi, cat.", '"So," it said; 猫'
QUOTED = '"""So,"" it said; 猫"'


@pytest.mark.parametrize(
    ("name", "content", "options", "lines"),
    [
        ("a.txt", f"{A}\n{B}", {}, [1, 2]),
        ("a.txt", f"\ufeff\r\n{A}\r\n \r\n{B}\r\n\r\n", {}, [2, 4]),
        ("a.txt", f"{A}\r\ufeff{B}\r", {}, [1, 2]),
        ("a.txt", f"{A}\n{B}\n", {"encoding": "utf-16"}, [1, 2]),
        ("a.jsonl", f'{{"text": "{A}"}}\r\n\r\n{json.dumps({"id": 1, "text": B})}', {}, [1, 3]),
        ("piped", f'{{"say": "{A}"}}\n{json.dumps({"say": B})}', {"column": "say"}, [1, 2]),
        ("a.csv", f'id,text\n1,"{A}"\n"two\nlines",{QUOTED}\n', {}, [2, 3]),
        ("a.CSV", f"\ufeffsep=;\r\n\r\n Text ;id\r\n{A};1\r\n;\r\n{QUOTED};2", {}, [4, 6]),
        ("a.tsv", f"id\ttext\n1\t{A}\n2\t{B}\n", {}, [2, 3]),
        ("a.tsv", f"id\ttext\n1\t{A}\n2\t{QUOTED}\n", {}, [2, 3]),
        ("a.csv", f"x1| {A} \nx2|{B}\n", {"column": "2", "delimiter": "|"}, [1, 2]),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content, options, lines):
    (tmp_path / name).write_bytes(content.encode(options.get("encoding", "utf-8")))
    assert list(Corpus(str(tmp_path / name), **options).rows()) == list(
        zip(lines, [A, B], strict=True)
    )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"a\n\nZo\xeb\n", "line 3 is not utf-8.*--encoding"),
        ("a.txt", "a\n".encode("utf-16"), "line 1 is not utf-8"),
        ("a.txt", "a\n\n猫\n".encode(), "line 3 has characters.*--allow-unknown"),
        ("a.txt", b"a\n" * 3000 + b"a " * 9000, "line 3001 has 9001 tokens"),
        ("a.txt", b"a\0b", "line 1 has a NUL character"),
        ("a.jsonl", b'{"text": "a"}\n{"text": ', "line 2 is not JSON"),
        ("a.jsonl", b'{"text": "a"}\n{"text": null}', "line 2 has null"),
        ("a.jsonl", b'{"text": "\\ud800"}', "line 1 has a lone surrogate"),
        ("a.jsonl", b'{"say": "a"}', "line 1 has no field 'text', only say"),
        ("a.csv", b"id,say\n1,a\n", "no column named 'text'.*--column"),
        ("a.csv", b"id,text\n1,a, b\n", "line 2 has 3 cells"),
        ("a.csv", b"id,text\n1\n", "line 2 has 1 cell"),
        ("a.csv", b'id,text\n1,"a\n2,b\n', "line 2 has a quote that is not closed"),
        ("a.tsv", b'id\ttext\n1\t"a\n2\tb"\n', "line 2 opens a quote"),
    ],
)
def test_a_bad_row_is_named_before_anything_is_written(
    command, folders, tmp_path, name, content, cause
):
    (tmp_path / name).write_bytes(content)
    arguments = [
        "--model",
        folders / "t5",
        "--input",
        tmp_path / name,
        "--output",
        tmp_path / "out",
    ]
    assert re.search(cause, command("encode", *arguments, fails=True))
    assert not (tmp_path / "out").exists()


@pytest.fixture
def encode(command, folders, tmp_path, monkeypatch):
    """Encodes texts into `tmp_path / "out"`, in shards of a few rows."""
    monkeypatch.setattr(encoding, "_SHARD_BYTES", 30_000)

    def run(texts, family, *options, fails=False):
        file = tmp_path / "in.jsonl"
        file.write_text("".join(json.dumps({"text": text}) + "\n\n" for text in texts))
        arguments = ["--model", folders / family, "--input", file, "--output", tmp_path / "out"]
        return command("encode", *arguments, *options, fails=fails)

    return run


@pytest.mark.parametrize("family", ["pocket", "irodori"])
@pytest.mark.parametrize("max_len", [None, 70])
def test_shards_hold_what_condition_gives(encode, model, tmp_path, family, max_len):
    texts = [*TEXTS, ""] * 4
    encode(texts, family, *(["--max-len", max_len] if max_len else []))
    shards = list(read_shards(tmp_path / "out", with_lines=True))
    assert len(shards) > 2
    assert np.concatenate([lines for lines, _ in shards]).tolist() == list(range(1, 64, 2))
    for lines, batch in shards:
        expected = model(family).condition([texts[line // 2] for line in lines], max_len)
        assert isinstance(batch, Condition)
        assert error(batch.states, expected.states) < 1e-5
        assert np.array_equal(batch.mask, expected.mask)
    with safe_open(tmp_path / "out/shard-000001.safetensors", "numpy") as shard:
        metadata = shard.metadata()
    identity = json.loads(metadata["model"])
    assert (metadata["format_version"], identity["source"]) == ("1", family)
    assert len(identity["weights_sha256"][0]) == 64


def test_ids_only(encode, model, tmp_path):
    encode(TEXTS * 200, "irodori", "--ids-only")
    batches = list(read_shards(tmp_path / "out"))
    assert all(
        isinstance(batch, Tokens) and (batch.ids[~batch.mask] == 3).all() for batch in batches
    )
    rows = [row.tolist() for batch in batches for row in real_rows(batch)]
    assert rows == list(map(model("irodori").tokenizer.encode, TEXTS)) * 200


def test_overwriting(encode, tmp_path):
    encode(TEXTS * 4, "pocket")
    (tmp_path / "out/notes.txt").write_text("mine")
    assert "--overwrite" in encode([], "pocket", fails=True)
    encode([], "pocket", "--overwrite")
    assert list(read_shards(tmp_path / "out")) == []
    assert sorted(p.name for p in (tmp_path / "out").iterdir()) == ["manifest.json", "notes.txt"]


def test_a_damaged_folder_does_not_read(encode, tmp_path):
    encode(TEXTS * 4, "pocket")
    shard = tmp_path / "out/shard-000001.safetensors"
    earlier = shard.read_bytes()
    encode(TEXTS * 4, "pocket", "--overwrite")
    for content, cause in ((earlier, "another run"), (earlier[:-4], "truncated")):
        shard.write_bytes(content)
        with pytest.raises(ValueError, match=cause):
            read_shards(shard.parent)
    shard.unlink()
    with pytest.raises(FileNotFoundError, match="is missing"):
        read_shards(shard.parent)


def test_format_version_1_reads(tmp_path):
    """What users have stored. Add a test for a new version, and leave this one as it is."""
    tensors = {"lines": np.array([2, 5]), "lengths": np.array([1, 0]), "ids": np.array([7])}
    tensors |= {"states": np.float32([[1, 2]]), "pad_state": np.float32([3, 4])}
    common = {"format": "tts-conditioning-shards", "format_version": "1", "run": "r"}
    metadata = common | {"model": "{}", "width": "2", "pad_id": "9"}
    save_file(tensors, tmp_path / "shard-000000.safetensors", metadata)
    shards = [{"file": "shard-000000.safetensors", "rows": 2}]
    manifest = common | {"format_version": 1, "model": {}, "rows": 2, "shards": shards}
    write_json(tmp_path / "manifest.json", manifest)
    ((lines, (states, mask)),) = read_shards(tmp_path, with_lines=True)
    assert lines.tolist() == [2, 5]
    assert states.tolist() == [[[1, 2], [3, 4]], [[3, 4], [3, 4]]]
    assert mask.tolist() == [[True, False], [False, False]]
    write_json(tmp_path / "manifest.json", manifest | {"format_version": 99})
    with pytest.raises(ValueError, match="format version 99"):
        read_shards(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="sends SIGKILL")
def test_a_killed_run_is_known_as_unfinished(encode, folders, tmp_path):
    out = tmp_path / "out"
    arguments = ["encode", "--model", folders / "pocket", "--input", "-", "--output", out]
    with subprocess.Popen(
        [sys.executable, "-m", "conditioning", *arguments], stdin=subprocess.PIPE
    ) as process:
        process.stdin.write(b"The cat woke up.\n" * 3500)
        process.stdin.flush()
        deadline = time.monotonic() + 60
        while not list(out.glob("shard-*")) and time.monotonic() < deadline:
            time.sleep(0.001)
        process.send_signal(signal.SIGKILL)
    for shard in out.glob("shard-*"):
        with safe_open(shard, "numpy") as opened:
            assert len(opened.get_tensor("states")) == opened.get_tensor("lengths").sum()
    with pytest.raises(ValueError, match="unfinished"):
        read_shards(out)
    assert "unfinished run" in encode(["a"], "pocket", fails=True)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_ten_times_the_corpus_takes_the_same_memory(folders, tmp_path):
    code = f"from conditioning.cli.main import main; assert not main(); print({PEAK_MB})"
    peaks = []
    for rows in (10_000, 100_000):
        arguments = [
            "--model",
            folders / "pocket",
            "--input",
            "-",
            "--output",
            tmp_path / str(rows),
        ]
        corpus = "".join(f"The cat {row}\n" for row in range(rows))
        peaks.append(float(run_python(code, "encode", *arguments, input=corpus)))
    assert peaks[1] - peaks[0] < 10
