import itertools

import pytest
import regex
from helpers import error, json_lines
from hypothesis import example, given
from hypothesis import strategies as st

from conditioning import Splitter, load_tokenizer

PARTS = [
    *[
        "the ",
        "cat ",
        "Word ",
        "Dr. ",
        "U.S. ",
        "41.75 ",
        "e.g. ",
        "a",
        "I. ",
        "1. ",
        "said ",
        "It ",
    ],
    *[
        ". ",
        "? ",
        "!",
        "... ",
        "…",
        ", ",
        " — ",
        "--",
        '"',
        "'",
        "(",
        ")",
        "“",
        "”",
        "’",
        "« ",
        " »",
    ],
    *["\n", "\n\n", "\r\n", "\r", " ", "\u3000", "\t", "* * *", "---", "- ", "# ", "\xa0", "\x1c"],
    *[
        "今日は",
        "雨が",
        "。",
        "、",
        "「",
        "」",
        "と",
        "！",
        "①",
        "《",
        "😀",
        "👍🏽",
        "\u0301",
        "\u200d",
    ],
]
RUN = st.builds(str.__mul__, st.sampled_from(PARTS), st.sampled_from([1] * 12 + [3, 40, 200]))
TEXT = st.lists(RUN, max_size=40).map("".join) | st.text(max_size=80)


def count_words(text):
    """A stand-in for a tokenizer that makes budgets easy to read: a token for 6 characters."""
    return sum(-(-len(word) // 6) for word in text.split())


def feed(splitter, text, sizes=(1,)):
    chunks, start, sizes = [], 0, itertools.cycle(sizes)
    while start < len(text):
        delta = text[start : start + next(sizes)]
        chunks += splitter.feed(delta)
        start += len(delta)
    return chunks + splitter.flush()


@pytest.fixture(params=["split", "splitter"])
def cut(request):
    def run(text, budget, language="en"):
        splitter = Splitter(count_words, budget, language, live=request.param == "splitter")
        return feed(splitter, text) if request.param == "splitter" else splitter.finish(text)

    return run


@pytest.fixture(scope="module", params=["pocket", "irodori"])
def tokenizer(request, model):
    return model(request.param).tokenizer


def is_unspoken(tokenizer, text):
    return not any(tokenizer.count_tokens(each) for each in set(text) if each.isalnum())


def check(tokenizer, text, chunks, budget):
    covered = 0
    for chunk in chunks:
        assert 0 < chunk.n_tokens == tokenizer.count_tokens(chunk.text) <= budget
        assert chunk.text == text[chunk.start : chunk.end] == chunk.text.strip() != ""
        assert covered <= chunk.start
        assert is_unspoken(tokenizer, text[covered : chunk.start])
        covered = chunk.end
    assert is_unspoken(tokenizer, text[covered:])


@given(text=TEXT, budget=st.integers(2, 70), sizes=st.lists(st.integers(1, 60), min_size=1))
@example(text="a" + " " * 5000 + "b", budget=9, sizes=[7])
@example(text="《" * 3000 + "あ", budget=9, sizes=[7])
def test_properties(tokenizer, text, budget, sizes):
    try:
        whole = tokenizer.split(text, budget)
        live = feed(tokenizer.splitter(budget), text)
    except ValueError as problem:
        # A space may carry a mark, which is then a grapheme of its own in a chunk.
        graphemes = regex.findall(r"\X", text) + regex.findall(r"\X", "\n".join(text.split()))
        assert "too small" in str(problem)  # noqa: PT017
        assert any(tokenizer.count_tokens(each) > budget for each in graphemes)
        return
    check(tokenizer, text, whole, budget)
    check(tokenizer, text, live, budget)
    assert feed(tokenizer.splitter(budget), text, sizes) == live
    assert feed(tokenizer.splitter(budget), text, [len(text) + 1]) == live


@pytest.mark.parametrize(
    ("budget", "marked"),
    [
        (7, "One two three four. |Five six seven eight."),
        (99, "A title\n\n|The body comes next."),
        (7, "We all met up today. |Prof. Ada Lane was late."),
        (7, "we went home early. |then it rained all day."),
        (7, "They sold nails etc. and rope. |It was late."),
        (9, "It was late then. |He ran home, then he slept."),
        (8, "When the rain had come down, |we all went back home again."),
        (8, "The bridge fell down — |it was very old by that time."),
        (8, 'He told us, |"Stop here. Show me your pass."'),
        (8, 'We all sat down. |"Who is there?" Tom asked.'),
        (8, "The lamp went out… |Nobody moved at all then."),
        (7, "That was great! 😀 |Now we can all leave."),
        (7, "Do it like this:\n|1. Boil the water now."),
        (6, "alpha bravo delta gamma |hotel india kilos limas"),
        (7, "Please go see |https://example.org/a.b?c=1.5 today"),
        (6, "alpha bravo delta |41.75 litres gamma hotel"),
        (3, "雨が降っていた。|「もう帰るの？」と言った。"),
        (3, "朝からずっと雨だったので、|駅までは歩かなかった。"),
    ],
)
def test_cuts_where_marked(cut, budget, marked):
    chunks = cut(marked.replace("|", ""), budget)
    assert [chunk.text for chunk in chunks] == [part.strip() for part in marked.split("|")]


def test_boundaries(cut):
    text = "Top\n\nOne two three. Four five six, seven ten two one more last " + "x" * 30
    kinds = [chunk.boundary for chunk in cut(text, 4)]
    assert list(dict.fromkeys(kinds)) == [
        "paragraph",
        "sentence",
        "clause",
        "word",
        "grapheme",
        "end",
    ]


def test_short_sentences_share_a_chunk_and_leave_no_lone_word():
    chunks = Splitter(count_words, 6, "en", live=False).finish("We sat. We ate. We left. Done.")
    assert [chunk.text for chunk in chunks] == ["We sat. We ate.", "We left. Done."]


def test_a_long_sentence_is_cut_evenly():
    sizes = [
        chunk.n_tokens for chunk in Splitter(count_words, 20, "en", live=False).finish("word " * 62)
    ]
    assert len(sizes) == 4
    assert max(sizes) - min(sizes) <= 1


def test_no_chunk_is_only_symbols(cut):
    chunks = cut("…\n\nShe left.\n\n* * *\n\nHe came.\n\n😀", 20)
    assert [chunk.text for chunk in chunks] == ["…\n\nShe left.", "He came.\n\n😀"]


@pytest.mark.parametrize("blank", ["", " \r\n\t", "\ufeff"])
def test_blank_text_gives_no_chunks(tokenizer, blank):
    assert tokenizer.split(blank) == feed(tokenizer.splitter(), blank) == []


def test_chunks_come_as_soon_as_they_are_known():
    splitter = Splitter(count_words, 10, "en", live=True, pace="full")
    assert splitter.feed("It costs 41.") == splitter.feed("75 now. ") == []
    assert [chunk.text for chunk in splitter.feed("T")] == ["It costs 41.75 now."]
    assert splitter.feed("hen we go. We eat. We sit. ") == []
    assert [c.text for c in splitter.feed("And we talk of many old days till")] == [
        "Then we go. We eat. We sit."
    ]
    (last,) = splitter.flush()
    assert splitter.flush() == []
    assert splitter.feed("Next one. A")[0].start == last.end


@pytest.mark.parametrize("unit", ["word ", "x", "「雨が降る", '"so ', " ", "!"])
def test_work_grows_with_the_text(unit):
    def characters_counted(repeats):
        seen = []
        splitter = Splitter(lambda t: seen.append(len(t)) or count_words(t), 12, "en", live=True)
        feed(splitter, "a" + unit * repeats + "b")
        return sum(seen)

    assert characters_counted(3000) <= 12 * characters_counted(300)


def test_errors(tokenizer):
    with pytest.raises(ValueError, match="too small: the one grapheme '👨"):
        tokenizer.split("👨‍👩‍👧", 8)
    with pytest.raises(ValueError, match="max_tokens must be at least 1"):
        tokenizer.splitter(0)
    with pytest.raises(ValueError, match="not 'english'"):
        tokenizer.split("a", language="english")
    with pytest.raises(TypeError, match="not bytes"):
        tokenizer.splitter().feed(b"a")
    with pytest.raises(ValueError, match="lone surrogate"):
        tokenizer.split("a\ud800")


def test_default_budgets(model):
    for family, budget in (("pocket", 50), ("irodori", 64)):
        tokenizer, text = model(family).tokenizer, "the cat woke up " * 90
        assert (
            tokenizer.split(text)
            == tokenizer.split(text, budget)
            != tokenizer.split(text, budget - 9)
        )


def test_stream_yields_each_chunk_with_its_tensors(model):
    irodori, text = model("irodori"), "朝から雨が降っていた。こんにちは。今日はいい天気ですね。"
    rest = iter(text)
    stream = irodori.stream(rest)
    assert next(stream)[0].text == "朝から雨が降っていた。"
    assert next(rest) == "ん"
    pairs = list(irodori.stream(text))
    assert "".join(chunk.text for chunk, _ in pairs) == text
    for chunk, (states, mask) in pairs:
        assert mask.sum() == chunk.n_tokens
        assert error(states, irodori.condition(chunk.text).states) == 0
    with pytest.raises(ValueError, match="over the model's limit of 256"):
        irodori.stream(text, 300)


@pytest.fixture(scope="module")
def real(reference):
    english = load_tokenizer(reference / "data/pocket-english.model", rules="pocket-tts/english")
    japanese = load_tokenizer(reference / "data/llm-jp-3.tokenizer.json", rules="irodori")
    return lambda language: japanese if language == "ja" else english


def test_reference_cases(reference, real):
    cases = json_lines(reference / "split-cases.jsonl")
    assert cases
    for case in cases:
        text, budget, language = case["text"], case["max_tokens"], case["lang"]
        tokenizer = real(language)
        whole = tokenizer.split(text, budget, language=language)
        for chunks in (whole, feed(tokenizer.splitter(budget, language=language), text)):
            check(tokenizer, text, chunks, budget)
            assert all(any(map(str.isalnum, chunk.text)) for chunk in chunks), case["id"]
            for kept in case["never_split"]:
                assert any(kept in chunk.text for chunk in chunks), case["id"]


@pytest.mark.parametrize(("name", "language"), [("botchan", "en"), ("wagahai", "ja")])
def test_reference_novels(reference, real, name, language):
    text = (reference / f"data/{name}.{language}.txt").read_bytes().decode()
    tokenizer = real(language)
    check(tokenizer, text, tokenizer.split(text, 50), 50)
    start = text[:30_000]
    assert feed(tokenizer.splitter(), start) == feed(tokenizer.splitter(), start, [5000])
