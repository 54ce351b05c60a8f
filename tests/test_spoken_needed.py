"""The three levels of `spell_out=`: what is rewritten, and that nothing else is."""

import functools
import re
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import json_lines
from hypothesis import given
from hypothesis import strategies as st

import conditioning
from conditioning import TextError
from conditioning.text.rule_files import find_rules
from conditioning.text.spoken import Speller

GERMAN, FRENCH, SMALL = "pocket-tts/german", "pocket-tts/french", "pocket-tts/english_2m_2026-10"
DAMAGED = [
    ("irodori", "今朝は−5℃です", "今朝はマイナス5度です"),
    ("irodori", "前年比▼3%", "前年比マイナス3パーセント"),
    ("irodori", "3–5人と3〜5人", "3から5人と3から5人"),
    ("irodori", "9時〜午後5時", "9時から午後5時"),
    ("irodori", "2020年―2021年", "2020年から2021年"),
    ("irodori", "1−2−3番地", "1の2の3番地"),
    ("irodori", "①を押して⑦⑧", "1を押して7、8"),
    ("irodori", "1½と10²と5㎡", "1と2分の1と10の2乗と5平方メートル"),
    ("irodori", "二〇二四年", "2024年"),
    ("irodori", "1;2\t3\u30004", "1、2、3、4"),
    ("irodori", "♂2匹", "オス2匹"),
    ("irodori-v1", "10 20", "10、20"),
    (SMALL, "Take 3–5 of 12, at –5.", "Take three to five of 12, at minus five."),
    (GERMAN, "Siehe § 5(2) und 1990[3].", "Siehe § 5, (2) und 1990, [3]."),
    (GERMAN, "Das war 1990.[3]", "Das war 1990. [3]"),
    (GERMAN, 'Er misst 27".', "Er misst siebenundzwanzig Zoll."),
    (FRENCH, "À 14:30, il a 3 €.", "À quatorze heures trente, il a 3 €."),
    ("chatterbox", "At 14:30, 3 - 5 or 3-5.", "At fourteen thirty, three to five or 3-5."),
    ("supertonic-2", "Add 3/4 of 10².", "Add three quarters of ten squared."),
]
HARMLESS = [
    ("irodori", "ね〜、もう一回〜。１２３円で100点〜！"),
    ("irodori", "彼は――3人で、10-15分と14:30に、〇〇さんと⑦へ"),
    ("irodori", "▼3つの点🤷‍♂️"),
    ("pocket-tts/english", 'It is −5, 3–5, 10² or 27" at 14:30 (2).'),
    (SMALL, "In 1990 – a good year – we won 3-5."),
    (GERMAN, 'Er sagte "Nummer 27" (2020), um 14:30 für 1.200,50 €.'),
    (FRENCH, "Il dit : 3 fois [pause:500ms] 2."),
]


def speller(rules, language=None, level="needed"):
    """A model whose tokenizer knows every character."""
    found = find_rules(rules)
    return Speller(level, language or found.choose_language(None), found.normalize)


@pytest.mark.parametrize(("rules", "text", "spelled"), DAMAGED)
def test_damage_is_spelled_out(rules, text, spelled):
    assert speller(rules)(text) == spelled
    assert speller(rules, level="none")(text) == text


@pytest.mark.parametrize(("rules", "text"), HARMLESS)
def test_other_text_stays(rules, text):
    assert speller(rules)(text) == text


@pytest.mark.parametrize(
    ("heard", "spelled"),
    [
        (lambda text: text.replace("%", ""), "five percent of $3 is 10²"),
        (lambda text: text.replace("$", "\ufffd"), "5% of three dollars is 10²"),
        (lambda text: unicodedata.normalize("NFKC", text), "5% of $3 is ten squared"),
        (lambda text: re.sub(r"\d+", lambda n: f"<{n[0][::-1]}>", text), "5% of $3 is 10²"),
    ],
)
def test_a_new_model_needs_no_list(heard, spelled):
    assert Speller("needed", "en", heard)("5% of $3 is 10²") == spelled


def test_without_words_other_signs_keep_the_value():
    assert speller("irodori", "ko")("−5, 3–5, 10², 1½, ①, 1;2") == "-5, 3-5, 10^2, 1 1/2, 1, 1, 2"
    assert speller("supertonic-2", "ko")("5/3/2020") == "5-3-2020"
    assert speller(FRENCH, "sv")("14:30") == "14 30"


def test_without_words_or_signs_the_span_is_named():
    no_dashes = Speller("needed", "sv", lambda text: re.sub("[-–~]", "", text))
    with pytest.raises(TextError, match="text 21 has '10–15', whose meaning") as caught:
        no_dashes.batch(["Hej 1"] * 21 + ["Det tar 10–15 minuter"])
    assert caught.value.row == 21


def test_all_also_mends_what_it_leaves_and_can_keep_emoji():
    rules = find_rules("irodori")
    assert Speller("all", "ja", rules.normalize)("1;2は5%😊") == "1、2は5パーセント"
    assert Speller("all", "ja", rules.normalize, keep_emoji=True)("5%😊") == "5パーセント😊"


@pytest.mark.parametrize(
    ("level", "language", "error", "message"),
    [
        ("some", "en", ValueError, "'needed', 'all' or 'none', not 'some'"),
        (True, "en", TypeError, "not True"),
        ("all", "sv", ValueError, "cannot be spelled out in 'sv'"),
    ],
)
def test_bad_options(level, language, error, message):
    with pytest.raises(error, match=message):
        Speller(level, language, str)


SPELLERS = [speller(rules) for rules in ("irodori-v1", GERMAN, "chatterbox")]
TEXTS = st.text(' 019一〇²①½-–−〜:;("[]a時😀\0', max_size=8)


@given(st.sampled_from(SPELLERS), st.lists(TEXTS, max_size=4), st.sampled_from([0, 20, 1023]))
def test_a_batch_equals_its_texts(spell, texts, plain):
    batch = ["Hi 😀"] * plain + texts
    assert spell.batch(batch) == list(map(spell, batch))
    assert batch == ["Hi 😀"] * plain + texts


def test_threads_share_a_speller_while_it_learns():
    cases = [(text, spelled) for rules, text, spelled in DAMAGED if rules == "irodori"] * 4
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(speller("irodori"), [text for text, _ in cases])
    assert list(results) == [spelled for _, spelled in cases]


def test_each_shape_is_probed_once():
    probes = []
    spell = Speller("needed", "de", lambda text: probes.append(text) or text.replace("–", ","))
    assert spell("Ohne Zahl – nichts.") == "Ohne Zahl – nichts."
    assert not probes
    spell("Es sind 10–15.")
    count = len(probes)
    assert spell("Es waren 7–8.") == "Es waren sieben bis acht."
    assert len(probes) == count


def test_meaning_cases(reference):
    cases = json_lines(reference / "speech-cases.jsonl")
    cases = [case for case in cases if case["kind"] == "meaning" and case["rules"] != "t5"]
    assert cases

    @functools.cache
    def tokenizer(rules, level):
        file = "llm-jp-3.model" if rules == "irodori" else "pocket-english.model"
        return conditioning.load_tokenizer(reference / "data" / file, rules=rules, spell_out=level)

    for case in cases:
        ours, upstream = (tokenizer(case["rules"], level) for level in ("needed", "none"))
        assert ours.encode(case["text"]) != upstream.encode(case["not_like"])
        assert any(words in ours.normalize(case["text"]) for words in case.get("has_any", [""]))


@pytest.mark.hub
@pytest.mark.parametrize(
    "source", ["google/flan-t5-small", "piper/en_US-ljspeech-medium", "kokoro"]
)
def test_damage_by_a_tokenizer_or_a_phonemizer(source):
    ours, upstream = (
        conditioning.load_tokenizer(source, spell_out=level) for level in ("needed", "none")
    )
    assert ours.encode("It is 10² wide.") == upstream.encode("It is ten squared wide.")
    plain = "At 14:30, 1,200 of 10-15 cost $3.50."
    assert ours.encode(plain) == upstream.encode(plain)
