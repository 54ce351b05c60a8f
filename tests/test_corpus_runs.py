"""Writing a folder: replacing, resuming and skipping."""

# ruff: noqa: F811

import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from corpora import encode, files_of, rows_of  # noqa: F401
from fixtures import TEXTS
from helpers import PEAK_MB, json_lines, run_python
from safetensors.numpy import load_file, save_file

from conditioning import Conditioner, read_shards
from conditioning.cli.main import main
from conditioning.corpus.destination import claim

# Rows 3, 24 and 25 are not text, and a `--max-len` of 64 refuses rows 9 and 40.
MIXED = [*(TEXTS[:3] * 14)]
MIXED[3] = MIXED[24] = MIXED[25] = None
MIXED[9] = MIXED[40] = "cat " * 99
SKIPPING = ["--skip-bad", "--max-len", 64, "--key-column", "id"]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="forks, kills or reads /proc")


def stop_at(monkeypatch, step, stop):
    """Call `stop` in place of the change to the disk that has this number."""
    steps = itertools.count()

    def counted(function):
        def call(*arguments, **options):
            if next(steps) == step:
                stop()
            return function(*arguments, **options)

        return call

    for name in ("replace", "unlink", "mkdir", "rmdir", "fsync"):
        monkeypatch.setattr(os, name, counted(getattr(os, name)))
    return steps


def in_child(work):
    """Whether a forked process was killed before it had done the work."""
    if not (child := os.fork()):
        try:
            work()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fail():
    raise OSError(28, "No space left on device")


@on_linux
@pytest.mark.parametrize("stop", [kill, fail])
@pytest.mark.parametrize("options", [[], ["--skip-bad"]])
def test_a_run_is_replaced_whole_wherever_it_stops(encode, tmp_path, monkeypatch, stop, options):
    out, texts = tmp_path / "out", TEXTS[::-1] * 2
    encode(MIXED[:20], "pocket", *SKIPPING, output="old")
    encode(texts, "pocket", *options, output="new")
    old, new = rows_of(tmp_path / "old"), rows_of(tmp_path / "new")
    seen = []
    for step in itertools.count():
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(tmp_path / "old", out)

        def replace(step=step):
            steps = stop_at(monkeypatch, step, stop)
            try:
                encode(texts, "pocket", "--overwrite", *options)
            finally:
                if next(steps) > step:
                    kill()

        if not in_child(replace):
            break
        seen.append([old, new].index(rows_of(out)))
        assert sum(len(mask) for _, mask in read_shards(out)) == len([old, new][seen[-1]])
        encode(texts, "pocket", "--overwrite", "--resume", *options)
        assert rows_of(out) == new
        assert files_of(out).keys() == files_of(tmp_path / "new").keys()
    assert min(seen.count(0), seen.count(1)) > 5


@on_linux
def test_a_run_that_is_killed_three_times_equals_one_that_was_not(encode, tmp_path, monkeypatch):
    encode(MIXED, "pocket", *SKIPPING, output="whole")
    whole, condition, work = tmp_path / "whole", Conditioner.condition, tmp_path / "work"

    def counting(self, tokens):
        with work.open("a") as file:
            file.write("." * int(tokens.mask.sum()))
        return condition(self, tokens)

    monkeypatch.setattr(Conditioner, "condition", counting)
    for step in range(4, 15):
        work.write_text("")
        out = tmp_path / f"out-{step}"

        def run(step=step, out=out):
            stop_at(monkeypatch, step, kill)
            encode(MIXED, "pocket", *SKIPPING, "--resume", output=out.name)

        for _ in range(3):
            assert in_child(run)
            with pytest.raises(ValueError, match="unfinished"):
                read_shards(out)
        assert "--resume" in encode(MIXED, "pocket", output=out.name, fails=True)
        encode(MIXED, "pocket", *SKIPPING, "--resume", output=out.name)
        assert rows_of(out) == rows_of(whole)
        assert files_of(out).keys() == files_of(whole).keys()
        assert json_lines(out / "skipped.jsonl") == json_lines(whole / "skipped.jsonl")
        sizes = [mask.sum() for _, mask in read_shards(whole)]
        assert [mask.sum() for _, mask in read_shards(out)] == sizes
        assert sum(sizes) <= len(work.read_text()) <= sum(sizes) + 3 * max(sizes)


@pytest.mark.parametrize("finished", [True, False])
def test_resume_refuses_another_input_model_or_option(
    encode, folders, tmp_path, monkeypatch, finished
):
    model, texts = shutil.copytree(folders / "irodori", tmp_path / "model"), TEXTS * 4
    with monkeypatch.context() as patch:
        if not finished:
            patch.setattr("conditioning.corpus.writer.ShardWriter.finish", lambda _: fail())
        encode(texts, model, fails=not finished)
    before = files_of(tmp_path / "out")
    assert "another input" in encode([*texts, "More."], model, "--resume", fails=True)
    for option in (
        *(["--max-len", 99], ["--store", "float16"], ["--key-column", "id"], ["--column", "id"]),
        *(["--truncate"], ["--skip-bad"], ["--ids-only"], ["--allow-unknown"], ["--caption"]),
    ):
        assert f"another {option[0]}" in encode(texts, model, "--resume", *option, fails=True)
    assert "another model" in encode(texts, model, "--resume", "--rules", "llm-jp", fails=True)
    for name in ("model.safetensors", "tokenizer.json"):
        content = (model / name).read_bytes()
        changed = content + b" " if "json" in name else content[:-4] + bytes(4)
        (model / name).write_bytes(changed)
        assert "another model" in encode(texts, model, "--resume", fails=True)
        (model / name).write_bytes(content)
    assert files_of(tmp_path / "out") == before
    monkeypatch.setattr(Conditioner, "condition", None)
    encode(texts, model, "--resume")
    assert len(rows_of(tmp_path / "out")) == len(texts)
    assert not finished or files_of(tmp_path / "out") == before
    (tmp_path / "out/shard-000001.safetensors").unlink()
    assert "is missing" in encode(texts, model, "--resume", fails=True)


def test_resume_refuses_what_it_cannot_compare(encode, command, folders, tmp_path):
    shutil.copytree(Path(__file__).parent / "stored/shards-1/states", tmp_path / "out")
    assert "does not say how it was made" in encode(TEXTS, "pocket", "--resume", fails=True)
    files = ["--input", "-", "--output", tmp_path / "out", "--resume"]
    assert "needs a file" in command("encode", "--model", folders / "pocket", *files, fails=True)


@pytest.mark.parametrize("options", [[], ["--ids-only"]])
def test_skip_bad_lists_every_line_with_its_cause(encode, model, tmp_path, options):
    encode(MIXED, "pocket", *SKIPPING, *options)
    skipped = json_lines(tmp_path / "out/skipped.jsonl")
    assert [entry["line"] // 2 for entry in skipped] == [3, 9, 24, 25, 40]
    assert ["null" in entry["cause"] for entry in skipped] == [True, False, True, True, False]
    assert "tokens" in skipped[1]["cause"]
    kept = [n for n in range(len(MIXED)) if n not in (3, 9, 24, 25, 40)]
    assert [row[:3] for row in rows_of(tmp_path / "out")] == [
        (f"№{n}", 2 * n + 1, model("pocket").tokenizer.encode(MIXED[n])) for n in kept
    ]


def test_the_summary_counts_empty_and_skipped_rows(folders, tmp_path, capsys):
    (tmp_path / "in.csv").write_text("id,text\n1,A cat.\n2,a,b\nTotal,\n")
    files = ["--input", str(tmp_path / "in.csv"), "--output", str(tmp_path / "out")]
    assert not main(["encode", "--model", str(folders / "pocket"), *files, "--skip-bad"])
    assert re.match("wrote 2 rows .*; 1 empty; 1 skipped, listed in", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("texts", "options", "cause"),
    [
        ([], [], "no rows"),
        ([None, None], ["--skip-bad"], "every row of the input is bad: line 1 has null"),
        ([*TEXTS * 1300, None], ["--ids-only"], "line 18201 has null"),
    ],
)
def test_a_run_that_fails_leaves_the_finished_one_as_it_was(
    encode, tmp_path, texts, options, cause
):
    encode(TEXTS, "pocket")
    before = files_of(tmp_path / "out")
    assert "--overwrite" in encode(TEXTS, "pocket", fails=True)
    assert cause in encode(texts, "pocket", "--overwrite", *options, fails=True)
    assert files_of(tmp_path / "out") == before


def test_float16_refuses_an_overflow(encode, folders, model, tmp_path):
    folder = shutil.copytree(folders / "pocket", tmp_path / "model")
    weights = load_file(folder / "english.safetensors")
    rows = model("pocket").tokenizer.vocab_size + 1
    (table,) = (values for values in weights.values() if len(values) == rows)
    table[model("pocket").tokenizer.encode("猫")[1], 3] = -70_000
    save_file(weights, folder / "english.safetensors")
    texts = ["A cat.", "", "猫", "A cat."]
    assert "line 5 has a state of size 70," in encode(
        texts, folder, "--store", "float16", "--skip-bad", fails=True
    )
    encode(texts, folder)
    assert np.abs(next(read_shards(tmp_path / "out")).states).max() > 65_504


def test_other_files_stay(encode, tmp_path):
    out = tmp_path / "out"
    encode(TEXTS * 4, "pocket")
    names = ["shard-mine.safetensors", "shard-000099.safetensors", ".download.zip.partial"]
    theirs = dict.fromkeys([*names, "skipped.jsonl", ".unfinished-thesis"], b"mine")
    for name, content in theirs.items():
        (out / name).write_bytes(content)
    encode(["A cat."], "pocket", "--overwrite")
    after = files_of(out)
    assert after.keys() - theirs.keys() == {"manifest.json", "shard-000000.safetensors"}
    assert theirs.items() <= after.items()
    assert "another program's" in encode(TEXTS, "pocket", "--overwrite", "--skip-bad", fails=True)
    for name in ("shard-000001.safetensors", "manifest.json"):
        (out / name).write_text("{}")
        assert f"{name} is another" in encode(TEXTS * 4, "pocket", "--overwrite", fails=True)
        assert (out / name).read_text() == "{}"


def test_one_of_two_runs_at_once_is_refused(encode, command, folders, tmp_path, monkeypatch):
    with claim(tmp_path / "out", may_have_files=False):
        for options in ([], ["--overwrite"], ["--resume"]):
            assert "another run is writing" in encode(TEXTS, "pocket", *options, fails=True)
    encode(TEXTS, "pocket")
    arguments = ["encode", "a", "--model", folders / "pocket", "--output", tmp_path / "one"]
    second = []
    monkeypatch.setattr(os, "fsync", lambda _: second.append(command(*arguments, fails=True)))
    command(*arguments)
    assert "another run is writing" in second[0]


@on_linux
def test_a_killed_run_frees_its_folder(encode, folders, tmp_path):
    out = tmp_path / "out"
    arguments = ["encode", "--model", folders / "pocket", "--input", "-", "--output", out]
    with subprocess.Popen(
        [sys.executable, "-m", "conditioning", *arguments], stdin=subprocess.PIPE
    ) as process:
        process.stdin.write(b"The cat woke up.\n" * 3500)
        process.stdin.flush()
        deadline = time.monotonic() + 60
        while not list(out.glob("shard-*")) and time.monotonic() < deadline:
            time.sleep(0.01)
        try:
            assert "another run is writing" in encode(["a"], "pocket", "--overwrite", fails=True)
        finally:
            process.kill()
    assert "unfinished run" in encode(["a"], "pocket", fails=True)
    encode(["a"], "pocket", "--overwrite")
    assert files_of(out).keys() == {"manifest.json", "shard-000000.safetensors"}


@pytest.mark.parametrize("options", [[], ["--ids-only"]])
@pytest.mark.parametrize("family", ["t5", "pocket", "v4", "onnx"])
def test_output_never_replaces_a_file_of_the_model(command, folders, tmp_path, family, options):
    model = shutil.copytree(folders / family, tmp_path / "model")
    (model / "voice.pt").write_text("Not loaded, but the model's.")
    (tmp_path / "link").symlink_to(model)
    before = files_of(model)
    arguments = ["encode", "a", "--model", model, "--overwrite", *options, "--output"]
    for name in filter(before.get, before):
        assert "part of the model" in command(*arguments, tmp_path / "link" / name, fails=True)
    assert files_of(model) == before
    if family in ("t5", "v4"):  # An earlier output beside the weights is none of them.
        command(*arguments, model / "voices.safetensors")
        command(*arguments, model / "voices.safetensors")


@pytest.mark.parametrize("name", ["", "#mine"])
def test_a_rules_file_is_a_part_of_the_model(encode, command, folders, tmp_path, name):
    file = tmp_path / "rules.toml"
    file.write_text('[steps]\nstrip = { kind = "strip" }\n[[rules]]\nnames = ["mine"]\nsteps = []')
    rules = ["--rules", f"{file}{name}"]
    arguments = ["a", "--model", folders / "pocket", *rules, "--output", file, "--overwrite"]
    assert "part of the model" in command("encode", *arguments, fails=True)
    encode(TEXTS, "pocket", *rules)
    file.write_text(file.read_text().replace("[]", '["strip"]'))
    assert "another model" in encode(TEXTS, "pocket", *rules, "--resume", fails=True)


def test_output_never_replaces_the_input_or_a_download(encode, command, folders, tmp_path):
    assert "is the input" in encode(TEXTS, "pocket", "--overwrite", output="in.jsonl", fails=True)
    encode(MIXED, "pocket", *SKIPPING)
    model = ["encode", "--model", folders / "pocket", "--overwrite"]
    files = ["--input", tmp_path / "out/skipped.jsonl", "--output", tmp_path / "out"]
    assert "part of the run" in command(*model, *files, "--column", "cause", fails=True)
    blob = tmp_path / "models--owner--voice/blobs/0a1b"
    blob.parent.mkdir(parents=True)
    blob.write_text(json.dumps({}))
    assert "part of the model" in command(*model, "a", "--output", blob, fails=True)


@on_linux
def test_ten_times_the_corpus_takes_the_same_memory(folders, tmp_path):
    # Numba would start in the longer run alone, and take memory once.
    code = "import sys; sys.modules['numba'] = None\n"
    code += f"from conditioning.cli.main import main; assert not main(); print({PEAK_MB})"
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
