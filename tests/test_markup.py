import json
from html.parser import HTMLParser

import pytest
import regex
from helpers import json_lines
from hypothesis import given
from hypothesis import strategies as st
from test_split import PARTS, count_words, feed

from conditioning import Splitter, load_tokenizer

SRT = (
    "1\n00:00:01,000 --> 00:00:03,200\n<i>The boat</i> is\nlate, and\n\n"
    "2\n00:00:03,400 --> 00:00:05,000 X1:10 X2:90\n{\\an8}the tide is low.\n\n"
    "3\n00:00:06,000 --> 00:00:07,000\n- How late?\n- By\n\n"
    "4\n00:00:08,000 --> 00:00:09,000\n40\n\n"
    "5\n00:00:09,000 --> 00:00:09,900\nminutes\n"
)
VTT = (
    "WEBVTT - Harbour\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nNOTE checked\ntwice\n\n"
    "intro\n00:01.000 --> 00:04.000 align:start\n<v.loud Ann>Rope &amp; <00:02.000><c>tar</c></v>\n"
)
KEY = "-" * 55 + "\n【テキスト中に現れる記号について】\n\n《》：ルビ\n" + "-" * 55 + "\n"
# A bar in what is said marks the end of a chunk.
CASES = {
    "markdown": [
        ("***All*** of __it__, *now* and ~~then~~", "All of it, now and then"),
        (
            "**Bold with *more* inside** and **careless **ones",
            "Bold with more inside and careless ones",
        ),
        ("**Note:** it is **never closed", "Note: it is never closed"),
        ("これは**「重要」**で、*少し*違う", "これは「重要」で、少し違う"),
        *[(same, same) for same in ("2*3*4, (a+b)*c, x**2 and 3 * 4", "my_old_gate in *.txt ~5")],
        *[(same, same) for same in ("1984. It was #1 in C#", "a[i][j] < b | c & d", "List<int>")],
        ("Oh [sighs][laughs] <break time='1s'/>", "Oh [sighs][laughs] <break time='1s'/>"),
        ("`" + "long " * 30 + "one` and `two`", "long " * 30 + "one and two"),
        ("At http://x.org/_a_b or `a`/`b`", "At http://x.org/_a_b or a/b"),
        ("Run `a *b*` or `` c`d `` \\*here\\*", "Run a *b* or c`d *here*"),
        ('See [the **map**](http://x.org/a_(b) "Map") now', "See the map now"),
        ("[![A gull](g.png)](http://x.org) at <http://x.org/a_b>", "A gull at http://x.org/a_b"),
        ("See [the map][1][^a]\n\n[1]: http://x.org\n[^a]: Old", "See the map|Old"),
        ("# One #\nTwo\n===\nThree\n\n***\nFour", "One|Two|Three|Four"),
        ("**Title**\nThe body\ngoes on", "Title|The body\ngoes on"),
        (
            "Do:\n- [x] this\n  * and that\n2. then\n   rest\nDone",
            "Do:|this|and that|2. then\nrest|Done",
        ),
        ("He said:\n> [!NOTE]\n> Go **home**\n> > now", "He said:|Go home\nnow"),
        ("| A | B |\n|:--|--:|\n| 1 \\| 2 | `x` |\n\nEnd", "A, B|1 ¦ 2, x|End"),
        ("Town | Fare\n--- | ---\nLeeds | low", "Town, Fare|Leeds, low"),
        ("Try\n````md\n```py\nx\n```\n````\nthis", "Try|this"),
        ("1. Try\n   ~~~\n   x\n   ~~~\n2. Go\n```\nnever closed", "1. Try|2. Go"),
        ("Try: ```sh\nls```\nNext", "Try:|Next"),
        ("Try\n\n    pip install x\n\n    x()\nNext", "Try|Next"),
        ("He wrote\n\n    Dear Sir, I am well", "He wrote|Dear Sir, I am well"),
        ("<think>\n```\n</think>\n\n# Noon\n<think>never closed", "Noon"),
        ("The <think> tag and <think>hm</think> more", "The <think> tag and more"),
        ("---\ntitle: A\n---\nA <b>b</b> &lt; 10<sup>-2</sup><!-- c -->", "A b < 10⁻²"),
    ],
    "html": [
        ("<!DOCTYPE html><title>T</title><style>p>a{}</style><h1>One</h1>Two", "One|Two"),
        ("<P>un<B>do</B>  it\n now&nbsp;&#x41;&eacute;&amp<p>a < b", "undo it now Aé&|a < b"),
        ("<a title='a>b' href=it's>Go</a><!-- <p>no</p> --> on", "Go on"),
        ("<script>a = '</p>'</script >Yes<br>and<br><br>No", "Yes\nand|No"),
        ("<div hidden><div>a</div>b</div>c <i style='display: none'>d</i>e", "c e"),
        ("<ul><li hidden>a<ul><li>b</ul><li>c</ul><p hidden>d<p class=hidden>e", "c|e"),
        ("<table><tr><th>A<th>B<tr><td>1</td><td>10<sup>2</sup></table>", "A, B|1, 10²"),
        ("<ruby>灯台<rp>(<rt>とうだい<rp>)</ruby>だ", "灯台だ"),
        ("<pre>a\nb\n\nc</pre>d\n\ne", "a\nb|c|d e"),
    ],
    "aozora": [
        ("一番｜獰悪《どうあく》な時々《ときどき》の猫", "一番どうあくなときどきの猫"),
        ("題\n" + KEY + "［＃８字下げ］一［＃「一」は中見出し］\n　本文", "題|一|本文"),
        (KEY.replace("\n", "  \n") + "本文", "本文"),
        ("その※［＃「言＋墟のつくり」、第4水準2-88-74］《うそ》だ", "そのうそだ"),
        ("※［＃「てへん＋劣」、第3水準1-84-77］と※［＃「口＋亞」、U+555E］", "挘と啞"),
        ("大事《・・》な［＃「※［＃何か］」に傍点］とき／″＼", "大事なときどき"),
        ("〔cafe'〕で※印", "caféで※印"),
    ],
    "subtitles": [
        (SRT, "The boat is late, and the tide is low.|How late?|By 40 minutes"),
        (
            SRT.replace("\n\n", "\n"),
            "The boat is late, and the tide is low.|How late?|By 40 minutes",
        ),
        (VTT, "Rope & tar"),
        ("1\n0:00:01.0-->0:00:02.0\n-5 at 10:30\n\nNOTE this", "-5 at 10:30 NOTE this"),
    ],
    "lines": [("Plums\n\n pears  and\nfigs\n* * *\n😀\n", "Plums|pears  and|figs|😀")],
}
MARKS = {
    "markdown": "** * _ ` ``` ~~~ # [ ] ]( [a](b) | |--| \\ <think> </think> <!-- --> &amp; > <b>",
    "html": '<p> </p> <b> < > <br> <script> </script> <!-- --> &amp &#65; <rt> <td> <pre> ="',
    "aozora": "｜ 《 》 《よみ》 ［＃ ］ ※ 漢字 カナ ／＼ 〔 〕 1-2-22",
    "subtitles": "WEBVTT NOTE 1 00:01.000 --> 00:01.000-->00:02.000 <i> {\\an8} - &amp;",
    "lines": "a",
}


def splitter(markup, budget=60, live=True, pace="sentence"):
    return Splitter(count_words, budget, "en", live=live, markup=markup, pace=pace)


def said(chunks):
    return "|".join(chunk.text.replace("|", "¦") for chunk in chunks)


@pytest.mark.parametrize(
    ("markup", "source", "expected"), [(name, *case) for name in CASES for case in CASES[name]]
)
def test_what_is_said(markup, source, expected):
    whole = splitter(markup, live=False).finish(source)
    assert said(whole) == (expected.replace("|", "¦") if source == expected else expected)
    assert whole[-1].boundary == "end"
    saved_on_windows = "\ufeff" + source.replace("\n", "\r\n")
    assert said(splitter(markup, live=False).finish(saved_on_windows)) == said(whole)
    for text in (source, saved_on_windows):
        assert feed(splitter(markup), text) == splitter(markup).finish(text)


@pytest.mark.parametrize("markup", MARKS)
@given(data=st.data(), budget=st.integers(2, 30), sizes=st.lists(st.integers(1, 9), min_size=1))
def test_properties(markup, data, budget, sizes):
    parts = st.sampled_from(MARKS[markup].split()) | st.sampled_from(PARTS) | st.just("\n")
    text = "".join(data.draw(st.lists(parts, min_size=4, max_size=40)))
    pace = data.draw(st.sampled_from(["sentence", "clause", "full"]))
    live = feed(splitter(markup, budget, pace=pace), text, sizes)
    assert live == splitter(markup, budget, pace=pace).finish(text)
    whole = splitter(markup, budget, live=False).finish(text)
    assert regex.findall(r"\w", said(whole).replace("_", "")) == regex.findall(
        r"\w", said(live).replace("_", "")
    )
    for chunks in (whole, live):
        offsets = [offset for chunk in chunks for offset in (chunk.start, chunk.end)]
        assert offsets == sorted(offsets)
        assert all(0 <= offset <= len(text) for offset in offsets)
        assert all(0 < chunk.n_tokens == count_words(chunk.text) <= budget for chunk in chunks)


@pytest.mark.parametrize(
    ("markup", "source", "slices"),
    [
        ("markdown", "# Top\nA **b** c. See [it](x) go", ["Top", "A **b** c.", "See [it](x) go"]),
        ("html", "<p>&Eacute;mile ran</p><p>to R&amp;</p>", ["&Eacute;mile ran", "to R&amp;"]),
        (
            "aozora",
            "灯台《とうだい》だ。あの｜海《うみ》",
            ["灯台《とうだい》だ。", "あの｜海《うみ》"],
        ),
    ],
)
def test_offsets_index_the_source_over_utterances(markup, source, slices):
    reading = splitter(markup)
    chunks = feed(reading, source) + feed(reading, source, [5])
    assert [(source * 2)[chunk.start : chunk.end] for chunk in chunks] == slices * 2
    assert chunks[len(slices)].start >= len(source)


@pytest.mark.parametrize(
    "mark", ["**", "*", "_", "`", "[", "![", "<", "<!--", "| ", "&", "<think> "]
)
def test_a_mark_that_is_never_closed_holds_nothing_back_for_long(mark):
    chunks = splitter("markdown").feed(f"It is {mark}cold. " + "We all went home. " * 12)
    assert chunks[-1].text == "We all went home."


def test_words_before_code_or_a_line_break_do_not_wait():
    assert said(splitter("markdown").feed("Type this:\n```sh\n")) == "Type this:"
    assert said(splitter("markdown").feed("Let me see. <think>")) == "Let me see."
    assert said(splitter("lines").feed("Plums\n")) == "Plums"


def test_reset_returns_the_source_and_forgets_open_marks():
    reading, source = splitter("markdown"), "It is *late*. Type **this**:\n```sh\nls"
    assert said(reading.feed(source[:25])) == "It is late."
    assert reading.reset() == " Type **this"
    reading.feed("```sh\nls\n")
    assert reading.reset() == "```sh\nls\n"
    (chunk,) = reading.finish("Yes")
    assert (chunk.text, chunk.start) == ("Yes", 34)


def test_html_has_the_text_that_the_standard_parser_finds():
    page = "".join(
        f"<div class='a{n}' data-x=\"<{n}>\"><h2>Tide&#160;{n}</h2>\n<p>Salt &amp; <em>sand</em>,"
        f"<img alt=x src=a.png/> {n} &lt; 9 &copy; R&D<!-- {n} --></p></div>"
        for n in range(5)
    )
    parser, found = HTMLParser(), []
    parser.handle_data = found.append
    parser.feed(page)
    chunks = splitter("html", live=False).finish(page)
    assert "".join(chunk.text for chunk in chunks).replace(" ", "") == "".join(
        "".join(found).split()
    )


def test_a_wrong_markup_or_pace_is_named():
    with pytest.raises(ValueError, match=r"markup must be one of markdown, .*, not 'md'"):
        splitter("md")
    with pytest.raises(ValueError, match="pace must be one of sentence, clause, full, not 'fast'"):
        splitter(None, pace="fast")
    with pytest.raises(TypeError, match="markup must be a str, not bool"):
        splitter(True)


def test_the_command_takes_the_markup_from_the_extension(command, folders, tmp_path):
    def texts(name, *options):
        (tmp_path / name).write_text("# The cat\nIt sat. It **ate** a lot, then it slept.")
        lines = command("split", tmp_path / name, "--model", folders / "pocket", *options)
        return [json.loads(line)["text"] for line in lines.splitlines()]

    assert texts("a.MD")[0] == texts("a.txt", "--markup", "markdown")[0] == "The cat"
    assert texts("a.md", "--markup", "none") == texts("a.txt")
    assert texts("a.txt")[0].startswith("# The cat")
    assert texts("a.md", "--live")[1:] == ["It sat.", "It ate a lot, then it slept."]
    assert texts("a.md", "--pace", "full")[1:] == ["It sat. It ate a lot, then it slept."]


def test_reference_cases(reference):
    files = {"irodori": "llm-jp-3.tokenizer.json", "pocket-tts/english": "pocket-english.model"}
    tokenizers = {
        rules: load_tokenizer(reference / "data" / file, rules=rules)
        for rules, file in files.items()
    }
    cases = [c for c in json_lines(reference / "speech-cases.jsonl") if c["kind"] != "meaning"]
    assert cases
    for case in cases:
        tokenizer, text = tokenizers[case["rules"]], case["text"]
        options = {key: case.get(key) for key in ("max_tokens", "language", "markup")}
        whole, live = tokenizer.split(text, **options), feed(tokenizer.splitter(**options), text)
        for chunks in (whole, live):
            texts = [chunk.text for chunk in chunks]
            words = regex.sub(r"[\s.,。「」]", "", "".join(texts))
            assert words in [each.replace(" ", "") for each in case.get("says", [words])], text
            assert all(any(kept in each for each in texts) for kept in case.get("never_split", ()))
            if chunks is live or case["kind"] == "markup":
                pairs = case.get("apart", ())
                assert not any(a in each and b in each for a, b in pairs for each in texts), text


def test_reference_novel_keeps_no_notation(reference):
    source = (reference / "data/wagahai.ja.txt").read_bytes().decode()
    chunks = Splitter(len, 200, "ja", live=False, markup="aozora").finish(source)
    text = "".join(chunk.text for chunk in chunks)
    assert not regex.search("[《》｜［］＃※〔〕]", text)
    assert "わがはいは猫である。名前はまだ無い。" in text
    assert len(text) > 0.85 * len(source)
