"""Corpora: writing shards with the command, and reading them in Python.

The model is Flan-T5's table, of which `--table` makes a model that only copies rows. So the times
are those of reading, tokenizing and writing, which an encoder would hide.
"""

import csv
import json
import os
import random
import shutil
import tempfile
from collections import deque
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow
from huggingface_hub import hf_hub_download
from pyarrow import feather, ipc, parquet
from safetensors import safe_open
from safetensors.numpy import load_file

from benchmarks.processes import measure
from benchmarks.texts import Texts
from benchmarks.timing import duration, race, ratio, seconds
from conditioning import Shards, read_shards
from conditioning.checkpoint.catalog import catalog

_MODEL = "flan-t5-small"
_TABLE = ["--table", "shared.weight"]
_SMALL, _STATE_ROWS, _ID_ROWS = 100, 10_000, 200_000
_COMMAND = "from conditioning.cli.main import main; sys.exit(main())"
# What one would write for oneself: the same tensors, with no checks and no PyTorch to import.
_SCRIPT = """
import csv, itertools, os, numpy as np, tokenizers
from safetensors import safe_open
from safetensors.numpy import save_file
corpus, out, tokenizer, *weights = sys.argv[1:]
tokenizer = tokenizers.Tokenizer.from_file(tokenizer)
encode = (tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer).encode_batch
encode = getattr(encode.__self__, "encode_batch_fast", encode)
table = safe_open(weights[0], "numpy").get_tensor("shared.weight") if weights else None
os.mkdir(out)
texts = (text for _, text in itertools.islice(csv.reader(open(corpus, newline="")), 1, None))
for number in itertools.count():
    rows = [each.ids for each in encode(list(itertools.islice(texts, 1024 if weights else 8192)))]
    if not rows:
        break
    ids = np.fromiter(itertools.chain.from_iterable(rows), np.int64)
    tensors = {"ids": ids, "lengths": np.array([len(row) for row in rows])}
    save_file(tensors | ({"states": table[ids]} if weights else {}), f"{out}/{number}")
    with open(f"{out}/{number}") as file:
        os.fsync(file.fileno())
"""


def _write_corpus(file, texts):
    rows = [{"id": f"take-{number}", "text": text} for number, text in enumerate(texts)]
    if file.suffix == ".csv":
        with file.open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream).writerows([("id", "text"), *(row.values() for row in rows)])
    elif file.suffix in (".txt", ".jsonl"):
        lines = texts if file.suffix == ".txt" else map(json.dumps, rows)
        file.write_text("\n".join(lines), encoding="utf-8")
    else:
        write = parquet.write_table if file.suffix == ".parquet" else feather.write_feather
        write(pyarrow.Table.from_pylist(rows), file)
    return file


def _encode(corpus, out, *flags):
    files = ["--input", corpus, "--output", out]
    return measure(_COMMAND, "encode", "--model", _MODEL, "--device", "cpu", *files, *flags)


def _cell(measured):
    return f"{duration(measured.seconds)}, {measured.megabytes:,.0f} MB"


def _time_to_write(folder, scratch):
    """The disk's own time for files of the same sizes."""
    sizes = [file.stat().st_size for file in folder.iterdir()]
    content = memoryview(os.urandom(max(sizes)))

    def write():
        for index, size in enumerate(sizes):
            with (scratch / str(index)).open("wb") as file:
                file.write(content[:size])
                file.flush()
                os.fsync(file.fileno())

    return seconds(write)


def _writing(report, texts, folder):
    header = ["The command", "A plain script", "Faster", "The disk alone"]
    report.table("Writing a corpus, as a whole process", "Work", "Rows", *header)
    record = catalog()[_MODEL].weights
    names = ("tokenizer.json", "model.safetensors")
    files = [hf_hub_download(record.repo, name, revision=record.revision) for name in names]
    for work, flags, large in (("ids", ["--ids-only"], _ID_ROWS), ("states", _TABLE, _STATE_ROWS)):
        for count in (_SMALL, large):
            corpus, out = _write_corpus(folder / "in.csv", texts[:count]), folder / f"{work}{count}"
            ours = _encode(corpus, out, *flags)
            peer = measure(_SCRIPT, corpus, folder / "peer", *files[: 1 + (work == "states")])
            shutil.rmtree(folder / "peer")
            with tempfile.TemporaryDirectory() as scratch:
                disk = duration(_time_to_write(out, Path(scratch)))
            faster = ratio(peer.seconds, ours.seconds)
            report.row(work, f"{count:,}", _cell(ours), _cell(peer), faster, disk)


def _options(report, texts, folder):
    report.table("A corpus's formats and options", "Input", "Options", "Rows", "Small", "Large")
    keys = ["--ids-only", "--key-column", "id"]
    bad = [f"{text} 猫" if number % 1000 == 50 else text for number, text in enumerate(texts)]
    for name, rows, suffix, flags in (
        ("text", texts, "txt", ["--ids-only"]),
        ("CSV", texts, "csv", keys),
        ("JSON Lines", texts, "jsonl", keys),
        ("Parquet", texts, "parquet", keys),
        ("Arrow", texts, "arrow", keys),
        ("text, for states", texts[:_STATE_ROWS], "txt", [*_TABLE, "--store", "float16"]),
        ("text, 0.1% bad", bad, "txt", ["--ids-only", "--skip-bad"]),
        ("the same, finished", bad, "txt", ["--ids-only", "--skip-bad", "--resume"]),
    ):
        cells = []
        for size, part in (("small", rows[:_SMALL]), ("large", rows)):
            if "--resume" not in flags:
                shutil.rmtree(folder / size, ignore_errors=True)
            corpus = _write_corpus(folder / f"in.{suffix}", part)
            cells.append(_cell(_encode(corpus, folder / size, *flags)))
        report.row(name, f"`{' '.join(flags)}`", f"{_SMALL} and {len(rows):,}", *cells)


def _peer_readers(folder, scratch):
    """One row at a time: from a mapped Arrow file, as `datasets` has it, and by safetensors."""
    files = sorted(folder.glob("shard-*"))
    places, batches = [], []
    for file in files:
        tensors, opened = load_file(file), safe_open(file, "numpy")
        ends = np.cumsum([0, *tensors["lengths"]])
        places += [(opened, slice(a, b)) for a, b in pairwise(ends.tolist())]
        columns = {
            name: pyarrow.LargeListArray.from_arrays(ends * values[0].size, values.ravel())
            for name, values in tensors.items()
            if name in ("ids", "states")
        }
        batches.append(pyarrow.record_batch(columns))
    with ipc.new_file(scratch, batches[0].schema) as writer:
        writer.write_table(pyarrow.Table.from_batches(batches))
    table = ipc.open_file(pyarrow.memory_map(str(scratch))).read_all()
    columns, names = table.columns, table.column_names
    return {
        "Arrow": lambda row: [np.array(column[row].values) for column in columns],
        "safetensors": lambda row: [places[row][0].get_slice(n)[places[row][1]] for n in names],
    }


def _reading(report, folder):
    header = ["Opening", "A shuffled row", "Mapped Arrow", "safetensors", "Faster", "In order"]
    report.table("Reading shards", "Stored", "Rows", *header)
    for work, large in (("ids", _ID_ROWS), ("states", _STATE_ROWS)):
        for count in (_SMALL, large):
            out = folder / f"{work}{count}"
            opening = seconds(Shards, out)
            readers = {"ours": Shards(out).__getitem__} | _peer_readers(out, folder / "peer.arrow")
            times = race(readers, random.Random(0).choices(range(count), k=6000))
            faster = ratio(min(times["Arrow"], times["safetensors"]), times["ours"])
            in_order = seconds(deque, read_shards(out), 0) / count
            cells = [duration(each) for each in (opening, *times.values())]
            report.row(work, f"{count:,}", *cells, faster, f"{duration(in_order)} a row")


def run(report, options):
    texts = Texts(options.reference, "en").take(_ID_ROWS)
    with tempfile.TemporaryDirectory() as scratch:
        # An install's first large job compiles the tokenizer's kernel.
        corpus = _write_corpus(Path(scratch, "in.txt"), texts)
        _encode(corpus, Path(scratch, "first"), "--ids-only")
        _writing(report, texts, Path(scratch))
        _reading(report, Path(scratch))
        _options(report, texts, Path(scratch))
