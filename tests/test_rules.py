import pickle

import pytest
from helpers import json_lines

from conditioning.checkpoint.catalog import catalog
from conditioning.text.rule_files import find_rules


@pytest.mark.parametrize(
    ("rules", "text", "expected"),
    [
        (None, " ａ\n", " ａ\n"),
        ("llm-jp", "「ａ？」", "「ａ？」"),
        ("irodori", "「（ＯＫ～？）」", "OKー?"),
        ("irodori", "「あ」と「い」", "「あ」と「い」"),
        ("irodori", "あ[\tn]\\[n\\]い…………う.....", "あい……う……"),
        ("irodori", "「《》」", ""),
        ("irodori-v1", "「あ」と「い」", "あ」と「い"),
        ("irodori-v1", "ｶﾞ Ａ㌔。、", "カﾞA㌔"),
        ("irodori-caption", " 低い　声！\n", "低い　声！"),
        ("t5", " A voice\n", "A voice"),
        ("pocket-tts/english", " it’s\n late, ", "It's late."),
        ("pocket-tts/english", 'say "when?"', 'Say "when?"'),
        ("pocket-tts/english", " \n", ""),
        ("pocket-tts/english_2026-01", "hi there", "        Hi there."),
        ("pocket-tts/english_2m_2026-10", "so—yes", "So,yes."),
        ("pocket-tts/french_24l", "«oui ?», dit-il; 18:45", "Oui ? dit-il, 18,45."),
        ("pocket-tts/spanish", "¿qué?", "Qué?"),
        ("pocket-tts/dutch", "(ja); nee", "Ja; nee."),
    ],
)
def test_normalizes(rules, text, expected):
    found = pickle.loads(pickle.dumps(find_rules(rules)))
    assert found.normalize(text) == expected
    assert found.normalize_batch(["", text]) == ["", expected]


def test_deep_brackets_are_all_removed():
    assert find_rules("irodori").normalize("(" * 100_000 + "あ" + ")" * 100_000) == "あ"


def test_every_model_has_its_rules():
    models = {model.name: model for model in catalog().values()}
    pocket = [name for name in models if name.startswith("pocket-tts/")]
    assert "pocket-tts/french" in pocket
    assert [models[name].rules for name in pocket] == pocket
    assert all(find_rules(model.rules).name == model.rules for model in models.values())


def test_wrong_name_lists_near_matches():
    with pytest.raises(ValueError, match="did you mean 'irodori'"):
        find_rules("irodory")


def test_reference_lines(reference):
    cases = json_lines(reference / "normalization.jsonl")
    assert len(cases) > 1000
    for case in cases:
        assert find_rules(case["rules"]).normalize(case["text"]) == case["normalized"], case
