"""Tokenizer files that lose text or break their library, and processes that fork."""

import base64
import json
import os

import fixtures
import pytest
from helpers import run_python

from conditioning import load_tokenizer
from conditioning.errors import FormatError


def with_step(spec, step, stage="normalizer"):
    if stage == "normalizer":
        step = {"type": "Sequence", "normalizers": [step, spec["normalizer"]]}
    return json.dumps(spec | {stage: step}).encode()


def removing(pattern, invert=False):
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Removed", "invert": invert}


@pytest.mark.parametrize(
    ("step", "stage", "lost"),
    [
        (fixtures.replace("[^a-z .]", ""), "normalizer", "'M', 'G', '4', '2'"),
        (fixtures.replace(r"\d", " "), "normalizer", "'4', '2'"),
        (fixtures.replace(r"\AMr(?=\.)", ""), "normalizer", "'M', 'r'"),
        (fixtures.replace("[/-:]", ""), "normalizer", "'4', '2'"),
        ({"type": "Replace", "pattern": {"String": "42"}, "content": ""}, "normalizer", "'4', '2'"),
        (removing(r"\d+"), "pre_tokenizer", "'4', '2'"),
        (removing("[a-z▁.]+", invert=True), "pre_tokenizer", "'M', 'G', '4', '2'"),
        ({"type": "CharDelimiterSplit", "delimiter": "G"}, "pre_tokenizer", "'G'"),
    ],
)
def test_deleted_letters_and_digits_are_unknown(spec, step, stage, lost):
    content, text = with_step(spec, step, stage), "Mr. Grey paid 42"
    tokenizer = load_tokenizer(content)
    with pytest.raises(ValueError, match=f"text 0 .* does not know: {lost};"):
        tokenizer.encode(text)
    with pytest.raises(ValueError, match=f"text 1 .* does not know: {lost};"):
        tokenizer.encode_padded(["a cat", text])
    assert tokenizer.encode("the cat, it woke!")  # Deleted punctuation is no loss.
    assert load_tokenizer(content, allow_unknown=True).encode(text)


def test_letters_that_are_rewritten_before_the_deletion_are_not_lost(spec):
    steps = [{"type": "Lowercase"}, fixtures.replace("ph", "f"), fixtures.replace("[^a-z ]", "")]
    tokenizer = load_tokenizer(with_step(spec, {"type": "Sequence", "normalizers": steps}))
    assert tokenizer.decode(tokenizer.encode("Mr. Ralph")) == "mr ralf"


def test_letters_that_a_compiled_normaliser_deletes_are_unknown(spec, tmp_path):
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.unknown_fields import UnknownFieldSet

    def field(message, number):
        fields = UnknownFieldSet(Empty.FromString(message))
        return next(each.data for each in fields if each.field_number == number)

    (tmp_path / "rules.tsv").write_text("47\t\nE9\t\n")
    model = fixtures.train_model(
        normalization_rule_name="", normalization_rule_tsv=str(tmp_path / "rules.tsv")
    )
    charsmap = base64.b64encode(field(field(model, 3), 2)).decode()
    for content in (
        model,
        with_step(spec, {"type": "Precompiled", "precompiled_charsmap": charsmap}),
    ):
        tokenizer = load_tokenizer(content)
        assert tokenizer.decode(tokenizer.encode("the cat")) == "the cat"
        with pytest.raises(ValueError, match=r"text 1 .* does not know: 'G', 'é';"):
            tokenizer.encode_padded(["a", "Grey café"])


def test_a_character_that_bpe_drops_after_its_prefix_is_unknown():
    model = {"type": "BPE", "vocab": {"▁": 0, "a": 1}, "merges": []}
    spec = {"version": "1.0", "normalizer": {"type": "Prepend", "prepend": "▁"}, "model": model}
    with pytest.raises(ValueError, match="does not know: 'b';"):
        load_tokenizer(json.dumps(spec).encode()).encode("ab")


@pytest.mark.parametrize(
    "change",
    [
        {"normalizer": {"type": "Precompiled", "precompiled_charsmap": None}},
        {"normalizer": {"type": "Precompiled", "precompiled_charsmap": "AAAA"}},
        {"normalizer": {"type": "Precompiled", "precompiled_charsmap": "BAAAAP////8="}},
        {"normalizer": {"type": "NoSuchStep"}},
        {"normalizer": "NFKC"},
        {"model": None},
        {"model": {"type": "BPE", "vocab": {"a": 0}, "merges": ["a b"]}},
        {"added_tokens": [{"id": 0}]},
    ],
)
def test_a_file_that_breaks_the_library_is_named(spec, tmp_path, change):
    fixtures.write_json(tmp_path / "odd.json", spec | change)
    with pytest.raises(FormatError, match=r"odd\.json"):
        load_tokenizer(tmp_path / "odd.json").encode_padded(["the cat", "a"])


FORK = """
import os, signal, sys, conditioning
tokenizer, texts = conditioning.load_tokenizer(sys.argv[1]), ["the cat woke up"] * 300
expected = tokenizer.encode_padded(texts).ids.tolist()
if os.fork() == 0:
    signal.alarm(30)
    os._exit(any(
        each.encode_padded(texts).ids.tolist() != expected or each.encode(texts[0]) != expected[0]
        for each in (tokenizer, conditioning.load_tokenizer(sys.argv[1]))
    ))
print(os.wait()[1])
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("parallelism", [{"TOKENIZERS_PARALLELISM": "true"}, {}])
def test_a_forked_child_encodes_batches(folders, parallelism):
    env = {key: value for key, value in os.environ.items() if "PARALLELISM" not in key}
    assert run_python(FORK, folders / "irodori/tokenizer.json", env=env | parallelism) == "0\n"
