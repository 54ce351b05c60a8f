import json
import re
import subprocess
import sys

import numpy as np
import pytest
from fixtures import TEXTS
from helpers import FAMILIES, error
from safetensors.numpy import load_file

from conditioning import export
from conditioning.checkpoint.catalog import catalog
from conditioning.runtime.ort import ort


def test_encode_shows_each_stage_and_writes_tensors(command, model, folders, tmp_path):
    output, pocket = tmp_path / "out.safetensors", model("pocket")
    shown = command(
        "encode", "the cat", "", "--model", folders / "pocket", "--max-len", 9, "--output", output
    )
    ids = pocket.tokenizer.encode("the cat")
    for part in ('"The cat."', f'"{pocket.tokenizer.id_to_token(ids[0])}"', str(ids), "[2, 9, 24]"):
        assert part in shown
    tensors = load_file(output)
    assert np.array_equal(tensors["states"], pocket.condition(["the cat", ""], 9).states)
    assert tensors["ids"][tensors["mask"]].tolist() == ids
    (tmp_path / "plain").touch()
    assert output.stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_caption_and_ids_only(command, folders):
    assert ", 16] float32" in command("encode", "a", "--model", folders / "irodori", "--caption")
    assert '"Cat."' in command("encode", "cat", "--model", folders / "pocket", "--ids-only")
    assert '"cat"' in command("encode", "cat", "--model", folders / "bpe", "--ids-only")


def test_nothing_is_overwritten_unasked(command, folders, tmp_path):
    output = tmp_path / "mine"
    for arguments in (["encode", "a"], ["export"]):
        output.write_text("precious")
        arguments += ["--model", folders / "pocket", "--output", output]
        assert "--overwrite" in command(*arguments, fails=True)
        assert output.read_text() == "precious"
        command(*arguments, "--overwrite")
        assert output.stat().st_size > 100


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["猫"], "--allow-unknown"),
        (
            ["the cat woke up", "--max-len", "2"],
            "--max-len is 2; cut it with split, or pass --truncate",
        ),
        (["a", "--max-len", "0"], "--max-len must be at least 1"),
        (["a", "--max-len", "x"], "invalid int"),
        (["a", "--caption"], "no caption encoder"),
        (["a", "--rules", "t55"], "did you mean 't5'"),
        ([], "either TEXT or --input"),
        (["--input", "absent.txt"], "absent.txt: No such file"),
        (["--input", "max_len.txt"], " max_len.txt: No such file"),
        (["a", "--rules", "truncate=True"], "named 'truncate=True'"),
    ],
)
def test_errors_are_one_line_and_leave_no_file(command, folders, tmp_path, arguments, cause):
    common = ["--model", folders / "t5", "--output", tmp_path / "out"]
    assert cause in command("encode", *arguments, *common, fails=True)
    assert not list(tmp_path.iterdir())


def test_models(command):
    lines = command("models").splitlines()
    assert sorted(line.split()[0] for line in lines[1:]) == sorted(
        {m.name for m in catalog().values()}
    )
    assert any(re.match(r"flan-t5-small .* 308 MB +Apache-2.0$", line) for line in lines)
    assert any(line.startswith("irodori-v4.1 (irodori) ") for line in lines)


def test_split(command, model, folders, tmp_path):
    text = "\n".join(TEXTS)
    file = tmp_path / "story.txt"
    file.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    lines = command("split", file, "--model", folders / "pocket", "--max-tokens", 40).splitlines()
    assert list(map(json.loads, lines)) == [
        c._asdict() for c in model("pocket").tokenizer.split(text, 40)
    ]
    file.write_bytes(text.encode("cp932"))
    assert "line 5 is not utf-8" in command(
        "split", file, "--model", folders / "pocket", fails=True
    )


def test_split_answers_while_its_input_is_open(folders):
    arguments = [
        sys.executable,
        "-m",
        "conditioning",
        "split",
        "--live",
        "--model",
        folders / "pocket",
    ]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"The cat woke up. Then")
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["text"] == "The cat woke up."
        assert json.loads(process.communicate(b" it ate.")[0])["text"] == "Then it ate."


@pytest.mark.parametrize("inline_bytes", [10**9, 100])
@pytest.mark.parametrize("family", [*FAMILIES, "v4 --caption"])
def test_export_matches_condition(
    command, model, folders, tmp_path, family, inline_bytes, monkeypatch
):
    monkeypatch.setattr(export, "MAX_INLINE_BYTES", inline_bytes)
    family, *caption = family.split()
    (tmp_path / "made").mkdir()
    command("export", "--model", folders / family, *caption, "--output", tmp_path / "made/x.onnx")
    folder = (tmp_path / "made").rename(tmp_path / "moved")
    assert (
        sorted(p.name for p in folder.iterdir())
        == ["x.onnx", "x.onnx.data"][: 1 + (inline_bytes == 100)]
    )
    session = ort.InferenceSession(folder / "x.onnx", providers=["CPUExecutionProvider"])
    side = model(family).caption if caption else model(family)
    for tokens in (side.encode_padded([TEXTS[0], "", "a", TEXTS[4]], 300), side.encode_padded("a")):
        (states,) = session.run(["states"], tokens._asdict())
        expected = side.condition(tokens).states
        assert error(states, expected) < 1e-4
        assert np.array_equal(states == 0, expected == 0)


def test_a_failed_export_leaves_nothing(command, folders, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(export, "MAX_INLINE_BYTES", 100)
    monkeypatch.setattr("os.fsync", full_disk)
    arguments = ["export", "--model", folders / "t5", "--output", tmp_path / "x.onnx"]
    assert "No space" in command(*arguments, fails=True)
    assert not list(tmp_path.iterdir())
