"""Piper and Kokoro on small graphs: phonemes, ids, states and the remainder."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from fixtures import ENGLISH
from helpers import error, real_rows, run_python
from hypothesis import given
from hypothesis import strategies as st
from voice_fixtures import WIDTH, write_kokoro, write_piper

from conditioning import FormatError, TextError, load, load_tokenizer
from conditioning.runtime.ort import ort

UPSTREAM = json.loads((Path(__file__).parent / "goldens/phonemes.json").read_bytes())
both = pytest.mark.parametrize("family", ["piper", "kokoro"])


@pytest.fixture(scope="module")
def voices(tmp_path_factory):
    root = tmp_path_factory.mktemp("voices")
    german = {"espeak": {"voice": "de"}, "language": {"code": "de_DE"}}
    return {
        "piper": write_piper(root / "piper"),
        "german": write_piper(root / "german", **german),
        "kokoro": write_kokoro(root / "kokoro"),
    }


@pytest.fixture(scope="module")
def tokenizers(voices):
    return {name: load_tokenizer(file) for name, file in voices.items()}


@pytest.mark.parametrize(
    ("family", "language"), [("piper", "en"), ("kokoro", "en"), ("kokoro", "en-gb")]
)
def test_phonemes_are_upstreams(voices, family, language):
    tokenizer = load_tokenizer(voices[family], language=language, spell_out="none")
    for text, expected in zip(UPSTREAM["texts"], UPSTREAM[f"{family} {language}"], strict=True):
        assert tokenizer.normalize(text) == expected["phonemes"]


def test_rows(tokenizers):
    piper, kokoro = tokenizers["piper"], tokenizers["kokoro"]
    assert "".join(map(piper.id_to_token, piper.encode("Hi."))) == "^_h_ˈ_a_ɪ_._$"
    assert "".join(map(kokoro.id_to_token, kokoro.encode("Hi."))) == "$hˈaɪ.$"
    for tokenizer in (piper, kokoro):
        ids, mask = tokenizer.encode_padded(["Hi.", " ", ENGLISH[0]])
        assert real_rows((ids, mask))[2].tolist() == tokenizer.encode(ENGLISH[0])
        assert list(map(tokenizer.decode, ids[:2])) == ["hˈaɪ.", ""]


@both
def test_a_row_is_the_same_alone_and_in_a_batch(voices, family, device):
    model, texts = load(voices[family], device=device), ["", *ENGLISH[:4], "Hi.", "Hi there."]
    states, mask = batch = model.condition(texts, 200)
    assert model.dim == WIDTH * (3 if family == "piper" else 2)
    assert not states[~mask].any()
    for text, row in zip(texts, real_rows(batch), strict=True):
        assert error(row, model.condition(text).states[0]) < 1e-5
    assert model.condition("").states.shape == (1, 0, model.dim)
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.condition(texts, 200).states, states)


@both
def test_the_remainder_gives_the_whole_graphs_audio(command, voices, family, tmp_path):
    command("export", "--model", voices[family], "--remainder", "--output", tmp_path / "rest.onnx")
    model = load(voices[family], device="cpu")
    ids, condition = model.encode_padded(ENGLISH[0]).ids, model.condition(ENGLISH[0])
    own, text = {"scales": np.float32([0, 2, 0])}, {"input": ids, "input_lengths": [ids.size]}
    if family == "kokoro":
        own = {"style": np.ones((1, WIDTH), np.float32), "speed": np.float32([2])}
        text = {"input_ids": ids}
    whole, rest = (
        ort.InferenceSession(file, providers=["CPUExecutionProvider"])
        for file in (voices[family], tmp_path / "rest.onnx")
    )
    assert {each.name for each in rest.get_inputs()} == {"states", "mask", *own}
    assert (
        error(rest.run(None, condition._asdict() | own)[0], whole.run(None, text | own)[0]) < 1e-6
    )
    facts = json.loads(rest.get_modelmeta().custom_metadata_map["conditioning.voice"])
    assert facts["sample_rate"] == (16_000 if family == "piper" else 24_000)


def test_the_text_side_exports_and_other_models_have_no_remainder(
    command, voices, folders, tmp_path
):
    output = ["--output", tmp_path / "x.onnx"]
    assert "no remainder" in command(
        "export", "--model", folders / "t5", "--remainder", *output, fails=True
    )
    command("export", "--model", voices["piper"], *output)
    model = load(voices["piper"], device="cpu")
    session = ort.InferenceSession(tmp_path / "x.onnx", providers=["CPUExecutionProvider"])
    (states,) = session.run(None, model.encode_padded(ENGLISH[:2])._asdict())
    assert error(states, model.condition(ENGLISH[:2]).states) < 1e-6


def test_a_graph_without_those_tensors_gives_ids(command, tokenizers, tmp_path):
    model = load(write_piper(tmp_path, prefix="other/"))
    assert model.encode_padded("Hi.").ids.tolist() == [tokenizers["piper"].encode("Hi.")]
    with pytest.raises(ValueError, match=r"ids only.*voice.onnx has no tensor /enc_p/"):
        model.condition("Hi.")
    arguments = ["--model", tmp_path, "--remainder", "--output", tmp_path / "x"]
    assert "ids only" in command("export", *arguments, fails=True)
    (tmp_path / "texts.txt").write_text("Hi.")
    corpus = ["--model", tmp_path, "--input", tmp_path / "texts.txt", "--output", tmp_path / "x"]
    assert "--ids-only" in command("encode", *corpus, fails=True)


def test_tokenizes_without_weights(tokenizers, tmp_path):
    write_piper(tmp_path / "piper").unlink()
    write_kokoro(tmp_path / "kokoro").unlink()
    for family, name in (("piper", "voice.onnx.json"), ("kokoro", "tokenizer.json")):
        for source in (tmp_path / family, tmp_path / family / name):
            assert load_tokenizer(source).encode("A cat.") == tokenizers[family].encode("A cat.")


def test_each_voice_of_a_folder_has_its_own_config(tmp_path):
    write_piper(tmp_path, "a")
    german = write_piper(tmp_path, "b", espeak={"voice": "de"}, language={"code": "de_DE"})
    assert load(german).tokenizer.normalize("Wein") == "vˈaɪn"
    (tmp_path / "b.onnx.json").unlink()
    with pytest.raises(FileNotFoundError, match=r"has no b\.onnx\.json"):
        load(german)


def test_phoneme_types(tmp_path):
    with pytest.raises(FormatError, match="phoneme_type 'pinyin'"):
        load(write_piper(tmp_path, phoneme_type="pinyin"))
    with pytest.raises(FormatError, match=r"voice\.onnx\.json is not a whole table"):
        load(write_piper(tmp_path, phoneme_id_map={"a": [1]}))
    text = load_tokenizer(write_piper(tmp_path, phoneme_type="text"))
    assert "".join(map(text.id_to_token, text.encode("õ\nb"))) == "^_o_\u0303_ _b_$"
    with pytest.raises(TextError, match="does not know: 'Q'"):
        text.encode("Q")


def test_vowel_clusters(tmp_path):
    symbols = {symbol: [index] for index, symbol in enumerate([*"_^$hˈaɪ", "aɪ"])}
    file = write_piper(tmp_path, phoneme_id_map=symbols, vowel_clusters=[["a", "ɪ"]])
    assert load_tokenizer(file).encode_padded(["Hi"]).ids.tolist() == [[1, 0, 3, 0, 4, 0, 7, 0, 2]]


@both
def test_rules_for_phonemes(voices, tokenizers, family):
    raw, words = load_tokenizer(voices[family], rules=f"{family}-phonemes"), tokenizers[family]
    assert raw.encode(words.normalize(ENGLISH[1])) == words.encode(ENGLISH[1])
    with pytest.raises(TextError, match=r"does not know: '\$'"):
        raw.encode("a$b")
    with pytest.raises(ValueError, match="cannot be spelt out"):
        load_tokenizer(voices[family], rules=f"{family}-phonemes", spell_out="all")


def test_languages(voices, tokenizers):
    def said(family, language):
        return load_tokenizer(voices[family], language=language).normalize("bath water")

    assert said("kokoro", None) == said("kokoro", "en_US") == "bˈæθ wˈɔːɾɚ"
    # The voice's config names its own in espeak-ng, whatever its locale is.
    assert said("kokoro", "en-GB") == said("piper", None) == said("piper", "en-gb") == "bˈaθ wˈɔːtə"
    assert said("piper", "de") == tokenizers["german"].normalize("bath water")
    with pytest.raises(ValueError, match="lack the language 'fr'; they have en, en-gb"):
        said("kokoro", "fr")
    with pytest.raises(ValueError, match="no voice for the language 'qq'"):
        said("piper", "qq")


@both
@pytest.mark.parametrize("word", ["東京", "Привет", "नमस्ते", "ᚠ", "ệ", "Ａ"])
def test_a_script_that_the_voice_cannot_read(voices, tokenizers, family, word):
    with pytest.raises(TextError, match=f"text 1 has characters .*'{word[0]}'"):
        tokenizers[family].encode_padded(["Fine.", f"In {word} today."])
    lenient = load_tokenizer(voices[family], allow_unknown=True)
    said = lenient.decode(lenient.encode(f"cat {word} dog"))
    assert said.split() == [lenient.normalize("cat"), lenient.normalize("dog")]


@both
def test_accents_and_greek_symbols_are_read(tokenizers, family):
    assert len(tokenizers[family].decode(tokenizers[family].encode("café Ștefan π")).split()) == 3


@both
def test_text_does_not_steer_espeak(tokenizers, family):
    say = tokenizers[family].normalize
    before = say("Well, no.")
    assert say("[[h@loU]]") == say("h@loU") != say("hello")
    assert say("a \x01B1 b\x00 cat") == say("a B1 b cat")
    assert say("Well, no.") == before


@both
@pytest.mark.parametrize("word", ["777777", "WWW", "cat"])
def test_a_very_long_clause_loses_no_word(tokenizers, family, word):
    say = tokenizers[family].normalize
    assert len(say(f"{word} " * 400).split()) == 400 * len(say(word).split())


@both
@pytest.mark.parametrize(
    ("text", "sound", "count"),
    [
        ("7" * 90, "ɛv", 90),
        ("7" * 12 + "." + "7" * 20, "ɛv", 32),
        ("7" * 12 + "." + "7" * 7, "ɛv", 19),
        (".".join(["7" * 9] * 9), "ɛv", 81),
        ("w" * 50, "bə", 50),
    ],
)
def test_a_very_long_word_loses_nothing(tokenizers, family, text, sound, count):
    assert tokenizers[family].normalize(text).count(sound) == count


@given(first=st.text('aI.,?"— 1é\n', max_size=8), second=st.sampled_from(["x", "Go on.", ". a"]))
def test_a_text_does_not_depend_on_the_one_before(tokenizers, first, second):
    say = tokenizers["piper"].normalize
    expected = say("Plain words") and say(second)
    say(first)
    assert say(second) == expected


@both
@given(text=st.text(max_size=30))
def test_any_text_is_encoded_or_refused_by_name(tokenizers, family, text):
    try:
        ids = tokenizers[family].encode(text)
    except TextError as refusal:
        assert "does not know" in str(refusal)  # noqa: PT017
    else:
        assert tokenizers[family].eos_id not in ids[1:-1]


def test_eight_threads_with_two_voices(tokenizers):
    jobs = [(tokenizers[name], text) for text in ENGLISH[:4] * 12 for name in ("piper", "german")]
    expected = [tokenizer.encode(text) for tokenizer, text in jobs]
    assert expected[0] != expected[1]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda job: job[0].encode(job[1]), jobs)) == expected


@both
def test_splits_within_the_models_limit(tokenizers, family):
    tokenizer = tokenizers[family]
    chunks = tokenizer.split(" ".join(ENGLISH[:4] * 12))
    assert len(chunks) > 5
    assert all(chunk.n_tokens == tokenizer.count_tokens(chunk.text) <= 512 for chunk in chunks)
    with pytest.raises(ValueError, match="over the model's limit"):
        tokenizer.split("a", 9000)


def test_without_the_extra(voices):
    code = """
import sys, conditioning
sys.modules["espeakng_loader"] = None
print(len(conditioning.load_tokenizer(sys.argv[1], rules="piper-phonemes").encode("a")))
try:
    conditioning.load_tokenizer(sys.argv[1])
except ImportError as error:
    print(error)
"""
    count, message = run_python(code, voices["piper"]).splitlines()
    assert count == "5"
    assert "extra `phonemes`" in message
