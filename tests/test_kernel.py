import itertools
import json
import os
import pickle
from types import SimpleNamespace

import fixtures
import numpy as np
import pytest
from helpers import real_rows, run_python
from hypothesis import given
from hypothesis import strategies as st

from conditioning import load_tokenizer
from conditioning.tokens.engines.sentencepiece_engine import IS_RECENT, SentencePieceEngine
from conditioning.tokens.unigram import accelerated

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
REAL = [
    "llm-jp-3.model",
    "llm-jp-3.tokenizer.json",
    "pocket-english.model",
    "pocket-english.tokenizer.json",
]


@pytest.fixture(scope="module", params=["pocket", "irodori", "modernbert", "t5", "nfkc-model"])
def tokenizer(request, folders):
    name = "tokenizer.model" if request.param == "pocket" else "tokenizer.json"
    source = folders / request.param / name
    if request.param == "nfkc-model":
        options = {"normalization_rule_name": "nmt_nfkc", "remove_extra_whitespaces": True}
        source = fixtures.train_model(False, user_defined_symbols=["<|user|>"], **options)
    return started(load_tokenizer(source, allow_unknown=True))


@pytest.fixture(scope="module", params=REAL)
def real(request, reference):
    return started(load_tokenizer(reference / "data" / request.param))


def started(tokenizer):
    if isinstance(tokenizer._engine, SentencePieceEngine) and not IS_RECENT:
        pytest.skip("this sentencepiece is too old for the kernel")
    tokenizer._bodies.batches.start()
    return tokenizer


def share_handled(tokenizer, texts):
    """Assert that the kernel's ids are the engine's, and return the share that it took on."""
    (ids, lengths), left = tokenizer._bodies.batches.kernel.encode(texts)
    for row, own in enumerate(np.split(ids, np.cumsum(lengths)[:-1])):
        assert own.tolist() == ([] if row in left else tokenizer._engine.encode(texts[row]))
    return 1 - len(left) / len(texts)


def is_for_the_kernel(tokenizer, text):
    """What the docs say that it takes on."""
    if tokenizer.token_to_id("<0x00>") is not None:
        return "<|user|>" not in text
    # These two fixtures rewrite text first, and have no bytes for what they do not know.
    is_plain = text.isascii() and text.isprintable() and text == " ".join(text.split())
    return is_plain and "<" not in text and tokenizer.unk_id not in tokenizer.encode(text)


def test_takes_on_ordinary_text(tokenizer):
    assert share_handled(tokenizer, fixtures.ENGLISH[:4]) == 1


@given(texts=st.lists(TEXT, min_size=1, max_size=20))
def test_ids_equal_the_engines(tokenizer, texts):
    share_handled(tokenizer, texts)
    plain = [
        "".join(filter(str.isalpha, text.encode("ascii", "ignore").decode())) for text in texts
    ]
    expected = [text for text in [*texts, *plain] if is_for_the_kernel(tokenizer, text)]
    assert share_handled(tokenizer, [*expected, "the cat"]) == 1


@given(texts=st.lists(TEXT, min_size=1, max_size=20))
def test_ids_equal_the_engines_on_real_vocabularies(real, texts):
    assert share_handled(real, texts) == 1


@pytest.mark.parametrize(
    "piece",
    [{"▁ab": -4.5}, {"▁ab": -6.0}, {"▁ab": -5.39999}, {"▁ab": -4.5, "b▁a": -0.1}],
    ids=["wins", "loses", "wins until the sum is rounded", "loses to a piece across the space"],
)
def test_a_word_that_is_a_piece(piece_model, piece):
    started(load_tokenizer(piece_model))
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    model = ModelProto.FromString(piece_model)
    kept = [each for each in model.pieces if each.type != each.NORMAL]
    scores = {"▁": -7.0, "a": -7.0, "b": -2.2, "▁a": -3.2} | piece
    del model.pieces[:]
    model.pieces.extend(kept)
    for text, score in scores.items():
        model.pieces.add(piece=text, score=score)
    tokenizer = started(load_tokenizer(model.SerializeToString()))
    assert share_handled(tokenizer, ["ab", "ab abb  ab", " ".join(["ab"] * 600)]) == 1


@pytest.mark.parametrize("name", ["botchan.en.txt", "wagahai.ja.txt", "jsts.ja.txt"])
def test_reference_texts(real, reference, name):
    lines = (reference / "data" / name).read_text(encoding="utf-8").split("\n")
    for start in range(0, len(lines), 1000):
        assert share_handled(real, lines[start : start + 1000]) > 0.95


@pytest.mark.hub
@pytest.mark.parametrize("source", ["flan-t5-small", "google-t5/t5-small"])
def test_real_t5(reference, source):
    lines = (reference / "data/botchan.en.txt").read_text(encoding="utf-8").split("\n")
    assert share_handled(started(load_tokenizer(source, rules="t5")), lines) > 0.9


@pytest.mark.parametrize("max_len", [None, 2, 7, 3000])
def test_a_large_batch_equals_single_texts(tokenizer, max_len):
    odd = ["", " ", "a</s>", "<|user|>", "😀" * 30, "a " * 1100]
    texts = odd + fixtures.TEXTS * 90 + odd
    ids, mask = tokenizer.encode_padded(texts, max_len, truncate=True)
    assert ids.shape[1] == (max_len or max(map(tokenizer.count_tokens, set(texts))))
    alone = {
        text: tokenizer.encode_padded(text, ids.shape[1], truncate=True) for text in set(texts)
    }
    assert np.array_equal(ids, [alone[text].ids[0] for text in texts])
    assert np.array_equal(mask, [alone[text].mask[0] for text in texts])


def test_errors_name_the_row_of_the_batch(folders):
    strict, filler = started(load_tokenizer(folders / "t5")), ["a"] * 1000
    with pytest.raises(ValueError, match=r"text 1000 .*'猫'"):
        strict.encode_padded([*filler, "猫"])
    with pytest.raises(ValueError, match=r"text 1000 has \d+ tokens"):
        strict.encode_padded([*filler, fixtures.TEXTS[0]], 5)


def test_an_unfamiliar_normaliser_keeps_the_engine(spec):
    steps = [{"type": "Lowercase"}, *spec["normalizer"]["normalizers"]]
    changed = spec | {"normalizer": {"type": "Sequence", "normalizers": steps}}
    tokenizer = started(load_tokenizer(json.dumps(changed).encode()))
    rows = real_rows(tokenizer.encode_padded(["THE CAT"] * 1000))
    assert tokenizer._bodies.batches.kernel is None
    assert rows[0].tolist() == tokenizer.encode("the cat")


@pytest.mark.parametrize(("is_compiled", "calls"), [(True, 2), (False, 22)])
def test_starts_once_the_engine_has_spent_its_cost(spec, monkeypatch, is_compiled, calls):
    tokenizer, ticks = load_tokenizer(json.dumps(spec).encode()), itertools.count(0, 0.25)
    monkeypatch.setattr(accelerated, "time", SimpleNamespace(perf_counter=ticks.__next__))
    monkeypatch.setattr(accelerated, "_is_compiled", lambda: is_compiled)
    batches = tokenizer._bodies.batches
    for size in [16] * 30 + [300] * calls + [16]:
        tokenizer.encode_padded(["the cat"] * size)
    assert batches.kernel is None
    tokenizer.encode_padded(["the cat"] * 300)
    monkeypatch.setattr(batches.otherwise, "encode_batch", None)  # The kernel does it all now.
    assert real_rows(tokenizer.encode_padded(["a"] * 16))[0].tolist() == tokenizer.encode("a")
    assert pickle.loads(pickle.dumps(tokenizer)).encode_padded(["a"] * 16).mask.all()


def test_starts_within_one_long_batch(spec, monkeypatch):
    tokenizer = load_tokenizer(json.dumps(spec).encode())
    monkeypatch.setattr(accelerated, "time", SimpleNamespace(perf_counter=iter([0, 9]).__next__))
    rows = real_rows(tokenizer.encode_padded(fixtures.TEXTS * 1500))
    assert tokenizer._bodies.batches.kernel
    assert [row.tolist() for row in rows] == list(map(tokenizer.encode, fixtures.TEXTS)) * 1500


START = """
import sys, conditioning
from conditioning.tokens.unigram.accelerated import _is_compiled
tokenizer = conditioning.load_tokenizer(sys.argv[1])
if sys.argv[2:]:
    import resource, signal
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
was_compiled = _is_compiled()
tokenizer._bodies.batches.start()
assert tokenizer.encode_padded(["the cat"] * 999).ids[-1].tolist() == tokenizer.encode("the cat")
print(was_compiled, bool(tokenizer._bodies.batches.kernel))
"""


def test_a_full_or_damaged_cache_leaves_the_batch_to_the_engine(folders, tmp_path):
    def run(*full):
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return run_python(START, folders / "irodori/tokenizer.json", *full, env=env).split()

    pytest.importorskip("resource")
    assert run("no file can grow") == ["False", "False"]
    assert run() == ["False", "True"]
    for file in tmp_path.rglob("*.nb?"):
        file.write_bytes(b"")
    assert run() == ["True", "False"]
    assert all(file.stat().st_size for file in tmp_path.rglob("*.nbi")), "it is to mend itself"
