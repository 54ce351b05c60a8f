"""A model gets its own rules, however it is named."""

import json
import shutil

import fixtures
import onnx
import pytest
from helpers import FAMILIES

from conditioning import FormatError, load, load_tokenizer

TEXT = "「ｉt’s  a;b」"


def described(tokenizer):
    return repr(tokenizer), tokenizer.encode(TEXT), tokenizer.pad_id, tokenizer.language


@pytest.mark.parametrize("family", FAMILIES)
def test_load_tokenizer_of_a_folder_is_the_models(folders, family):
    alone = load_tokenizer(folders / family, allow_unknown=True)
    assert described(alone) == described(load(folders / family, allow_unknown=True).tokenizer)


def test_a_file_alone_and_none_are_bare(folders):
    assert load_tokenizer(folders / "irodori").normalize(TEXT) != TEXT
    assert load_tokenizer(folders / "irodori/tokenizer.json").normalize(TEXT) == TEXT
    assert load(folders / "irodori", rules="none").tokenizer.normalize(TEXT) == TEXT


def test_damaged_weights_matter_only_where_they_tell_the_rules(folders, tmp_path):
    folder = shutil.copytree(folders / "irodori", tmp_path / "clone")
    (folder / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(FormatError, match="LFS pointer"):
        load_tokenizer(folder)
    assert load_tokenizer(folder, rules="irodori").normalize("「a」") == "a"
    fixtures.write_json(folder / "config.json", {"model_type": "llama"})
    assert load_tokenizer(folder).normalize("「a」") == "「a」"


def pocket(folder, piece_model, name="model"):
    fixtures.write_pocket(folder, piece_model)
    return (folder / "english.safetensors").rename(folder / f"{name}.safetensors")


@pytest.mark.parametrize(
    ("folder", "file", "config"),
    [
        ("languages/french", "model", "french"),
        ("languages/german_24l", "model", "german_24l"),
        ("My-Spanish-voice", "model", "spanish"),
        ("dutch", "english_2026-01", "english_2026-01"),
    ],
)
def test_pocket_by_its_name(tmp_path, piece_model, folder, file, config):
    weights = pocket(tmp_path / folder, piece_model, file)
    for source in (weights, weights.parent):
        assert f"'pocket-tts/{config}'" in repr(load(source).tokenizer)


def test_pocket_that_nothing_tells(tmp_path, piece_model):
    weights = pocket(tmp_path / "voice", piece_model)
    with pytest.raises(ValueError, match="pass rules="):
        load(weights)
    assert load(weights, rules="pocket-tts/french").tokenizer.language == "fr"


@pytest.mark.parametrize(
    ("file", "config"), [("model", "english"), ("tts_b6369a24", "english_2026-01")]
)
def test_pocket_by_its_vocabulary(tmp_path, spec, file, config):
    pieces = [[f"<{index}>", -9.0] for index in range(4000)]
    for index, piece in ((2994, "▁Hello"), (578, "▁world"), (263, ".")):
        pieces[index][0] = piece
    folder = fixtures.write_checkpoint(tmp_path / "voice", {"flow_lm.conditioner.embed": (4001, 4)})
    model = spec["model"] | {"vocab": spec["model"]["vocab"][:260] + pieces[260:]}
    fixtures.write_json(folder / "tokenizer.json", spec | {"model": model})
    weights = (folder / "model.safetensors").rename(folder / f"{file}.safetensors")
    assert f"'pocket-tts/{config}'" in repr(load(weights).tokenizer)


def renamed_export(folder, spec, inputs, names):
    fixtures.write_onnx(folder, spec, inputs)
    model = onnx.load(folder / "encoder.onnx")
    for value in (*model.graph.input, *model.graph.output):
        value.name = names.get(value.name, value.name)
    for node in model.graph.node:
        for values in (node.input, node.output):
            values[:] = [names.get(name, name) for name in values]
    onnx.save(model, folder / "encoder.onnx")
    return folder


def test_others_exports(tmp_path, spec):
    ids = {"input_ids": "int64"}
    names = {"attention_mask": "mask", "hidden": "text_state"}
    irodori = load(renamed_export(tmp_path / "a", spec, ids | {"attention_mask": "bool"}, names))
    assert (irodori.tokenizer.normalize("「あ」"), irodori.tokenizer.bos_id) == ("あ", 1)
    names = {"input_ids": "token_ids", "hidden": "embeddings"}
    with pytest.raises(ValueError, match="pass rules="):
        load(renamed_export(tmp_path / "b", spec, ids, names))
    assert load(renamed_export(tmp_path / "german", spec, ids, names)).tokenizer.language == "de"


def test_the_tokenizer_one_folder_up(model, folders, tmp_path):
    folder = shutil.copytree(folders / "v4", tmp_path / "release")
    (folder / "variant").mkdir()
    (folder / "model.safetensors").rename(folder / "variant/model.safetensors")
    assert described(load(folder / "variant").tokenizer) == described(model("v4").tokenizer)


@pytest.mark.parametrize(
    ("module", "advice"),
    [("blocks.0.attention.wk", "load its base"), ("text_encoder.blocks.0.mlp.w1", "merge it")],
)
def test_advice_for_an_irodori_lora(tmp_path, module, advice):
    names = (f"base_model.model.{each}.lora_A" for each in (module, "blocks.0.attention.wq"))
    fixtures.write_checkpoint(tmp_path, dict.fromkeys(names, (2, 4)))
    (tmp_path / "model.safetensors").rename(tmp_path / "adapter_model.safetensors")
    (tmp_path / "adapter_config.json").write_text(json.dumps({"r": 2}))
    for source in (tmp_path, tmp_path / "adapter_model.safetensors"):
        with pytest.raises(FormatError, match=advice):
            load(source)


def test_a_given_tokenizer_keeps_its_choices(folders):
    given = load_tokenizer(folders / "pocket", language="de", spell_out="all")
    assert load(folders / "pocket", tokenizer=given).tokenizer.normalize("3") == "Drei."
    assert (
        load(folders / "pocket", tokenizer=given, language="fr").tokenizer.normalize("3")
        == "Trois."
    )


@pytest.mark.parametrize(
    "options", [{"language": "English"}, {"spell_out": "some"}, {"rules": "t55"}]
)
def test_a_wrong_option_is_refused_before_any_download(options):
    for loader in (load, load_tokenizer):
        with pytest.raises(ValueError, match=repr(*options.values())):
            loader("nobody/nothing", **options)
