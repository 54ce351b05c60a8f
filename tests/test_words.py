"""Texts that are cut into remembered words, or joined in a batch, keep the library's ids."""

import json

import fixtures
import pytest
import tokenizers
from helpers import real_rows
from hypothesis import given
from hypothesis import strategies as st

from conditioning import load_tokenizer
from conditioning.tokens import word_cache
from conditioning.tokens.engines.json_backend import IS_COMPILED

WORD = st.sampled_from(
    [*"a1.'é\u0301猫\n\u00a0▁", "", "the", "12", "'s", "ll", "The", "<tool_call>", "a<|user|>"]
)
WORDS = st.lists(st.lists(WORD, min_size=1, max_size=3).map("".join), max_size=6).map(" ".join)
METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
BYTES = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": True}


def cutters(*steps):
    return {"pre_tokenizer": {"type": "Sequence", "pretokenizers": list(steps)}}


def typed(name, **flags):
    return lambda spec: {
        "added_tokens": [fixtures.added(len(spec["model"]["vocab"]), name, False) | flags]
    }


# A fixture, a change to its file, and whether its words are remembered.
CASES = {
    "qwen2": ("bpe", {}, True),
    "gpt2": ("bpe", cutters(BYTES), True),
    "prefix space": ("bpe", cutters(BYTES | {"add_prefix_space": True}), True),
    "digits": ("bpe", cutters({"type": "Digits", "individual_digits": True}, BYTES), True),
    "no pattern": ("bpe", cutters(BYTES | {"use_regex": False}), False),
    "token of two words": ("bpe", typed("a the"), False),
    "that, not normalised": ("bpe", lambda s: typed("a the")(s) | {"normalizer": None}, True),
    "token that strips": ("bpe", typed("12", rstrip=True), False),
    "t5": ("t5", {}, True),
    "t5 at whitespace": ("t5", cutters({"type": "WhitespaceSplit"}, METASPACE), True),
    "prepend": ("t5", {"normalizer": {"type": "Prepend", "prepend": "▁"}}, True),
    "first only": ("t5", {"pre_tokenizer": METASPACE | {"prepend_scheme": "first"}}, False),
    "token beside a space": ("t5", typed("12"), False),
    "llm-jp": ("irodori", {}, False),
    "modernbert-ja": ("modernbert", {}, False),
}


@pytest.fixture(scope="module", params=CASES)
def pair(request, folders):
    """Our tokenizer, and the library by itself."""
    name, change, is_remembered = CASES[request.param]
    spec = json.loads(load_tokenizer(folders / name, rules="none")._engine.source.text)
    text = json.dumps(
        spec | (change(spec) if callable(change) else change) | {"post_processor": None}
    )
    ours = load_tokenizer(text.encode(), allow_unknown=True)
    assert bool(ours._engine.word_cut) == (is_remembered and not IS_COMPILED)
    library = tokenizers.Tokenizer.from_str(text)
    return ours, library.compile() if IS_COMPILED else library


@given(texts=st.lists(WORDS, min_size=2, max_size=6))
def test_ids_equal_the_librarys(pair, texts):
    ours, library = pair
    expected = [library.encode(text).ids if text.strip() else [] for text in texts]
    assert ours.encode(texts[0]) == expected[0]
    for repeats in (1, 33):  # The second is large enough to be joined.
        rows = real_rows(ours.encode_padded(texts * repeats))
        assert [row.tolist() for row in rows] == expected * repeats


def test_line_breaks_and_tokens_of_two_words(pair):
    ours, library = pair
    for text in ("a\nthe a the\n", "a.\n\nthe a", "a \nthe a", "a\n the 1", "the a the a"):
        assert ours.encode(text) == library.encode(text).ids


def test_typed_controls_in_a_joined_batch(folders):
    tokenizer = load_tokenizer(folders / "bpe")
    for odd in (["a <|endoftext|> b"], ["<|im_end|>", "a<|endof", "text|>", "<"]):
        texts = ["the cat"] * 70 + odd
        rows = real_rows(tokenizer.encode_padded(texts))
        assert [row.tolist() for row in rows] == list(map(tokenizer.encode, texts))


def test_the_cache_starts_again_when_it_is_full(folders, monkeypatch):
    monkeypatch.setattr(word_cache, "_MAX_CHARACTERS", 40)
    engine = load_tokenizer(folders / "t5", rules="t5")._engine
    cache = word_cache.WordCache(engine)
    for text in fixtures.ENGLISH:
        assert cache.encode(text) == engine.encode(text)
        assert cache.encode_batch([text, "a b"]).ids.tolist() == engine.encode(f"{text} a b")
        assert sum(map(len, cache._ids)) <= 40
