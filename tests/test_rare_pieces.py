import json
import pickle

import pytest
from helpers import json_lines, real_rows

from conditioning import load_tokenizer
from conditioning.errors import FormatError
from conditioning.loading.engines import open_engine

SCORES = {
    "▁": -3.0,
    "浦和レッズ": -13.0,  # rare
    "▁ゼルダの伝説": -14.0,  # rare, with its space
    "東京タワー": -12.5,  # common enough
    "▁水戸市": -15.0,  # short, without its space
    "ありがとー": -15.0,  # hiragana
    "モスクワ": -15.0,  # kept
    "楽天市場": -9.0,  # split, into two pieces
    "外壁塗装": -15.0,  # split, with a part that is no piece
    "送料無料": -9.0,  # not split: the vocabulary lacks one of its characters
    **dict.fromkeys(["浦和", "レッズ", "楽天", "市場", "外壁"], -11.0),
    **dict.fromkeys("ゼルダの伝説塗装送料東京タワー水戸市ありがとモスク", -12.0),
}
CUTS = {
    "浦和レッズ": "▁ 浦和 レッズ",
    "ゼルダの伝説": "▁ ゼ ル ダ の 伝 説",
    "東京タワー": "▁ 東京タワー",
    "水戸市": "▁水戸市",
    "ありがとー": "▁ ありがとー",
    "モスクワ": "▁ モスクワ",
    "楽天市場の楽天市場": "▁ 楽天 市場 の 楽天 市場",
    "外壁塗装": "▁ 外壁 塗 装",
    "送料無料": "▁ 送料無料",
}


@pytest.fixture(scope="module")
def content(spec):
    vocab = spec["model"]["vocab"][:260] + list(SCORES.items())
    return json.dumps(spec | {"model": spec["model"] | {"vocab": vocab}}).encode()


@pytest.fixture(scope="module")
def tokenizer(content):
    return load_tokenizer(content, rules="irodori-v4")


@pytest.mark.parametrize(("text", "cut"), CUTS.items())
def test_which_pieces_are_avoided(tokenizer, text, cut):
    ids = tokenizer.encode(text)
    assert list(map(tokenizer.id_to_token, ids[1:])) == cut.split()
    assert tokenizer.encode(text, allow_special=True) == ids
    assert tokenizer.encode(f"{text}</s>")[: len(ids)] == ids


def test_every_way_in_sees_the_same_ids(tokenizer):
    rows = list(map(tokenizer.encode, CUTS))
    copy = pickle.loads(pickle.dumps(tokenizer))
    copy._bodies.batches.start()
    assert copy._bodies.batches.kernel
    for each in (tokenizer, copy):
        assert [row.tolist() for row in real_rows(each.encode_padded([*CUTS] * 8))] == rows * 8
    assert [tokenizer.split(text, 64)[0].n_tokens for text in CUTS] == list(map(len, rows))


def test_the_rules_for_training_use_every_piece(content):
    plain = load_tokenizer(content, rules="irodori")
    assert list(map(plain.id_to_token, plain.encode("浦和レッズ楽天市場")[2:])) == [
        "浦和レッズ",
        "楽天市場",
    ]


def test_only_a_unigram_json_has_rare_pieces(piece_model, folders):
    for source in (piece_model, folders / "bpe"):
        with pytest.raises(FormatError, match=r"needs a Unigram tokenizer\.json"):
            load_tokenizer(source, rules="irodori-v4")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_length": 4}, "needs a max_score"),
        ({"max_score": -9, "kept": []}, "no option 'kept'"),
        ({"max_score": "-9"}, "max_score of rare_pieces cannot be '-9'"),
        ({"max_score": -9, "keep": "word"}, "keep of rare_pieces cannot be"),
        ({"max_score": -9, "exempt": [""]}, "exempt of rare_pieces cannot be"),
    ],
)
def test_bad_options(content, options, message):
    with pytest.raises(FormatError, match=message):
        open_engine(content).avoiding_rare_pieces(options)


@pytest.mark.parametrize(("rules", "key"), [("irodori-v4", "ids"), ("irodori", "plain_ids")])
def test_reference_ids(reference, rules, key):
    tokenizer = load_tokenizer(reference / "irodori-v4-tiny", rules=rules, spell_out="none")
    cases = json_lines(reference / "irodori-v4-ids.jsonl")
    assert cases
    assert [tokenizer.encode(case["text"]) for case in cases] == [case[key] for case in cases]
