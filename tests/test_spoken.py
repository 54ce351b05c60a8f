"""`spell_out` and `spans`. The sentences in spoken/ are model-labelled: `{written|spoken}`."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conditioning.text.spoken import MAX_SPAN, spans, spell_out
from conditioning.text.spoken.languages import LANGUAGES

LABEL = re.compile(r"\{(.*?)\|(.*?)\}")
SENTENCES = [
    (file.stem, line)
    for file in sorted(Path(__file__).with_name("spoken").glob("*.txt"))
    for line in file.read_text(encoding="utf-8").splitlines()
]
PARTS = [*"0123456789 .,:/-–−~+×^=%$€°ºª²⁻½①Ⅳ〇二♂▼#@&()\"'\n\u200d😀\ud800１：", "000", "2020"]
PARTS += [
    "May",
    "mai",
    " de ",
    "th",
    "er",
    "h",
    "km",
    "M",
    " Uhr",
    "pm",
    "XIV",
    "Dr.",
    "a.com",
    "年",
]
NUMERIC_TEXTS = st.lists(st.sampled_from(PARTS), max_size=12).map("".join)


def letters(text):
    return re.sub(r"[\s-]", "", text).casefold()


@pytest.mark.parametrize(("language", "line"), SENTENCES)
def test_sentences(language, line):
    written, spoken = LABEL.sub(r"\1", line), LABEL.sub(r"\2", line)
    assert letters(spell_out(written, language)) == letters(spoken)


@pytest.mark.parametrize(
    ("language", "written", "spoken"),
    [
        ("en", "3D, B52 and 5kg.", "three D, B fifty-two and five kilograms."),
        (
            "en",
            "It is 540 ft. high, not 3 ft.",
            "It is five hundred forty feet high, not three feet.",
        ),
        ("en", "Great 👍! So 🤷‍♂️ be it 1️⃣ 🇫🇷", "Great! So be it one"),
        ("en", "one😀two", "one two"),
        ("ja", "1😀2と😀猫", "1 2と猫"),
        ("en", '[laughter] 2 [S1] <break time="2s"/>', '[laughter] two [S1] <break time="2s"/>'),
        ("en", "[3] [May 5]", "[three] [May fifth]"),
        ("en-gb", "105 on 3/4/2020", "one hundred and five on the third of April, twenty twenty"),
        ("EN_us", "105", "one hundred five"),
        ("pt-pt", "16", "dezasseis"),
        ("es-mx", "$1,250", "mil doscientos cincuenta pesos"),
        ("it", "1 ora", "un'ora"),
        ("fr", "1/2 heure", "une demi-heure"),
        ("de", "Er wurde 3. Danach ging er.", "Er wurde drei. Danach ging er."),
        ("de", "Es waren 2 Mio. Dann mehr.", "Es waren zwei Millionen. Dann mehr."),
        ("en", "", ""),
    ],
)
def test_exact_spacing_stops_and_regions(language, written, spoken):
    assert spell_out(written, language) == spoken


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "No, I may march in. Did I mix it? Mr. Li said no.It was an XL - and/or so, etc."),
        ("es", "Fuimos al mar. Vi a mi tía y di mil vueltas."),
        ("de", "Im Mai ist die Art. Er kam – wie immer – zu spät."),
        ("fr", "Le ver vit. Ce mars, il y en a sept. Vive la vie !"),
        ("it", "I ragazzi di Via Roma. Vi ho visto al mar."),
        ("pt", "São dez. Vi o mar."),
        ("nl", "Jan en Mei gaan 's avonds weg."),
        ("ja", "ね〜、一番好きなのは――これ♪"),
    ],
)
def test_prose_stays(language, text):
    assert spell_out(text, language) == text


@given(st.sampled_from(LANGUAGES), NUMERIC_TEXTS | st.text(max_size=30))
def test_any_text_is_read_and_no_digit_is_left(language, text):
    spoken = spell_out(text, language)
    if language != "ja" and not re.search(r"[<\[]", text):
        assert not re.search(r"\d", spoken)


def test_a_million_digits():
    assert spell_out("7" * 1_000_000, "en") == " ".join(["seven"] * 1_000_000)
    assert spell_out("$1." + "0" * 5000, "en") == f"one point {'zero ' * 5000}dollars"


@pytest.mark.parametrize(
    ("text", "language", "error", "message"),
    [
        (b"1", "en", TypeError, "text must be a str, not bytes"),
        ("1", None, TypeError, "language must be a str"),
        ("1", "English", ValueError, "ISO 639-1"),
        ("1", "sv", ValueError, "'sv'; the languages with words are de, en, es"),
    ],
)
def test_bad_arguments(text, language, error, message):
    with pytest.raises(error, match=message):
        spell_out(text, language)


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "On 3 May 2020 & later, $5 million.", ["3 May 2020", "$5 million"]),
        ("de", "Für 10 – 15 km sind es 1 200,50 €.", ["10 – 15 km", "1 200,50 €"]),
        ("ja", "駅まで10〜15分です。", ["10〜15分"]),
        ("en", "Dr. Lee & I", []),
        ("sv", "10 – 15 km", []),
    ],
)
def test_spans(language, text, expected):
    assert [text[start:end] for start, end in spans(text, language)] == expected


@pytest.mark.parametrize("language", LANGUAGES)
def test_spans_depend_only_on_the_text_nearby(language):
    text = " ".join(LABEL.sub(r"\1", line) for code, line in SENTENCES if code == language)
    inside = {at for start, end in spans(text, language) for at in range(start + 1, end)}
    assert inside
    for at in range(0, len(text), 5):
        first = max(at - MAX_SPAN, 0)
        nearby = spans(text[first : at + MAX_SPAN], language)
        assert any(start < at - first < end for start, end in nearby) == (at in inside)


def test_undamaged_text_does_not_load_the_words():
    program = """
import sys
from conditioning.text.spoken import Speller, spans
Speller("needed", "en", str).batch(["Hello.", "Gate 9, at 10-15."] * 20), spans("Hello.", "en")
print([name for name in sys.modules if name.endswith(("unicode_rbnf", "spoken.scanner"))])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
