import json

import fixtures
import numpy as np
import pytest
from helpers import real_rows
from hypothesis import given
from hypothesis import strategies as st
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from conditioning import load_tokenizer
from conditioning.tokens.batch import KERNEL_BATCH

# Runs of one character tie between orders of the same pieces, and the last bit decides.
PARTS = st.sampled_from(
    [
        *"あああえ。 ▁\n\0-.a1é😀",
        "the",
        " the ",
        "  ",
        "</s>",
        "<0x41>",
        "<|user|>",
        "ー",
        "ハ",
        "m",
    ]
)
RUNS = st.builds(str.__mul__, PARTS, st.integers(1, 12))
TEXT = st.text(max_size=40) | st.lists(RUNS, max_size=8).map("".join)
REAL = ["llm-jp-3.model", "llm-jp-3.tokenizer.json", "pocket-english.model"]


@pytest.fixture(scope="module", params=["pocket", "irodori", "modernbert", "t5", "nfkc-model"])
def tokenizer(request, folders):
    source = folders / request.param
    if request.param == "nfkc-model":
        options = {"normalization_rule_name": "nmt_nfkc", "remove_extra_whitespaces": True}
        source = fixtures.train_model(False, user_defined_symbols=["<|user|>"], **options)
    return load_tokenizer(source, allow_unknown=True)


@pytest.fixture(scope="module", params=REAL)
def real(request, reference):
    return load_tokenizer(reference / "data" / request.param)


def share_handled(engine, texts):
    """Assert that the kernel's ids are the engine's, and return the share that it took on."""
    ids = np.zeros((len(texts), 4 * min(max(map(len, texts)), 2048) + 4), dtype=np.int64)
    lengths = engine.kernel.write(texts, ids, 0, ids.shape[1])
    for text, row, length in zip(texts, ids, lengths, strict=True):
        assert length < 0 or row[:length].tolist() == engine.encode(text), text
    return (lengths >= 0).mean()


def test_takes_on_ordinary_text(tokenizer):
    assert share_handled(tokenizer._engine, fixtures.ENGLISH[:4]) == 1


@given(texts=st.lists(TEXT, min_size=1, max_size=20))
def test_ids_equal_the_engines(tokenizer, texts):
    share_handled(tokenizer._engine, texts)


@given(texts=st.lists(TEXT, min_size=1, max_size=20))
def test_ids_equal_the_engines_on_real_vocabularies(real, texts):
    assert share_handled(real._engine, texts) == 1


@pytest.mark.parametrize(
    "piece",
    [{"▁ab": -4.5}, {"▁ab": -6.0}, {"▁ab": -5.39999}, {"▁ab": -4.5, "b▁a": -0.1}],
    ids=["wins", "loses", "wins until the sum is rounded", "loses to a piece across the space"],
)
def test_a_word_that_is_a_piece(piece_model, piece):
    model = ModelProto.FromString(piece_model)
    kept = [each for each in model.pieces if each.type != each.NORMAL]
    scores = {"▁": -7.0, "a": -7.0, "b": -2.2, "▁a": -3.2} | piece
    del model.pieces[:]
    model.pieces.extend(kept)
    for text, score in scores.items():
        model.pieces.add(piece=text, score=score)
    engine = load_tokenizer(model.SerializeToString())._engine
    assert share_handled(engine, ["ab", "ab abb  ab", " ".join(["ab"] * 600)]) == 1


@pytest.mark.parametrize("name", ["botchan.en.txt", "wagahai.ja.txt", "jsts.ja.txt"])
def test_reference_texts(real, reference, name):
    lines = (reference / "data" / name).read_text(encoding="utf-8").split("\n")
    for start in range(0, len(lines), 1000):
        assert share_handled(real._engine, lines[start : start + 1000]) > 0.95


@pytest.mark.hub
@pytest.mark.parametrize("source", ["flan-t5-small", "google-t5/t5-small"])
def test_real_t5(reference, source):
    lines = (reference / "data/botchan.en.txt").read_text(encoding="utf-8").split("\n")
    assert share_handled(load_tokenizer(source, rules="t5")._engine, lines) > 0.9


@pytest.mark.parametrize("max_len", [None, 2, 7, 9000])
def test_a_large_batch_equals_small_ones(tokenizer, max_len):
    # The emoji are short in characters and long in tokens, so the first guess of width fails.
    odd = ["", " ", "a</s>", "<|user|>", "😀" * 30, "a " * 1100 if max_len else "a"]
    texts = (fixtures.TEXTS * KERNEL_BATCH)[:KERNEL_BATCH] + odd
    ids, mask = tokenizer.encode_padded(texts, max_len, truncate=True)
    assert "kernel" in vars(tokenizer._engine)
    width = max_len or max(map(tokenizer.count_tokens, set(texts)))
    for rows in (slice(0, 600), slice(600, None)):
        expected = tokenizer.encode_padded(texts[rows], width, truncate=True)
        assert np.array_equal(ids[rows], expected.ids)
        assert np.array_equal(mask[rows], expected.mask)


def test_errors_name_the_row_of_the_batch(folders):
    strict, filler = load_tokenizer(folders / "t5"), ["a"] * KERNEL_BATCH
    with pytest.raises(ValueError, match=r"text 1000 .*'猫'"):
        strict.encode_padded([*filler, "猫"])
    with pytest.raises(ValueError, match=r"text 1000 has \d+ tokens"):
        strict.encode_padded([*filler, fixtures.TEXTS[0]], 5)


def test_an_unfamiliar_normaliser_keeps_the_engine(spec):
    steps = [{"type": "Lowercase"}, *spec["normalizer"]["normalizers"]]
    changed = spec | {"normalizer": {"type": "Sequence", "normalizers": steps}}
    tokenizer = load_tokenizer(json.dumps(changed).encode())
    rows = real_rows(tokenizer.encode_padded(["THE CAT"] * KERNEL_BATCH))
    assert tokenizer._engine.kernel is None
    assert rows[0].tolist() == tokenizer.encode("the cat")
