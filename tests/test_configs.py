"""A config with a value of the wrong kind is a ValueError that names the file and the key."""

import json
import shutil

import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from conditioning.checkpoint.folders import FileRef, LocalFolder
from conditioning.encoders.families import read_spec
from conditioning.encoders.signatures import packed_graph
from conditioning.graph.precisions import FLOAT32

WRONG = {
    int: ["8", -1, 2.5, True, [1], 10**30],
    float: ["1.0", 0, -1.0, float("nan"), float("inf"), {}],
    str: [7, ["a"]],
    bool: ["false", 2],
    list: ["full_attention", [], ["other"] * 9],
    dict: [3, ["a"]],
}
# Keys that a backbone does not read, or that may be fractions.
SKIPPED = {"pad_token_id", "vocab_size", "query_pre_attn_scalar"}


def damaged(config):
    """Copies of a config with one value wrong in each, and the key of that value."""
    for key, value in config.items():
        if value is not None and key not in SKIPPED:
            zero = [0] * (type(value) is int and key != "eoi_token_index")
            yield from ((key, config | {key: wrong}) for wrong in WRONG[type(value)] + zero)
        if isinstance(value, dict):
            yield from ((name, config | {key: inner}) for name, inner in damaged(value))


def assert_refused(folder, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        build(folder)
    assert str(folder / "model.safetensors") in str(caught.value)


def build(folder):
    spec = read_spec(FileRef(LocalFolder(folder)), None)
    for side in filter(None, (spec, spec.caption)):
        packed_graph(side, FLOAT32)


@pytest.mark.parametrize("family", ["t5", "modernbert"])
def test_each_value_of_a_config_file(folders, tmp_path, family):
    folder = shutil.copytree(folders / family, tmp_path / family)
    for key, config in damaged(json.loads((folder / "config.json").read_text())):
        if key != "model_type":
            (folder / "config.json").write_text(json.dumps(config))
            assert_refused(folder, key)


@pytest.mark.parametrize("family", ["irodori", "v4", "v4-gemma"])
def test_each_value_of_the_metadata(folders, tmp_path, family):
    source = folders / family / "model.safetensors"
    tensors = load_file(source)
    with safe_open(source, "numpy") as file:
        metadata = file.metadata()
    for name, stored in metadata.items():
        for key, config in damaged(json.loads(stored)):
            if (name, key) != ("text_encoder_config_json", "max_position_embeddings"):
                save_file(tensors, tmp_path / source.name, metadata | {name: json.dumps(config)})
                assert_refused(tmp_path, key)


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("modernbert", {"num_attention_heads": 5}),
        ("modernbert", {"num_attention_heads": 32}),
        ("modernbert", {"layer_types": ["full_attention"]}),
        ("t5", {"relative_attention_max_distance": 8}),
        ("t5", {"num_layers": 10_000_000}),
    ],
)
def test_values_that_do_not_fit_together(folders, tmp_path, family, changes):
    folder = shutil.copytree(folders / family, tmp_path / family)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))
    assert_refused(folder, "|".join([*changes, "10000000 layers"]))
