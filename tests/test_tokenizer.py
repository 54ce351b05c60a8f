import json
import pickle

import fixtures
import numpy as np
import pandas as pd
import pytest
import sentencepiece
from helpers import real_rows, run_python
from hypothesis import given
from hypothesis import strategies as st

from conditioning import Tokens, load_tokenizer
from conditioning.errors import FormatError

SOURCES = ["pocket", "irodori", "modernbert", "t5", "bpe"]


@pytest.fixture(scope="module", params=SOURCES)
def tokenizer(request, folders):
    return load_tokenizer(folders / request.param, rules="none", allow_unknown=True)


def test_a_bare_model_adds_nothing(folders, piece_model):
    expected = sentencepiece.SentencePieceProcessor(model_proto=piece_model).encode(" the cat")
    for source in (piece_model, folders / "pocket/tokenizer.model"):
        bare = load_tokenizer(source)
        assert bare.encode(" the cat") == expected
        assert (bare.bos_id, bare.eos_id, bare.unk_id) == (None, None, 0)
        assert bare.pad_id == bare.vocab_size


def test_a_json_follows_its_template_and_config(folders):
    first, last = (load_tokenizer(folders / name / "tokenizer.json") for name in ("irodori", "t5"))
    assert (first.encode("ｃat")[0], first.pad_id, first.normalize("ｃat")) == (1, 3, "ｃat")
    assert (last.bos_id, last.eos_id, last.encode("cat")[-1]) == (None, 2, 2)
    from_bytes = load_tokenizer((folders / "irodori/tokenizer.json").read_bytes())
    assert (from_bytes.encode("cat"), from_bytes.pad_id) == (first.encode("cat"), first.vocab_size)


def test_json_wins_in_a_folder_with_both(tmp_path, piece_model, spec):
    fixtures.write_tokenizer(tmp_path, spec)
    (tmp_path / "tokenizer.model").write_bytes(piece_model)
    assert load_tokenizer(tmp_path).bos_id == 1


def test_a_file_own_padding_and_truncation_are_ignored(spec):
    cut = {"max_length": 2, "strategy": "LongestFirst", "stride": 0, "direction": "Right"}
    pad = {"strategy": {"Fixed": 99}, "direction": "Right", "pad_to_multiple_of": None}
    pad |= {"pad_id": 3, "pad_type_id": 0, "pad_token": "<pad>"}
    plain, odd = (
        json.dumps(spec | each).encode() for each in ({}, {"truncation": cut, "padding": pad})
    )
    assert load_tokenizer(odd).encode(fixtures.TEXTS[0]) == load_tokenizer(plain).encode(
        fixtures.TEXTS[0]
    )


def test_normalisation_runs_once(folders):
    # NFKC turns the wide semicolon into one that a second pass would delete.
    ruled = load_tokenizer(folders / "irodori", rules="irodori")
    for ids in (ruled.encode("あ；あ"), real_rows(ruled.encode_padded(["あ；あ"]))[0]):
        assert ruled.decode(ids) == "あ;あ"


def test_t5_rules_cut_at_whitespace(folders):
    file, text = folders / "t5/tokenizer.json", "the   cat\nwoke\tup"
    bare = load_tokenizer(file, allow_unknown=True)
    assert load_tokenizer(file, rules="t5").encode(text) == bare.encode("the cat woke up")
    assert bare.encode(text) != bare.encode("the cat woke up")


def test_t5_rules_equal_transformers(folders, transformers):
    upstream = transformers.T5Tokenizer.from_pretrained(folders / "t5", extra_ids=0)
    ruled = load_tokenizer(folders / "t5/tokenizer.json", rules="t5")
    for text in ["the   cat\nwoke\tup ", " Gate 9 ;  open", *fixtures.ENGLISH]:
        assert ruled.encode(text) == upstream.encode(text)


@pytest.mark.parametrize(
    "kind", [list, tuple, iter, np.array, lambda t: pd.Series(t, index=[7, 3])]
)
def test_takes_any_sequence(folders, kind):
    tokenizer, texts = load_tokenizer(folders / "irodori"), ["the cat", "a"]
    tokens = tokenizer.encode_padded(kind(texts))
    assert isinstance(tokens, Tokens)
    assert (tokens.ids.dtype, tokens.mask.dtype) == (np.int64, np.bool_)
    assert [row.tolist() for row in real_rows(tokens)] == list(map(tokenizer.encode, texts))


@given(texts=st.lists(st.text(max_size=30), max_size=5), margin=st.none() | st.integers(1, 9))
def test_rows_are_encode_padded_on_the_right(tokenizer, texts, margin):
    rows = list(map(tokenizer.encode, texts))
    width = max(map(len, rows), default=0) + (margin or 0)
    ids, mask = tokenizer.encode_padded(texts, margin and width)
    assert ids.shape == mask.shape == (len(texts), width)
    assert ids.tolist() == [row + [tokenizer.pad_id] * (width - len(row)) for row in rows]
    assert mask.tolist() == [[at < tokenizer.count_tokens(t) for at in range(width)] for t in texts]
    assert np.array_equal(tokenizer.pad(rows, margin and width).ids, ids)
    for text, row in zip(texts, ids, strict=True):
        assert tokenizer.encode_padded(text, width or None).ids.tolist() == [row.tolist()]


@pytest.mark.parametrize("blank", ["", " ", "\n\t\u3000"])
def test_blank_text_has_no_tokens(tokenizer, blank):
    assert tokenizer.encode(blank) == tokenizer.encode(blank, allow_special=True) == []
    ids, mask = tokenizer.encode_padded([blank], 3)
    assert ids.tolist() == [[tokenizer.pad_id] * 3]
    assert not mask.any()


@pytest.mark.parametrize("max_len", [2, 3, 5])
def test_truncation_keeps_bos_and_eos(tokenizer, max_len):
    text = fixtures.TEXTS[0]
    full, end = tokenizer.encode(text), [tokenizer.eos_id] * (tokenizer.eos_id is not None)
    expected = full[: max_len - len(end)] + end
    assert tokenizer.encode_padded(text, max_len, truncate=True).ids.tolist() == [expected]
    assert (
        tokenizer.encode_padded(["", text, text], max_len, truncate=True).ids[1:].tolist()
        == [expected] * 2
    )
    assert tokenizer.pad([full], max_len, truncate=True).ids.tolist() == [expected]


def test_too_long_names_row_count_and_ways_out(tokenizer):
    count = tokenizer.count_tokens(fixtures.TEXTS[0])
    with pytest.raises(
        ValueError, match=rf"text 1 has {count} tokens.*split.*truncate=True"
    ) as caught:
        tokenizer.encode_padded(["a", fixtures.TEXTS[0]], count - 1)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_unknown_characters_are_named(folders):
    strict = load_tokenizer(folders / "t5")
    with pytest.raises(ValueError, match=r"text 1 .*'猫', '犬'.*allow_unknown=True"):
        strict.encode_padded(["cat", "a 猫 and 犬"])
    for allow_special in (False, True):
        with pytest.raises(ValueError, match="'猫'"):
            strict.encode("猫", allow_special=allow_special)
    assert strict.unk_id in load_tokenizer(folders / "t5", allow_unknown=True).encode("猫")


def test_characters_that_bpe_would_drop_are_named(tmp_path):
    fixtures.write_bpe_files(tmp_path, without="z")
    with pytest.raises(ValueError, match=r"text 1 .*'z'"):
        load_tokenizer(tmp_path).encode_padded(["a", "lazy"])
    with pytest.raises(ValueError, match="'z'"):
        load_tokenizer(tmp_path).encode("lazy")


@pytest.mark.parametrize("typed", ["<s>", "</s>", "<pad>", "<unk>", "<|im_end|>", "＜/s＞"])
def test_typed_control_tokens_stay_text(tokenizer, typed):
    text = f"a {typed} cat{typed}"
    ids = tokenizer.encode(text)
    body = ids[tokenizer.bos_id is not None : len(ids) - (tokenizer.eos_id is not None)]
    assert not any(tokenizer.is_special(each) for each in body if each != tokenizer.unk_id)
    assert real_rows(tokenizer.encode_padded(["a", text]))[1].tolist() == ids
    if typed.isascii() and "|" not in typed:
        assert tokenizer.decode(ids) == text


def test_allow_special_reads_control_tokens(folders):
    assert 2 in load_tokenizer(folders / "irodori").encode("a</s>", allow_special=True)


@pytest.mark.parametrize(("source", "token"), [("modernbert", "<|user|>"), ("bpe", "<tool_call>")])
def test_added_tokens_that_are_not_special_keep_their_ids(folders, source, token):
    tokenizer = load_tokenizer(folders / source)
    for text in (f"a{token}", f"</s><|im_end|>{token}"):
        assert tokenizer.encode(text)[-1] == tokenizer.token_to_id(token)
    assert tokenizer.decode(tokenizer.encode(token)) == token


def test_pieces_and_decoding(tokenizer):
    ids = tokenizer.encode_padded("the cat", 20).ids[0]
    assert tokenizer.decode(ids) == "the cat"
    assert tokenizer.decode([]) == ""
    assert tokenizer.is_special(tokenizer.pad_id)
    assert not tokenizer.is_special(ids[1])
    assert tokenizer.token_to_id(tokenizer.id_to_token(ids[1])) == ids[1]
    assert tokenizer.token_to_id("no such piece") is None
    assert pickle.loads(pickle.dumps(tokenizer)).encode("the cat") == tokenizer.encode("the cat")


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda t: t.encode_padded("a", 0), ValueError, "max_len must be at least 1"),
        (lambda t: t.encode_padded("a", 2.5), TypeError, "max_len must be an integer"),
        (lambda t: t.encode_padded(None), TypeError, "not NoneType"),
        (lambda t: t.encode_padded(b"a"), TypeError, "not bytes; decode"),
        (lambda t: t.encode_padded(["a", float("nan")]), TypeError, "text 1 must be a str"),
        (lambda t: t.encode_padded({"a"}), TypeError, "not set"),
        (lambda t: t.encode_padded(pd.DataFrame({"text": ["a"]})), TypeError, "not DataFrame"),
        (
            lambda t: t.encode_padded(["a\ud83d", "\ude00"]),
            ValueError,
            "text 0 has a lone surrogate",
        ),
        (lambda t: t.encode("a\udc80"), ValueError, r"lone surrogate, U\+DC80"),
        (lambda t: t.encode("a" * 5_000_001), ValueError, "limit of 5,000,000"),
        (lambda t: t.encode_padded(["a"] * 900, 5_000_000), ValueError, "limit of 16 GiB"),
        (lambda t: t.decode([-1]), ValueError, "id -1 is out of range"),
        (lambda t: t.id_to_token(10**6), ValueError, "out of range"),
        (lambda t: t.pad([[5], [10**6]]), ValueError, "text 1 has the id 1000000"),
        (lambda t: t.pad([5, 6]), TypeError, "one row of integers"),
    ],
)
def test_bad_input(tokenizer, call, kind, message):
    with pytest.raises(kind, match=message):
        call(tokenizer)


@pytest.mark.parametrize("file", ["irodori/tokenizer.json", "pocket/tokenizer.model"])
def test_damaged_files(folders, tmp_path, file):
    path, content = tmp_path / file.partition("/")[2], (folders / file).read_bytes()
    pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
    cases = {"truncated": content[:1001], "Git LFS": pointer, "empty": b"", "web page": b"<html>"}
    for cause, damaged in cases.items():
        path.write_bytes(damaged)
        with pytest.raises(FormatError, match=f"{path.name} .*{cause}"):
            load_tokenizer(path)


def test_no_cut_of_a_model_loads():
    content = fixtures.train_model(byte_fallback=False)
    for size in range(500, 600):
        with pytest.raises(FormatError, match="truncated"):
            load_tokenizer(content[:size])


def test_files_saved_on_windows(folders, tmp_path):
    for source in ("bpe", "irodori"):
        (tmp_path / source).mkdir()
        for file in (folders / source).glob("*.[jt][sx]*"):
            content = b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n")
            (tmp_path / source / file.name).write_bytes(content)
        clean, saved = (load_tokenizer(root / source) for root in (folders, tmp_path))
        assert np.array_equal(
            saved.encode_padded("the 12", 20).ids, clean.encode_padded("the 12", 20).ids
        )


def test_rules_that_do_not_fit(folders):
    with pytest.raises(FormatError, match="need the BOS token <s>"):
        load_tokenizer(folders / "bpe", rules="llm-jp")


def test_imports_no_runtime(folders):
    code = """
import sys, conditioning
conditioning.load_tokenizer(sys.argv[1]).encode_padded(["a"] * 2000)
print(sorted({"onnx", "onnxruntime", "numba", "tiktoken", "torch"} & set(sys.modules)))
"""
    assert run_python(code, folders / "irodori") == "[]\n"


def test_golden_ids(reference):
    cases = json.loads((reference / "golden-ids.json").read_bytes())["llm-jp-3"]["cases"]
    file = reference / "data/llm-jp-3.tokenizer.json"
    plain, irodori = (
        load_tokenizer(file, rules=name, spell_out="none") for name in ("llm-jp", "irodori")
    )
    assert cases
    for case in cases:
        assert plain.encode(case["normalized"], allow_special=True) == [1, *case["ids"]]
        assert irodori.encode(case["input"], allow_special=True) == [1, *case["ids"]]


def test_each_file_runs_on_its_own_engine(reference):
    for name, middle in (("tokenizer.json", [54933, 54934]), ("model", [54934, 54933])):
        tokenizer = load_tokenizer(reference / f"data/llm-jp-3.{name}", rules="llm-jp")
        assert tokenizer.encode("えあああああ。") == [1, 39424, *middle, 28949]
        assert tokenizer.pad_id == 4


@pytest.mark.parametrize("repeats", [1, 12])
def test_a_threaded_batch_equals_single_texts(piece_model, repeats):
    tokenizer = load_tokenizer(piece_model)
    texts = [text * repeats for text in ["", *fixtures.TEXTS]] * 40
    rows = real_rows(tokenizer.encode_padded(texts))
    assert [row.tolist() for row in rows] == list(map(tokenizer.encode, texts))
