"""Which stops end a sentence, what stays whole, and when chunks come. Model-labelled cases."""

import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_split import PARTS, count_words, feed
from yasbd.rules import get_supported_langs, load_rule

from conditioning import Splitter
from conditioning.text.splitting.language import find_language


def live(budget=80, language="en", pace="sentence", count=count_words):
    return Splitter(count, budget, language, live=True, pace=pace)


def texts(chunks):
    return [chunk.text for chunk in chunks]


def parts(marked):
    return [part.strip() for part in marked.split("¦")]


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("en", "The U.K. Home Office wrote to Ida M. Tarbell. ¦She left at 9 a.m. Pacific time."),
        ("en", "We flew to the U.S. ¦Nobody met us. ¦Ask J. A. Pell, or the U.S. First Lady."),
        ("en", "Her Ph.D. Thesis is at Warner Bros. Records in Ft. Worth. ¦Hmm. ¦Find it."),
        ("en", "See Fig. 3 and Matt. 5 in Rm. 12 by Sept. 9. ¦Then rest. ¦12 people came."),
        ("en", "Do this: 1. Stir it. ¦2. Bake it. ¦3.) Eat it. ¦I ate 4. ¦It was at 10:30. ¦Go."),
        ("en", "i. Add 2 oz. or 3 gal. of it. ¦ii. Cut it 3 in. deep."),
        ("en", "a. Stir it b. Bake it"),
        ("en", "• 7. Stir it • 8. Bake it"),
        ("en", "Well . . . Tom was . . . odd, and... I left [...] Twice . . . . ¦Then he did."),
        ("en", "One moment.¦Shipping is free!¦Order from Paris.¦It costs $5.¦The end."),
        ("en", "Mail Jo.Lee@example.org, call fmt.Println or Path.Join and ask Mr.Smith."),
        ("en-gb", "Mr. Pell came. ¦He sat."),
        ("de", "Sie kam am 3. Oktober auf den 2. Platz. ¦Es waren 12. ¦Danach ging sie."),
        ("es", "Tiene 41 hab. / km² en EE. UU. hoy. ¦¿Lo sabías?"),
        ("fr", "Il dit « non ». ¦Elle part. ¦Lui aussi."),
        ("en", "It was in '67 :( I know. ¦We left. ¦It rained."),
        ("fr", "« Il pleut. » ¦Elle part avec M. Blanc."),
        ("ja", "雪が降る。¦“寒い”と母が言う。¦……そうか。¦札に「出口」「入口」とある。"),
        ("ja", "「ええ、行きます」¦「そうか、では」¦「また、後で」"),
        ("ja", '雪だ。¦"寒い。"と言う。'),
        ("zh", "雨停了。¦“好！”他说。¦“走吧。”¦“再见。”¦我看了《你好！明天》。"),
        ("el", "Τι ώρα είναι; ¦Είναι αργά\u037e ¦Ναι."),
        ("en", "It rained; Tom left."),
        ("hy", "Բարև ձեզ։ ¦Ես այստեղ եմ: ¦Լավ է։"),
        ("am", "ሰላም ነው።¦እንዴት ነህ፧ ¦ደህና ነኝ፡፡ ¦ጥሩ"),
        ("my", "နေကောင်းလား။ ¦ကောင်းတယ်၊ ကျေးဇူးပါ။"),
        ("hi", "वह घर गया। ¦फिर सो गया| ¦ठीक है"),
        ("ur", "آپ کیسے ہیں؟ ¦میں ٹھیک ہوں۔ ¦شکریہ"),
        ("km", "សួស្តី។ ¦អរគុណ។"),
        ("fi", "Hän tuli 3. Maaliskuuta kotiin. ¦Ilta oli kylmä."),
        ("cy", "Daeth Dr. Jones adref. ¦Roedd hi'n oer."),
    ],
)
def test_sentences(language, marked):
    text = marked.replace("¦", "")
    chunks = feed(live(language=language), text)
    assert texts(chunks) == parts(marked)
    assert live(language=language).finish(text) == chunks


@pytest.mark.parametrize("language", sorted(set(get_supported_langs()) - {"auto"}))
def test_yasbds_abbreviations_and_marks_are_known(language):
    rules, ours = load_rule(language, ext_registry={}), find_language(language)
    lists = [getattr(rules, name) for name in dir(rules) if name.endswith("_ABBRVS")]
    assert len(lists) >= 6
    assert {word.lower().split()[-1] for words in lists for word in words} <= ours.abbreviations
    for mark in rules.TERMINATORS - {".", "՜"}:  # The second stands inside its word.
        assert len(live(language=language).finish(f"It was late{mark} We left")) == 2, mark


@pytest.mark.parametrize(
    "kept",
    [
        "[clears his throat]",
        '<break time="2.5s" />',
        "May 3, 2020",
        "$4.5 million",
        "3 1/2 miles",
        "care-\nful",
        ". . .",
    ],
)
@pytest.mark.parametrize("is_live", [False, True])
def test_what_is_said_as_one_is_not_cut(kept, is_live):
    for before in range(1, 12):
        text = "word " * before + kept + " word" * 9
        chunks = Splitter(len, 24, "en", live=is_live).finish(text)
        assert any(kept in chunk.text for chunk in chunks), texts(chunks)


def test_a_tag_that_does_not_fit_is_cut_between_words():
    assert texts(live(2).finish("[one two three four]")) == ["[one two", "three four]"]


@pytest.mark.parametrize("rule", ["*     *     *", " " * 20 + "* * *", "◇", "　　☆　☆　☆", "―――"])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_a_scene_break_is_a_pause(rule, gap):
    chunks = feed(live(pace="full"), gap.join(["Go. It ended.", rule, "A year passed."]))
    assert texts(chunks) == ["Go.", "It ended.", "A year passed."]
    assert chunks[1].boundary == "paragraph"


@pytest.mark.parametrize(
    ("pace", "marked"),
    [
        ("sentence", "Well, if you like, we can go. ¦It is near, I think. ¦Come."),
        ("clause", "Well, if you like, ¦we can go. ¦It is near, I think. ¦Come."),
        ("full", "Well, if you like, we can go. ¦It is near, I think. Come."),
        ("clause", "Here is a small tool ¦that counts words, and lines."),
        ("clause", "We stayed at home ¦because it rained."),
        ("clause", "I can do that for you in the way in which you asked."),
        ("clause", "Yes, sure. ¦It is near, I think."),
        ("clause", "It was 1,200 on May 3, 2020 (at two, or so): ¦a lot, too."),
        ("clause", "はい、今日は朝から雨なので、¦傘を持って、出ます。"),
    ],
)
def test_paces(pace, marked):
    splitter = live(pace=pace)
    for _ in range(2):
        assert texts(feed(splitter, marked.replace("¦", ""))) == parts(marked)


@pytest.mark.parametrize("pace", ["sentence", "clause"])
def test_a_chunk_comes_with_the_next_letter(pace):
    splitter, text = live(pace=pace), "If you like, we can go. It is near!\n\n- Come\n- Stay"
    released = [(chunk, at) for at, each in enumerate(text) for chunk in splitter.feed(each)]
    assert "".join(text[at] for _, at in released) == {"sentence": "ICS", "clause": "wICS"}[pace]


@given(
    text=st.lists(
        st.sampled_from([*PARTS, ". . . ", "2. ", ": ", "Jan. ", "5", ".", "[a b]", "that "])
    ),
    budget=st.integers(2, 30),
    pace=st.sampled_from(["sentence", "clause", "full"]),
    language=st.sampled_from(["en", "de", "ja"]),
)
def test_no_pace_depends_on_the_deltas(text, budget, pace, language):
    text = "".join(text * 3)
    assert feed(live(budget, language, pace), text) == live(budget, language, pace).finish(text)


def test_reset_returns_what_was_held_and_starts_an_utterance():
    splitter = live(pace="clause")
    assert texts(splitter.feed("If you like, we can")) == ["If you like,"]
    assert splitter.reset() == "we can"
    assert (splitter.reset(), splitter.flush()) == ("", [])
    (chunk,) = splitter.feed("As I said, no")
    assert (chunk.text, chunk.start, chunk.boundary) == ("As I said,", 19, "clause")


def count_letters(text):
    return sum(map(str.isalpha, text))


def test_a_paragraph_that_the_rules_delete_gives_no_chunk():
    assert texts(live(count=count_letters).finish("One\n\n①②\n\nTwo")) == ["One", "Two"]


@pytest.mark.parametrize("unit", ["—", "①", "《》", "▼\n\n", "; "])
def test_deleted_text_is_counted_only_a_few_times(unit):
    seen, text = [], "a " + unit * 3200
    splitter = Splitter(lambda t: seen.append(len(t)) or count_letters(t), 64, "ja", live=False)
    assert splitter.finish(text)[0].text.startswith("a")
    assert sum(seen) < 10 * len(text)


@pytest.mark.hub
def test_the_voice_agent_speaks_until_it_is_interrupted(tmp_path):
    script, file = Path(__file__).parent.parent / "docs/examples/voice_agent.py", tmp_path / "a.wav"
    printed = subprocess.check_output([sys.executable, script, file], encoding="utf-8").splitlines()
    assert printed[:3] == [
        "says: If you leave now,",
        "says: you can catch the 9:40 ferry.",
        "says: It costs $12.50.",
    ]
    assert printed[3].endswith("you can catch the **9:40** ferry.'")
    assert printed[4:] == ["says: Of course, the express it is."]
    with wave.open(str(file)) as wav:
        samples = np.frombuffer(wav.readframes(wav.getnframes()), "<i2")
        assert 4 < len(samples) / wav.getframerate() < 9
    assert samples.std() > 500
