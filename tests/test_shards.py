"""Reading shards: `read_shards` and `Shards`."""

# ruff: noqa: F811

import json
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from corpora import encode, rows_of  # noqa: F401
from fixtures import TEXTS, write_checkpoint, write_json, write_tokenizer
from helpers import FAMILIES, PEAK_MB, error, real_rows, run_python
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from conditioning import Condition, Shards, Tokens, load, read_shards

# Written by version 0.1.0, as users have them. Add a folder for a new format, and leave this one.
STORED = Path(__file__).parent / "stored/shards-1"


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


@pytest.mark.parametrize(
    ("family", "store", "tolerance"),
    [*((family, "float32", 1e-5) for family in FAMILIES), ("low-rank", "float16", 1e-3)],
)
def test_any_rows_collate_as_condition_pads(encode, model, tmp_path, family, store, tolerance):
    texts = ["The cat."] * 20 + [*TEXTS, ""] * 2  # The first shard has no padding.
    encode(texts, family, "--key-column", "id", "--store", store, "--allow-unknown")
    assert load_file(tmp_path / "out/shard-000000.safetensors")["states"].dtype == store
    shards = pickle.loads(pickle.dumps(Shards(tmp_path / "out")))
    assert len(shards) == len(texts)
    order = np.random.default_rng(0).permutation(len(texts))
    examples = [shards[row] for row in order]
    for row, (key, line, ids, states) in zip(order, examples, strict=True):
        assert (key, line) == (f"№{row}", 2 * row + 1)
        assert ids.tolist() == model(family).tokenizer.encode(texts[row])
        assert (states.dtype, states.shape) == (np.float32, (len(ids), model(family).dim))
    batch, expected = shards.collate(examples), model(family).condition([texts[r] for r in order])
    assert error(batch.states, expected.states) < tolerance
    assert np.array_equal(batch.mask, expected.mask)
    assert np.array_equal(batch.states[~batch.mask], expected.states[~batch.mask])
    assert next(read_shards(tmp_path / "out")).states.dtype == np.float32
    assert shards.collate([]).states.shape == (0, 0, model(family).dim)


@pytest.mark.parametrize("family", ["pocket", "irodori"])
def test_a_shard_may_have_only_empty_rows(encode, model, tmp_path, family):
    encode(["", ""], family, "--store", "float16")
    shards = Shards(tmp_path / "out")
    for batch in (shards.collate(shards), *read_shards(tmp_path / "out")):
        assert batch.states.shape == (2, 0, model(family).dim)


def test_a_table_with_positions_keeps_them(encode, spec, tmp_path):
    folder, texts = tmp_path / "chatterbox", TEXTS[:2]
    rows = write_tokenizer(folder, spec)
    shapes = {"text_emb": (rows, 8), "speech_emb": (4, 8), "text_pos_emb.emb": (99, 8)}
    write_checkpoint(folder, shapes)
    encode(texts, folder, "--rules", "none")
    expected = load(folder, rules="none", device="cpu").condition(texts)
    assert error(next(read_shards(tmp_path / "out")).states, expected.states) < 1e-5


def test_shards_are_a_sequence(encode, model, tmp_path):
    encode(TEXTS, "irodori", "--ids-only", "--max-len", 70)
    shards = Shards(tmp_path / "out")
    assert (shards[-1].line, shards[0].key, shards[0].states) == (13, None, None)
    batch, expected = shards.collate(shards[1::2]), model("irodori").encode_padded(TEXTS[1::2], 70)
    assert isinstance(batch, Tokens)
    assert all(map(np.array_equal, batch, expected))
    for index, kind in ((7, IndexError), (-8, IndexError), (1.0, TypeError)):
        with pytest.raises(kind):
            shards[index]


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_shuffled_data_loader_gives_live_batches(encode, model, tmp_path, torch, start):
    texts = [*TEXTS, ""] * 5
    encode(texts, "pocket")
    shards = Shards(tmp_path / "out")
    shards[0]  # A worker inherits what has been read.
    order = torch.randperm(len(texts), generator=torch.Generator().manual_seed(0)).tolist()
    loader = torch.utils.data.DataLoader(
        shards,
        batch_size=8,
        sampler=order,
        num_workers=2,
        collate_fn=shards.collate,
        multiprocessing_context=start,
    )
    for rows, batch in zip(np.reshape(order, (-1, 8)), loader, strict=True):
        expected = model("pocket").condition([texts[row] for row in rows])
        assert all(map(np.array_equal, batch, expected))


@pytest.mark.parametrize("kind", ["states", "ids"])
def test_format_version_1_opens_whole(kind):
    expected = load_file(STORED / "expected.safetensors")
    shards = Shards(STORED / kind)
    lines, batches = zip(*read_shards(STORED / kind, with_lines=True), strict=True)
    assert np.concatenate(lines).tolist() == [row.line for row in shards] == [2, 3, 5, 6, 7]
    width = expected[kind].shape[1]
    mask = np.pad(expected["mask"], [(0, 0), (0, width - expected["mask"].shape[1])])
    assert all(map(np.array_equal, shards.collate(shards), (expected[kind], mask)))
    rows = [row for batch in batches for row in real_rows(batch)]
    for row, example, values, real in zip(rows, shards, expected[kind], mask, strict=True):
        assert np.array_equal(row, values[real])
        assert np.array_equal(getattr(example, kind), values[real])


@pytest.mark.parametrize("read", [read_shards, Shards])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rows": 10, "shards": []}, "counts 10 rows, and its shards have 0"),
        ({"shards": None}, "'shards' is missing"),
        ({"run": None}, "'run' is missing"),
        ({"rows": "5"}, "'rows' is missing or has a wrong value"),
        ({"shards": [7]}, "'file' is missing"),
        ({"shards": [{"file": "../a", "rows": 5}]}, "outside its folder"),
        ({"rows": 4, "shards": [{"file": "shard-000000.safetensors", "rows": 2}] * 2}, "twice"),
        ({"shards": [{"file": "shard-000000.safetensors", "rows": 5}]}, "has 2 rows"),
        ({"format_version": 99}, "format version 99"),
    ],
)
def test_a_damaged_manifest_is_refused(tmp_path, read, change, cause):
    folder = shutil.copytree(STORED / "states", tmp_path / "out")
    manifest = json.loads((folder / "manifest.json").read_text()) | change
    write_json(folder / "manifest.json", {k: v for k, v in manifest.items() if v is not None})
    with pytest.raises(ValueError, match=cause) as caught:
        list(read(folder))
    assert str(folder) in str(caught.value)


def test_a_damaged_shard_is_refused(encode, tmp_path):
    encode(TEXTS * 4, "pocket")
    shard = tmp_path / "out/shard-000001.safetensors"
    earlier = shard.read_bytes()
    encode(TEXTS * 4, "pocket", "--overwrite")
    with safe_open(shard, "numpy") as opened:
        tensors, metadata = load_file(shard), opened.metadata()
    save_file(tensors | {"ids": tensors["ids"][1:]}, shard, metadata)
    for content, cause in ((shard.read_bytes(), "damaged"), (earlier[:-4], "truncated")):
        shard.write_bytes(content)
        with pytest.raises(ValueError, match=cause):
            Shards(shard.parent)
    shard.write_bytes(earlier)
    for read in (read_shards, rows_of):
        with pytest.raises(ValueError, match="another run"):
            read(shard.parent)
    shard.unlink()
    with pytest.raises(FileNotFoundError, match="is missing"):
        Shards(shard.parent)


def test_open_shards_never_give_the_rows_of_a_later_run(encode, tmp_path):
    encode(["The cat."], "pocket")
    shards = Shards(tmp_path / "out")
    shards[0]
    encode(["The news."], "pocket", "--overwrite")
    with pytest.raises(ValueError, match="open it again"):
        shards[0]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_epoch_reads_each_row_once_and_holds_neither_files_nor_memory(
    encode, tmp_path, monkeypatch
):
    monkeypatch.setattr("conditioning.corpus.encoding._SHARD_BYTES", 1 << 20)
    monkeypatch.setattr("conditioning.corpus.encoding._STATE_BLOCK_ROWS", 1000)
    encode([" ".join(TEXTS[:4])] * 4000, "pocket")
    sizes = [file.stat().st_size for file in (tmp_path / "out").iterdir()]
    assert len(sizes) > 32
    assert sum(sizes) > 30e6
    code = f"""
import random, resource, sys
from conditioning.corpus.shards import Shards
resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16))
measure = lambda: print({PEAK_MB}, open('/proc/self/io').read().split()[1])
shards = Shards(sys.argv[1])
shards[0]
measure()
for row in random.Random(0).sample(range(len(shards)), len(shards)):
    shards[row]
measure()
"""
    before, after = np.loadtxt(run_python(code, tmp_path / "out").splitlines())
    megabytes, bytes_read = after - before
    assert megabytes < 3
    assert bytes_read < 1.1 * sum(sizes)
