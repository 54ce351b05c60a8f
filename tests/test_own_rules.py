"""Text rules from a user's own file."""

import pickle

import pytest

from conditioning import FormatError, TextError, load, load_tokenizer

RULES = """
[steps]
lower = { kind = "lower" }
accents = { kind = "nfkd" }
sharp-s = { kind = "replace", pairs = [["ß", "ss"]], languages = ["de"] }

[[rules]]
steps = ["lower", "accents", "sharp-s"]
languages = ["en", "de"]
template = "<|im_start|>{language}:{text}<|im_end|>"
max_tokens = 20
limit = 30
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "voice.toml").write_text(RULES, encoding="utf-8")
    return tmp_path / "voice.toml"


def test_steps_template_and_languages(folders, file):
    bare = load_tokenizer(folders / "bpe")
    for language, expected in ((None, "en:gro\u0308ße"), ("de-AT", "de:gro\u0308sse")):
        tokenizer = load_tokenizer(folders / "bpe", rules=file, language=language)
        wrapped = f"<|im_start|>{expected}<|im_end|>"
        assert tokenizer.encode("Größe") == bare.encode(wrapped, allow_special=True)
        assert tokenizer.encode(" ") == []
    assert tokenizer.encode("<|im_end|>").count(tokenizer.eos_id) == 1
    with pytest.raises(TextError, match="limit is 30"):
        tokenizer.encode_padded("x" * 40)
    with pytest.raises(ValueError, match="they have en, de"):
        load_tokenizer(folders / "bpe", rules=file, language="fr")


def test_a_template_that_the_tokenizer_lacks(folders, file):
    with pytest.raises(FormatError, match=r"need the token <\|im_start\|>"):
        load_tokenizer(folders / "t5", rules=file)


def test_it_pickles_with_its_content(folders, file):
    file.write_text(RULES.replace("<|im_start|>", "").replace("<|im_end|>", ""), encoding="utf-8")
    model = load(folders / "irodori", rules=str(file), language="de")
    stored = pickle.dumps((model, model.tokenizer))
    file.unlink()
    for copy in pickle.loads(stored):
        assert copy.encode_padded("Maß").ids.tolist() == [model.tokenizer.encode("MASS")]


def test_as_windows_saves_it(folders, file):
    expected = load_tokenizer(folders / "bpe", rules=file).encode("Größe")
    file.write_bytes(RULES.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_tokenizer(folders / "bpe", rules=file).encode("Größe") == expected


def test_one_of_several(command, folders, file):
    file.write_text(RULES + 'names = ["low"]\n[[rules]]\nnames = ["plain"]', encoding="utf-8")
    with pytest.raises(ValueError, match=r"low, plain; name one as voice\.toml#NAME"):
        load_tokenizer(folders / "bpe", rules=file)
    for name, shown in (("low", '"cat"'), ("plain", '"CAT"')):
        options = ["--model", folders / "bpe", "--ids-only", "--rules", f"{file}#{name}"]
        assert shown in command("encode", "CAT", *options)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('kind = "lower"', 'kind = "re"', "no kind of step 're'; the kinds are strip"),
        ('kind = "lower"', 'kind = "lower", all = true', "unexpected keyword argument 'all'"),
        ('kind = "lower"', 'kind = "substitute", pattern = "(", replacement = ""', "missing"),
        ('"accents", ', '"accent", ', "the step 'accent' is not under"),
        ("max_tokens", "max_token", "no key 'max_token'; did you mean 'max_tokens'"),
        ("= 20", '= "20"', "max_tokens must be of the type int"),
        ('["en", "de"]', '"en"', "list of strings"),
        ("{text}", "{txt}", "template must have {text} once"),
        ("[[rules]]", "[rules]", r"no \[\[rules\]\] record"),
        ("[steps]", "[steps", "line 2"),
    ],
)
def test_a_wrong_file_names_the_cause(folders, file, old, new, cause):
    file.write_text(RULES.replace(old, new), encoding="utf-8")
    with pytest.raises(FormatError, match=f"voice.toml does not hold valid rules: .*{cause}"):
        load_tokenizer(folders / "bpe", rules=file)


def test_a_missing_file(folders):
    with pytest.raises(FileNotFoundError, match=r"absent\.toml does not exist"):
        load(folders / "t5", rules="absent.toml")
