import json
import shutil
import sys

import fixtures
import ml_dtypes
import numpy as np
import pytest
from helpers import PEAK_MB, error, real_rows, run_python
from safetensors.numpy import load_file, save_file

import conditioning
from conditioning.errors import FormatError
from conditioning.runtime import table_runner

TABLE = "model.embed_tokens.weight"


@pytest.fixture
def copy(folders, tmp_path):
    return lambda family: shutil.copytree(folders / family, tmp_path / family)


def test_a_file_loads_like_its_folder(model, folders):
    for family, name in (
        ("v4", "model.safetensors"),
        ("t5", "model.safetensors"),
        ("onnx", "encoder.onnx"),
    ):
        by_file = conditioning.load(str(folders / family / name), device="cpu")
        assert np.array_equal(by_file.embed("the cat"), model(family).embed("the cat"))


def test_rules_by_family_and_by_choice(model, folders, tmp_path, spec):
    assert model("pocket").tokenizer.normalize("a;b") == "A;b."
    assert model("pocket", rules="pocket-tts/german").tokenizer.normalize("a;b") == "A,b."
    v1 = fixtures.write_irodori(tmp_path, spec, latent_dim=128, text_add_bos=False)
    tokenizer = conditioning.load(v1).tokenizer
    assert (tokenizer.normalize("あ い。"), tokenizer.bos_id) == ("あい", None)


def test_a_tokenizer_given_apart(model, folders, copy):
    folder = copy("irodori")
    (folder / "tokenizer.json").unlink()
    with pytest.raises(FileNotFoundError, match=r"has no tokenizer.*tokenizer="):
        conditioning.load(folder)
    file = folders / "irodori/tokenizer.json"
    for given in (file, file.read_bytes(), conditioning.load_tokenizer(file)):
        tokens = conditioning.load(folder, tokenizer=given).encode_padded("「あ」", 9)
        assert np.array_equal(tokens.ids, model("irodori").encode_padded("あ", 9).ids)


@pytest.mark.parametrize("family", ["pocket", "irodori", "v4"])
def test_a_tokenizer_that_does_not_fit(folders, family):
    with pytest.raises(
        ValueError, match=r"does not fit the table: .* vocabulary of \d+.* \d+ rows"
    ):
        conditioning.load(folders / family, tokenizer=folders / "t5")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"text_heads": 4}, r"q_norm.weight .* has shape \[2, 16\], .* calls for \[4, 8\]"),
        ({"text_layers": 3}, "has no tensor text_encoder.blocks.2"),
        ({"text_layers": 1}, "calls for 1 layers"),
        ({"text_dim": None}, "has no text_dim"),
        ({"text_encoder_type": "lstm"}, "lstm"),
        ({"text_special_tokens": ["<soft>"]}, "Irodori-TTS v5, which is not supported"),
    ],
)
def test_a_config_that_does_not_fit(tmp_path, spec, overrides, message):
    with pytest.raises(FormatError, match=message):
        conditioning.load(fixtures.write_irodori(tmp_path, spec, **overrides))


@pytest.mark.parametrize("name", ["irodori/model.safetensors", "onnx/encoder.onnx"])
def test_damaged_weights(copy, name):
    file = copy(name.partition("/")[0]) / name.partition("/")[2]
    content = file.read_bytes()
    for damaged, cause in (
        (content[:-9], "truncated"),
        (content[:40], "truncated"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ):
        file.write_bytes(damaged)
        with pytest.raises(FormatError, match=f"{file.name} is .*{cause}"):
            conditioning.load(file.parent)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["pytorch_model.bin"], "pickle file"),
        (["model.gguf"], "model.gguf is not supported"),
        (["adapter_config.json", "adapter_model.safetensors"], "LoRA adapter"),
        (["int8-weight-only/model.safetensors"], "quantised files are not supported"),
        (["a.safetensors", "b.safetensors"], "several models"),
        (["notes.txt"], r"has no \.safetensors"),
    ],
)
def test_refused_folders(tmp_path, files, message):
    for name in files:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("{}")
    with pytest.raises(ValueError, match=message):
        conditioning.load(tmp_path)


def test_refused_checkpoints(tmp_path, copy):
    fixtures.write_checkpoint(tmp_path, {"wte": (9, 4)}, irodori_quantization_json={})
    with pytest.raises(FormatError, match="is quantised"):
        conditioning.load(tmp_path)
    fixtures.write_checkpoint(tmp_path, {"wte": (9, 4)}, np.int8)
    with pytest.raises(FormatError, match="is I8"):
        conditioning.load(tmp_path, table="wte.weight")
    fixtures.write_json(tmp_path / "config.json", {"model_type": "gpt2", "auto_map": {"a": "b.C"}})
    with pytest.raises(FormatError, match=r"is a gpt2 model.*table=.*wte.weight \[9, 4\]"):
        conditioning.load(tmp_path)
    config = copy("modernbert") / "config.json"
    fixtures.write_json(config, json.loads(config.read_bytes()) | {"mlp_bias": True})
    with pytest.raises(FormatError, match="mlp_bias"):
        conditioning.load(config.parent)


@pytest.mark.parametrize(
    ("name", "near"), [("irodori-v33", "'irodori-v3'"), ("pocket-tts/frnch", "'pocket-tts/french'")]
)
def test_a_wrong_name_lists_near_matches(name, near):
    for load in (conditioning.load, conditioning.load_tokenizer):
        with pytest.raises(ValueError, match=f"did you mean {near}"):
            load(name)


def write_sharded(folder, shards):
    names = {}
    for index, tensors in enumerate(shards):
        save_file(tensors, folder / f"model-{index}.safetensors")
        names |= dict.fromkeys(tensors, f"model-{index}.safetensors")
    fixtures.write_json(folder / "model.safetensors.index.json", {"weight_map": names})


@pytest.mark.parametrize("held", [0, 1 << 24])
@pytest.mark.parametrize("spare", [0, 1, 50])
@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_any_table(tmp_path, dtype, spare, held, monkeypatch, device):
    monkeypatch.setattr(table_runner, "_HELD_VALUES", held)
    size = fixtures.write_bpe_files(tmp_path)
    table = fixtures.random_tensors({"t": (size + spare, 6)}, dtype)["t.weight"]
    write_sharded(tmp_path, [{"other": table}, {TABLE: table}])
    (tmp_path / "model-0.safetensors").unlink()  # Only the table's shard is needed.
    model = conditioning.load(tmp_path, table=TABLE, device=device)
    (ids, mask), (states, _) = (
        model.encode_padded(["the", "a cat"]),
        model.condition(["the", "a cat"]),
    )
    assert np.array_equal(states[mask], table[ids[mask]])
    assert (states[~mask] == (table[size] if spare == 1 else 0)).all()
    assert (model.tokenizer.pad_id == size) == (spare == 1)


def test_a_wrong_table_lists_those_that_could_be(folders):
    for name in ("embedding", "text_norm.weight"):
        with pytest.raises(
            ValueError, match=r"could be tables: \w+_encoder.text_embedding.weight \["
        ):
            conditioning.load(folders / "irodori", table=name)


def test_a_sharded_encoder(model, copy):
    folder = copy("t5")
    tensors = list(load_file(folder / "model.safetensors").items())
    (folder / "model.safetensors").unlink()
    write_sharded(folder, [dict(tensors[::2]), dict(tensors[1::2])])
    assert np.array_equal(
        conditioning.load(folder, device="cpu").embed("cat"), model("t5").embed("cat")
    )


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_one_table_of_a_2_gb_checkpoint(tmp_path):
    fixtures.write_bpe_files(tmp_path)
    table_bytes, total = 50_000 * 1024 * 2, 2 << 30
    header = {
        "other": {
            "dtype": "U8",
            "shape": [total - table_bytes],
            "data_offsets": [0, total - table_bytes],
        },
        TABLE: {
            "dtype": "BF16",
            "shape": [50_000, 1024],
            "data_offsets": [total - table_bytes, total],
        },
    }
    encoded = json.dumps(header).encode()
    with (tmp_path / "model.safetensors").open("wb") as file:
        file.write(len(encoded).to_bytes(8, "little") + encoded)
        file.truncate(file.tell() + total)
    code = f"""
import sys, numpy, conditioning
model = conditioning.load(sys.argv[1], table={TABLE!r}, device="cpu")
for ids in numpy.arange(50_000).reshape(-1, 1, 500):
    model.condition(conditioning.Tokens(ids, ids >= 0))
print({PEAK_MB})
"""
    assert float(run_python(code, tmp_path)) < 2 * table_bytes / 2**20 + 200


@pytest.mark.parametrize(
    ("inputs", "shape"),
    [
        ({"input_ids": "int64"}, ("batch", "time")),
        ({"input_ids": "int32", "attention_mask": "float32", "position_ids": "int64"}, (1, "time")),
        ({"input_ids": "int64", "attention_mask": "int64", "token_type_ids": "int32"}, (2, 64)),
    ],
)
def test_own_onnx(tmp_path, spec, inputs, shape, device):
    table = fixtures.write_onnx(tmp_path, spec, inputs, shape)
    model, texts = conditioning.load(tmp_path, device=device), [*fixtures.TEXTS, "a", "a", "a"]
    for text, row in zip(texts, real_rows(model.condition(texts)), strict=True):
        rows = table[model.tokenizer.encode(text)]
        assert error(row, rows + rows.mean(axis=0)) < 1e-5


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        ({"input_ids": "int64", "speaker": "float32"}, {}, "the input 'speaker'"),
        ({"input_ids": "int64"}, {"shape": (1, 64)}, "fixed length and no mask"),
        ({"input_ids": "int64"}, {"rows": 9}, "may not fit its table"),
    ],
)
def test_own_onnx_refusals(tmp_path, spec, inputs, options, message, capfd):
    fixtures.write_onnx(tmp_path, spec, inputs, **options)
    with pytest.raises(ValueError, match=message):
        conditioning.load(tmp_path, device="cpu")
    assert capfd.readouterr().err == ""
