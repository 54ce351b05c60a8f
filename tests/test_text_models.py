"""Qwen3-TTS, Chatterbox and Supertonic. Their ids and states on fixtures are in the goldens."""

import functools
import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import fixtures
import ml_dtypes
import numpy as np
import pytest
import text_model_fixtures
from helpers import error, json_lines, real_rows
from safetensors.numpy import load_file, save_file
from test_hub import downloads, files_of, hub  # noqa: F401
from text_model_fixtures import DIM, POSITIONS, WRITERS

from conditioning import load, load_tokenizer
from conditioning.checkpoint.catalog import catalog
from conditioning.runtime import layered_runner, table_runner
from conditioning.runtime.ort import ort

WITH_STATES = [name for name in WRITERS if name != "supertonic"]
TEXTS = ["the cat", "", "Hello there, all of you: it's late!", " \n", "A"]
MULTILINGUAL = "chatterbox-multilingual"
# The reference folders, with the ids that upstream gives to an unknown character.
REFERENCES = {
    "qwen3-tts-tiny": None,
    "chatterbox-tiny": 1,
    "chatterbox-multilingual-tiny": 1,
    "chatterbox-turbo-tiny": None,
    "supertonic-2": -1,
}
TYPED_CONTROLS = ("<|", "[START]", "[STOP]", "[SPACE]", "[en]", "[fr]", "<tts_")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("text-models")
    for name, write in WRITERS.items():
        write(root / name)
    return root


@pytest.fixture(scope="module")
def small(root):
    return functools.cache(lambda name, **options: load(root / name, device="cpu", **options))


@pytest.fixture
def released(root, tmp_path):
    """Chatterbox's repository, with Turbo's files too: three models, and what else speech takes."""
    folder = tmp_path / "released"
    for name in ("chatterbox", MULTILINGUAL, "chatterbox-turbo"):
        shutil.copytree(root / name, folder, dirs_exist_ok=True)
    for name in ("ve", "s3gen"):
        text_model_fixtures.write_weights(folder / f"{name}.safetensors", {"proj": (4, 4)})
    for name in ("conds.pt", "t3_cfg.pt", "mtl_tokenizer.json", "Cangjie5_TC.json"):
        (folder / name).write_text("unused")
    return folder


def pieces(tokenizer, text, **options):
    return [tokenizer.id_to_token(each) for each in tokenizer.encode(text, **options)]


@pytest.mark.parametrize(("name", "unknown"), REFERENCES.items())
def test_reference_rows(reference, name, unknown):
    in_language = functools.cache(
        lambda language: load_tokenizer(reference / name, language=language, spell_out="none")
    )
    rows, equal = json_lines(reference / name / "expected.jsonl"), 0
    for row in rows:
        tokenizer, text = in_language(row.get("language")), row["text"]
        if unknown in row["ids"]:
            with pytest.raises(ValueError, match="does not know"):
                tokenizer.encode(text)
        elif any(control in text for control in TYPED_CONTROLS):
            assert tokenizer.encode(text, allow_special=True) == row["ids"], text
        else:
            assert tokenizer.encode(text) == row["ids"], text
            equal += 1
    assert equal > len(rows) / 2


@pytest.mark.parametrize("name", WRITERS)
def test_blank_text_has_no_tokens_not_even_a_templates(small, name):
    model = small(name)
    for side in filter(None, (model, model.caption)):
        for blank in ("", " ", "\n\t\u3000"):
            assert side.tokenizer.encode(blank) == []
            assert side.encode_padded(blank).ids.shape == (1, 0)
        ids, mask = side.encode_padded(["", "the cat", " \n"])
        assert mask.any(axis=1).tolist() == [False, True, False]
        assert side.tokenizer.decode(ids[0]) == ""
        if name in WITH_STATES:
            assert side.condition("").states.shape == (1, 0, DIM)
            assert side.condition([]).states.shape == (0, 0, DIM)
            assert not side.condition(" ", max_len=9).states.any()


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("qwen3-tts", "<|im_end|>"),
        ("qwen3-tts", "<|im_start|>"),
        ("chatterbox", "[STOP]"),
        ("chatterbox", "[SPACE]"),
        ("chatterbox", "[fr]"),
        (MULTILINGUAL, "[en]"),
        (MULTILINGUAL, "[ko]"),
        ("chatterbox-turbo", "<|endoftext|>"),
    ],
)
def test_a_typed_control_token_stays_text(small, name, typed):
    tokenizer, text = small(name).tokenizer, f"The cat{typed} sat on a mat."
    usual = pieces(tokenizer, text.replace(typed, "")).count(typed)
    assert pieces(tokenizer, text).count(typed) == usual
    assert tokenizer.encode_padded([text] * 70).ids.tolist() == [tokenizer.encode(text)] * 70
    assert typed in tokenizer.decode(tokenizer.encode(text))
    assert pieces(tokenizer, text, allow_special=True).count(typed) == usual + 1


def test_tags_and_spaces_are_tokens(small):
    expected = ["[START]", "O", "[SPACE]", "[laughter]", "[sigh]", "[SPACE]", "cat", ".", "[STOP]"]
    assert pieces(small("chatterbox").tokenizer, "o  [laughter][sigh] cat") == expected
    assert "[laughter]" in pieces(small(MULTILINGUAL).tokenizer, "o [Laughter]")
    turbo = small("chatterbox-turbo").tokenizer
    assert pieces(turbo, "o [clear throat] a") == ["O", "Ġ", "[clear throat]", "Ġ", "a", "."]


def test_a_leading_newline_fuses_with_qwens_template(small):
    tokenizer, opening = small("qwen3-tts").tokenizer, ["<|im_start|>", *"assistant"]
    closing = ["<|im_end|>", "Ċ", *opening, "Ċ"]
    assert pieces(tokenizer, "A") == [*opening, "Ċ", "A", *closing]
    assert pieces(tokenizer, "\nA") == [*opening, "ĊĊ", "A", *closing]
    assert tokenizer.decode(tokenizer.encode("\nA")) == "\nA"


def test_qwens_instruction_is_its_caption(small):
    model = small("qwen3-tts")
    expected = ["<|im_start|>", "u", "s", "er", "Ċ", "A", "<|im_end|>", "Ċ"]
    assert pieces(model.caption.tokenizer, "A") == expected
    assert error(model.caption.condition("A").states[0, 5], model.condition("A").states[0, 11]) == 0
    assert pieces(pickle.loads(pickle.dumps(model.caption)).tokenizer, "A") == expected
    assert small("chatterbox").caption is None


def test_a_language_fills_the_template(small):
    assert pieces(small(MULTILINGUAL).tokenizer, "A")[:3] == ["[START]", "[en]", "a"]
    assert pieces(small(MULTILINGUAL, language="de_AT").tokenizer, "A")[:2] == ["[START]", "[de]"]
    assert "".join(pieces(small("supertonic", language="es").tokenizer, "A")) == "<es>A.</es>"
    french = small(MULTILINGUAL, language="fr")
    states = small(MULTILINGUAL).condition(french.encode_padded("ça")).states
    assert np.array_equal(states, french.condition("ça").states)


@pytest.mark.parametrize(
    ("name", "language", "listed"),
    [
        (MULTILINGUAL, "zh", "ar, da, de, .*, sw, tr"),
        (MULTILINGUAL, "ja", "ar, da, de, .*, sw, tr"),
        ("chatterbox", "fr", "en"),
        ("chatterbox-turbo", "fr", "en"),
        ("supertonic", "ja", "en, es, fr, ko, pt"),
    ],
)
def test_a_language_that_it_lacks_is_refused(root, name, language, listed):
    for loader in (load, load_tokenizer):
        with pytest.raises(ValueError, match=f"'{language}'; they have {listed}$"):
            loader(root / name, language=language)


@pytest.mark.parametrize("name", ["chatterbox", MULTILINGUAL, "supertonic"])
def test_an_unknown_character_is_an_error(small, name):
    with pytest.raises(ValueError, match=r"text 1 .* does not know: '猫'"):
        small(name).encode_padded(["the cat", "the 猫 is on a mat"])


@pytest.mark.parametrize("name", WRITERS)
def test_loads_by_folder_or_file_and_pickles(root, small, name):
    file = next((root / name).glob("*.safetensors"), root / name / "onnx/unicode_indexer.json")
    model = small(name)
    expected = model.encode_padded(TEXTS).ids
    others = [load(file), load_tokenizer(file), load_tokenizer(root / name)]
    for other in (*others, *pickle.loads(pickle.dumps([model, model.tokenizer]))):
        assert np.array_equal(other.encode_padded(TEXTS).ids, expected)


def test_a_folder_with_several_chatterboxes(released, small):
    sources = {
        released: "chatterbox",
        released / "t3_cfg.safetensors": "chatterbox",
        released / "t3_mtl23ls_v2.safetensors": MULTILINGUAL,
        released / "t3_turbo_v1.safetensors": "chatterbox-turbo",
    }
    for source, name in sources.items():
        assert np.array_equal(load(source).condition(TEXTS)[0], small(name).condition(TEXTS)[0])
        assert load_tokenizer(source).encode("a b") == small(name).tokenizer.encode("a b")


def test_another_variants_tokenizer_is_refused(released):
    with pytest.raises(ValueError, match="does not fit the table"):
        load(released / "t3_mtl23ls_v2.safetensors", tokenizer=released / "tokenizer.json")


BY_NAME = """
import json, sys, conditioning
loaded = getattr(conditioning, sys.argv[1])
print(json.dumps([loaded(name).encode_padded("the cat").ids.tolist() for name in sys.argv[2:]]))
"""


def test_a_catalog_name_downloads_only_the_files_in_use(hub, root, released, small):  # noqa: F811
    for name in WRITERS:
        folder = released if name.startswith("chatterbox") else root / name
        hub.repos[catalog()[name].weights.repo] = files_of(folder)
    expected = [small(name).encode_padded("the cat").ids.tolist() for name in WRITERS]
    assert json.loads(hub.run(BY_NAME, "load_tokenizer", *WRITERS)) == expected
    assert not any(name.endswith(".safetensors") for name in downloads(hub))
    assert json.loads(hub.run(BY_NAME, "load", *WRITERS)) == expected
    used = [file for name in WRITERS for file in files_of(root / name)]
    assert sorted(name.partition("/")[2] for name in downloads(hub)) == sorted(used)


def test_a_tokenizer_by_repository_is_that_of_the_variant(hub, released, small):  # noqa: F811
    repo = catalog()["chatterbox"].weights.repo
    hub.repos[repo] = files_of(released)
    found = hub.run(BY_NAME, "load_tokenizer", repo, f"{repo}/t3_mtl23ls_v2.safetensors")
    names = "chatterbox", MULTILINGUAL
    assert json.loads(found) == [small(n).encode_padded("the cat").ids.tolist() for n in names]
    assert not any(name.endswith(".safetensors") for name in downloads(hub))


@pytest.mark.parametrize("name", WITH_STATES)
def test_only_the_tensors_in_use_are_read(root, small, tmp_path, name):
    """Reading any of the others would be refused, since they are not floats."""
    (file,) = shutil.copytree(root / name, tmp_path / name).glob("*.safetensors")
    others = dict.fromkeys(["speech_emb.weight", "talker.codec_head.weight"], np.ones(3, np.int8))
    save_file(load_file(file) | others, file)
    assert np.array_equal(load(file).condition(TEXTS)[0], small(name).condition(TEXTS)[0])


def test_chatterboxs_tokenizer_alone_keeps_its_spaces(root):
    file = root / "chatterbox/tokenizer.json"
    for tokenizer in (load_tokenizer(file), pickle.loads(pickle.dumps(load_tokenizer(file)))):
        for gap in (" ", "\n", "\r\n", "\t", "\xa0"):
            assert pieces(tokenizer, f"the{gap}cat") == ["the", "[SPACE]", "cat"]
        text = " the cat  sat[SPACE]on a mat "
        assert tokenizer.decode(tokenizer.encode(text)) == text
        assert tokenizer.encode_padded([text, text]).ids[1].tolist() == tokenizer.encode(text)


def test_a_space_token_is_left_alone_where_spaces_survive(spec):
    size = len(spec["model"]["vocab"])
    with_token = spec | {"added_tokens": [*spec["added_tokens"], fixtures.added(size, "[SPACE]")]}
    assert size not in load_tokenizer(json.dumps(with_token).encode()).encode("the cat")


@pytest.mark.parametrize(
    ("name", "spoken"),
    [
        ("qwen3-tts", "the cat:  hello"),
        ("chatterbox", "The cat, hello."),
        (MULTILINGUAL, "the cat, hello."),
        ("chatterbox-turbo", "The cat, hello."),
        ("supertonic", "the cat: hello."),
    ],
)
def test_decoding_and_truncation_know_the_template(small, name, spoken):
    tokenizer, text = small(name).tokenizer, "the cat:  hello"
    whole = tokenizer.encode(text)
    assert tokenizer.decode(whole) == spoken
    assert tokenizer.decode(tokenizer.encode_padded(text, 60).ids[0]) == spoken
    width = len(whole) - 2
    with pytest.raises(ValueError, match=f"has {len(whole)} tokens, but max_len is {width}"):
        tokenizer.encode_padded(text, width)
    cut = tokenizer.encode_padded(text, width, truncate=True).ids[0].tolist()
    assert spoken.startswith(tokenizer.decode(cut))
    assert "the cat" in tokenizer.decode(cut).lower() != spoken.lower()
    assert cut[-1] == (whole[width - 1] if tokenizer.eos_id is None else whole[-1])
    assert tokenizer.encode_padded(["A", text], width, truncate=True).ids[1].tolist() == cut
    assert tokenizer.pad([whole], width, truncate=True).ids.tolist() == [cut]


def test_truncation_never_cuts_into_a_templates_text(small, root, tmp_path):
    model = small("qwen3-tts")
    around = model.tokenizer.count_tokens("A") - 1
    with pytest.raises(ValueError, match=f"the tokens around a text are {around}"):
        model.encode_padded("the cat", around - 1, truncate=True)
    (rules := tmp_path / "own.toml").write_text('[[rules]]\ntemplate = "Q:{text} A:<|im_end|>"')
    tokenizer = load_tokenizer(root / "qwen3-tts", rules=rules)
    for tokens in (
        tokenizer.encode_padded(["x", "xyzw"], 8, truncate=True),
        tokenizer.pad(map(tokenizer.encode, ["x", "xyzw"]), 8, truncate=True),
    ):
        assert [row.tolist() for row in real_rows(tokens)] == [*map(tokenizer.encode, ["x", "xy"])]


def test_the_positions_are_chatterboxs_limit(small):
    model, text = small("chatterbox"), "x" * (POSITIONS - 3)
    assert model.condition(text).states.shape == (1, POSITIONS, DIM)
    with pytest.raises(ValueError, match=f"the model's limit is {POSITIONS}"):
        model.condition(f"{text}x")
    states, mask = model.condition([f"{text}x", "A"], POSITIONS + 5, truncate=True)
    assert mask.sum(axis=1).tolist() == [POSITIONS, 4]
    assert not states[~mask].any()


@pytest.mark.parametrize(
    ("name", "budget"),
    [
        ("qwen3-tts", 96),
        ("chatterbox", 190),
        (MULTILINGUAL, 220),
        ("chatterbox-turbo", 70),
        ("supertonic", 300),
    ],
)
def test_chunks_fill_the_budget_with_the_template_counted(small, name, budget):
    tokenizer, text = small(name).tokenizer, "The cat woke up. " * 80
    chunks = tokenizer.split(text)
    assert " ".join(chunk.text for chunk in chunks) == text.strip()
    assert [chunk.n_tokens for chunk in chunks] == [tokenizer.count_tokens(c.text) for c in chunks]
    assert budget - 20 < max(chunk.n_tokens for chunk in chunks) <= budget


@pytest.mark.parametrize("name", WITH_STATES)
def test_a_row_is_the_same_alone_in_a_batch_and_in_an_export(root, small, command, tmp_path, name):
    model = small(name)
    states, mask = model.condition(TEXTS, 70)
    assert not states[~mask].any()
    for text, row in zip(TEXTS, real_rows((states, mask)), strict=True):
        assert np.array_equal(load(root / name).condition(text).states[0], row)
    command("export", "--model", root / name, "--output", tmp_path / "out.onnx")
    session = ort.InferenceSession(tmp_path / "out.onnx", providers=["CPUExecutionProvider"])
    for width in (70, POSITIONS + 5):
        (exported,) = session.run(None, model.encode_padded(TEXTS, width)._asdict())
        assert error(exported, model.condition(TEXTS, width).states) < 1e-5


@pytest.mark.parametrize("name", ["qwen3-tts", "chatterbox-turbo"])
@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
def test_a_large_table_is_read_where_it_lies(root, tmp_path, monkeypatch, name, dtype):
    (file,) = shutil.copytree(root / name, tmp_path / name).glob("*.safetensors")
    save_file({key: tensor.astype(dtype) for key, tensor in load_file(file).items()}, file)
    expected = load(file).condition(TEXTS).states
    monkeypatch.setattr(table_runner, "_HELD_VALUES", 0)
    assert error(load(file).condition(TEXTS).states, expected) < 1e-6


def test_remembered_tokens_outgrow_their_cache_among_threads(root, small, monkeypatch):
    texts = [text_model_fixtures.ASCII[at : at + at % 40 + 1] for at in range(90)] * 3
    expected = real_rows(small("qwen3-tts").condition(texts))
    monkeypatch.setattr(layered_runner, "_CACHED_VALUES", 30 * DIM)
    model = load(root / "qwen3-tts")
    model.condition("A").states.fill(0)  # A result is the caller's own.
    with ThreadPoolExecutor(4) as pool:
        for result, row in zip(pool.map(model.condition, texts), expected, strict=True):
            assert np.array_equal(result.states[0], row)


@pytest.mark.parametrize("text", ["the cat", "", []])
@pytest.mark.parametrize("method", ["condition", "embed"])
def test_supertonic_says_why_it_has_no_states(small, method, text):
    with pytest.raises(ValueError, match=r"ids only, by encode_padded.*: .* depends on the voice"):
        getattr(small("supertonic"), method)(text)


def test_supertonic_has_no_export(root, command, tmp_path):
    arguments = "--model", root / "supertonic", "--output", tmp_path / "out.onnx"
    assert "ids only" in command("export", *arguments, fails=True)
