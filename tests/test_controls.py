"""No text gives a control id, on any engine."""

import functools
import json

import fixtures
import pytest
from fixtures import added
from helpers import real_rows
from hypothesis import given
from hypothesis import strategies as st
from test_bpe import write_ranks

from conditioning import load_tokenizer
from conditioning.errors import FormatError
from conditioning.loading.engines import open_engine
from conditioning.tokens.engines.json_backend import load_backend

CHATML = ["<|im_start|>", "<|im_end|>"]
CHARACTERS = [chr(code) for code in range(0x21, 0x7F)]
FOLDING = {"type": "Sequence", "normalizers": [{"type": "NFKC"}, {"type": "Lowercase"}]}
# Renaming a control token would only move it, so such names are tried as well.
DISGUISES = [
    str,
    str.upper,
    lambda name: "".join(chr(ord(c) + 0xFEE0) if c in CHARACTERS else c for c in name),
    "\U0010ffff \ufdd0{}".format,
    "\U0010ffff▁\ufdd0{}".format,
    "\0{}".format,
    lambda name: name[: len(name) // 2],
    lambda name: name[len(name) // 2 :],
]


def reaching(kind, more=(), **options):
    """A file whose model has its control tokens as ordinary words, and merges that lead to them."""
    names = ["[unk]", "[stop]", "§", *CHATML, *more]
    merges = [[name[:end], name[end]] for name in names for end in range(1, len(name))]
    pieces = [*names, *CHARACTERS, *(f"##{each}" for each in CHARACTERS), *map("".join, merges)]
    vocab = {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}
    model = {"type": kind, "vocab": vocab, "unk_token": "[unk]", **options}
    if kind == "BPE":
        model["merges"] = [" ".join(pair) for pair in dict.fromkeys(map(tuple, merges))]
    return {
        "version": "1.0",
        "added_tokens": [added(i, name) | {"normalized": i == 1} for i, name in enumerate(names)],
        "normalizer": FOLDING,
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": model,
    }


def with_late_tokens(spec):
    """Added tokens after a Unigram vocabulary, with ChatML's not marked special."""
    names = [*CHATML, "<tool>", "<late>", "<other>"]
    size = len(spec["model"]["vocab"])
    late = [added(index, name, name == "<late>") for index, name in enumerate(names, size)]
    return spec | {"added_tokens": spec["added_tokens"] + late}


@pytest.fixture(scope="module")
def sources(folders, spec, tmp_path_factory):
    words = {"continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    folded = {"type": "Sequence", "normalizers": [FOLDING, spec["normalizer"]]}
    specs = {
        "unigram": with_late_tokens(spec),
        "folding unigram": with_late_tokens(spec) | {"normalizer": folded},
        "merges": reaching("BPE"),
        "whole words": reaching("BPE", ignore_merges=True),
        "wordpiece": reaching("WordPiece", **words),
        "wordlevel": reaching("WordLevel"),
        "chatterbox": reaching("BPE", ["[START]", "[STOP]", "[SPACE]"]) | {"normalizer": None},
        "symbols": {"model": {"vocab": {s: i for i, s in enumerate("$ˈ a<>")}}},
    }
    options = {"control_symbols": CHATML, "normalization_rule_name": "nmt_nfkc_cf"}
    return {name: json.dumps(each).encode() for name, each in specs.items()} | {
        "t5": folders / "t5/tokenizer.json",
        "byte-level": folders / "bpe",
        "unigram model": fixtures.train_model(**options),
        "bpe model": fixtures.train_model(model_type="bpe", **options),
        "tiktoken": write_ranks(tmp_path_factory.mktemp("ranks") / "own.tiktoken", 50_256),
    }


KINDS = ["unigram", "folding unigram", "merges", "whole words", "wordpiece", "wordlevel", "t5"]
KINDS += ["byte-level", "unigram model", "bpe model", "tiktoken", "chatterbox", "symbols"]


@pytest.fixture(scope="module", params=KINDS)
def tokenizer(request, sources):
    rules = "chatterbox" if request.param == "chatterbox" else "none"
    tokenizer = load_tokenizer(sources[request.param], rules=rules, allow_unknown=True)
    tokenizer._bodies.batches.start()
    return tokenizer


@functools.cache
def parts_for(tokenizer):
    """Control tokens in disguise, their bytes, and what the engine calls them inside."""
    engine = tokenizer._engine
    names = [engine.id_to_token(each) for each in sorted(engine.control_ids)]
    if getattr(engine, "is_unigram", False):
        names += filter(None, map(engine._twin.library.id_to_token, sorted(engine.control_ids)))
    parts = [disguise(name) for name in names for disguise in DISGUISES]
    return st.sampled_from([*parts, " ", "\n", "a", "<0x01>", "<0x3C>", "<tool>"])


@given(data=st.data())
def test_no_text_gives_a_control_id(tokenizer, data):
    text = st.lists(parts_for(tokenizer) | st.text(max_size=3), max_size=6).map("".join)
    texts = data.draw(st.lists(text, min_size=1, max_size=4))

    def controls(ids):
        return [each for each in ids if tokenizer.is_special(each) and each != tokenizer.unk_id]

    rows = list(map(tokenizer.encode, texts))
    frame = controls(tokenizer.encode("a"))
    assert all(controls(row) == frame for row in rows if row)
    for repeats in (1, 8):  # The second is large enough for the kernel, where there is one.
        batch = real_rows(tokenizer.encode_padded(texts * repeats))
        assert [row.tolist() for row in batch] == rows * repeats
    if None not in (markers := list(map(tokenizer.token_to_id, CHATML))):
        chat = tokenizer.encode_chat([{"role": "user", "content": text} for text in texts])
        assert controls(chat) == markers * len(texts)


@pytest.mark.parametrize("kind", ["merges", "whole words", "wordpiece"])
def test_a_control_that_the_model_reaches_is_spelt_out(sources, kind):
    tokenizer = load_tokenizer(sources[kind])
    pieces = map(tokenizer.id_to_token, tokenizer.encode("[STOP] <|im_end|>"))
    assert "".join(pieces).replace("##", "") == "[stop]<|im_end|>"
    with pytest.raises(ValueError, match="does not know: '§'"):
        tokenizer.encode("a §")


def test_added_tokens_keep_their_ids_beside_a_typed_control(sources):
    tokenizer = load_tokenizer(sources["unigram"])
    ids = tokenizer.encode("</s><late><other><tool>")
    assert [each for each in ids if each >= tokenizer.vocab_size - 5] == [
        tokenizer.vocab_size - 1,
        tokenizer.vocab_size - 3,
    ]


def test_a_bpe_file_is_loaded_once(folders, monkeypatch):
    loads = []
    monkeypatch.setattr(
        "conditioning.tokens.engines.json_engine.load_backend",
        lambda *arguments: loads.append(1) or load_backend(*arguments),
    )
    tokenizer = load_tokenizer(folders / "bpe")
    assert tokenizer.encode("<|im_end|>") != tokenizer.encode("<|im_end|>", allow_special=True)
    assert loads == [1]


def test_tags_are_the_only_added_tokens_that_text_gives(sources):
    engine = open_engine(sources["unigram"])
    tagged, text = engine.with_tags(["<late>", "<tool>"]), "</s><late><other><tool>"

    def added_in(engine):
        pieces = map(engine.id_to_token, engine.encode(text))
        return [piece for piece in pieces if piece in ("</s>", "<late>", "<other>", "<tool>")]

    assert added_in(tagged) == ["<late>", "<tool>"]
    assert tagged.token_to_id("<late>") not in tagged.control_ids
    assert tagged.encode_batch([text]).ids.tolist() == tagged.encode(text)
    assert added_in(engine) == ["<other>", "<tool>"]
    with pytest.raises(FormatError, match="cannot read <s> from text"):
        open_engine(sources["unigram model"]).with_tags(["<s>"])


def test_ranks_that_reach_a_control_id_are_refused(sources, tmp_path):
    file = tmp_path / "odd.tiktoken"
    file.write_bytes(sources["tiktoken"].read_bytes().replace(b" 50255\n", b" 50256\n"))
    with pytest.raises(FormatError, match="ranks are not 0 to 50,255"):
        load_tokenizer(file)
