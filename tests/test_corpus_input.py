"""Reading users' files into rows."""

import csv
import io
import json
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conditioning.corpus import lines as lines_module
from conditioning.corpus.lines import LineError
from conditioning.corpus.rows import Corpus
from conditioning.corpus.tables import read_table


@pytest.fixture
def read(tmp_path):
    """A file's rows. A bad one is its message."""

    def rows(name, content=None, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode(options.get("encoding", "utf-8")))
        found = Corpus(str(tmp_path / name), **options).rows()
        return [str(row) if isinstance(row, LineError) else row for row in found]

    return rows


A, B = "Hi, cat.", '"So," it said; 猫'
QUOTED = '"""So,"" it said; 猫"'


@pytest.mark.parametrize(
    ("name", "content", "options", "lines"),
    [
        ("a.txt", f"{A}\n{B}", {}, [1, 2]),
        ("a.txt", f"\ufeff\r\n{A}\r\n \r\n{B}\r\n\r\n", {}, [2, 4]),
        ("a.txt", f"{A}\r\ufeff{B}\r", {}, [1, 2]),
        ("a.txt", f"{A}\n{B}\n", {"encoding": "utf-16"}, [1, 2]),
        ("a.jsonl", f'{{"text": "{A}"}}\r\n\r\n{json.dumps({"id": 1, "text": B})}', {}, [1, 3]),
        ("piped", f'{{"say": "{A}"}}\n{json.dumps({"say": B})}', {"column": "say"}, [1, 2]),
        ("a.csv", f'id,text\n1,"{A}"\n"two\nlines",{QUOTED}\n', {}, [2, 3]),
        ("a.CSV", f"\ufeffsep=;\r\n\r\n Text ;id\r\n{A};1\r\n;\r\n{QUOTED};2", {}, [4, 6]),
        ("a.tsv", f"id\ttext\n1\t{A}\n2\t{B}\n", {}, [2, 3]),
        ("a.tsv", f"id\ttext\n1\t{A}\n2\t{QUOTED}\n", {}, [2, 3]),
        ("a.csv", f"x1| {A} \nx2|{B}\n", {"column": "2", "delimiter": "|"}, [1, 2]),
    ],
)
def test_files_as_people_save_them(read, name, content, options, lines):
    assert read(name, content, **options) == [(lines[0], A, None), (lines[1], B, None)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"a\n\nZo\xeb\n", "line 3 is not utf-8.*--encoding"),
        ("a.txt", "a\n".encode("utf-16"), "line 1 is not utf-8"),
        ("a.txt", "a\n\n猫\n".encode(), "line 3 has characters.*--allow-unknown"),
        ("a.txt", b"a\n" * 3000 + b"a " * 9000, "line 3001 has 9001 tokens"),
        ("a.txt", b"a\0b", "line 1 has a NUL character"),
        ("a.jsonl", b'{"text": "a"}\n{"text": ', "line 2 is not JSON"),
        ("a.jsonl", b'{"text": "a"}\n{"text": null}', "line 2 has null"),
        ("a.jsonl", b'{"text": "\\ud800"}', "line 1 has a lone surrogate"),
        ("a.jsonl", b'{"say": "a"}', "line 1 has no field 'text', only say"),
        ("a.csv", b"id,say\n1,a\n", "no column named 'text'.*--column"),
        ("a.csv", b"id,text\n1,a, b\n", "line 2 has 3 cells"),
        ("a.csv", b"id,text\n1\n", "line 2 has 1 cell"),
        ("a.csv", b'id,text\n1,"a\n2,b\n', "line 2 has a quote that is not closed"),
        ("a.tsv", b'id\ttext\n1\t"a\nb\n2\tc"\n', "line 3 has 1 cell"),
        ("a.csv", b'id,text\n1,"a\n\xeb"\n', "line 3 is not utf-8"),
        ("a.csv", b"text,Text\na,b\n", "two columns named 'text'"),
        ("a.jsonl", b'{"text": 12}', "line 1 has 12 in 'text'"),
        ("a.csv", b"id,text\n", "no rows"),
        ("a.txt", b"\n \n", "no rows"),
        ("a.parquet", b"id,text\n", "a.parquet is damaged or is not Parquet|needs pyarrow"),
    ],
)
def test_a_bad_row_is_named_before_anything_is_written(
    command, folders, tmp_path, name, content, cause
):
    (tmp_path / name).write_bytes(content)
    files = ["--input", tmp_path / name, "--output", tmp_path / "new/out"]
    assert re.search(cause, command("encode", "--model", folders / "t5", *files, fails=True))
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    "content",
    [
        "id,type,message\n1,audio,Hi\n2,text,Hello\n3,image,Look",
        "id,type,message\na,text,Hello\nb,image,Look",
        "id,type,message\n\na,text,Hello\n\nb,image,Look",
        "A title,,\nid,type,message\na,Text,Hello\nb,image,Look",
        "id,,message\na,text,Hello\nb,image,Look",
        ",type\na,text\nb,image",
        "type,message\n1,text,Hello\n2,image,Look",
        "id,message\na,plain|text|only\nb,x|y|z",
        'id,message\na,"Some\ntext;here\nand there"',
        "type\naudio\ntext\nimage",
        "type\n\ntext\n\nimage",
    ],
)
def test_a_data_cell_is_no_header(read, content):
    with pytest.raises(ValueError, match="no column named 'text'"):
        read("a.csv", content)


@pytest.mark.parametrize(
    "above",
    ["Who,,What", "Takes", "Takes,,", "Takes,,\n,,", "Takes, day one\n", "# Takes\n# Studio B"],
)
def test_titles_above_the_header_are_skipped(read, above):
    rows = read("a.csv", f"{above}\nid,voice,text\n1,text,Hi")
    assert rows == [(above.count("\n") + 3, "Hi", None)]


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.csv", "LJ1|Hello, there\nLJ2|Bye\nLJ3|So long", ["Hello, there", "Bye", "So long"]),
        ("a.csv", 'a;"Hello, there"\nb;"Bye, now"', ["Hello, there", "Bye, now"]),
        ("a.csv", 'a,"x|y"\nb, z', ["x|y", "z"]),
        ("a.csv", "sep=|\na|Hello, there", ["Hello, there"]),
        ("a.tsv", "a\tHello, there\nb\tBye, now", ["Hello, there", "Bye, now"]),
        ("a.csv", "LJ1|Hello, there\nLJ2|Bye, now", ["Hello, there", "Bye, now"]),
        ("a.csv", "1,a|b\n2,c|d", None),
        ("a.txt", "S1:Hello, there\nS2:Bye, now", None),
        ("a.txt", "S1 Hello, there\nS2 Bye, now", None),
    ],
)
def test_a_file_without_a_header_has_its_own_delimiter_or_is_refused(read, name, content, texts):
    if texts:
        assert [text for _, text, _ in read(name, content, column="2")] == texts
    else:
        with pytest.raises(ValueError, match="pass --delimiter"):
            read(name, content, column="2")


@pytest.mark.parametrize("delimiter", "|\t")
@pytest.mark.parametrize("column", ["2", "3"])
def test_a_file_without_quoting_has_a_row_for_each_line(read, delimiter, column):
    texts = ["So.", '"It was full,', 'he wrote."', '"Go," I said.', '"Whole."', '"', '"a" or "b"']
    texts += ['"Open to the end', "and never closed."]
    content = "\n".join(delimiter.join([f"LJ{n}", t, t]) for n, t in enumerate(texts, 1))
    rows = read("a.csv", content, column=column, key_column="1", delimiter=delimiter)
    assert rows == [(n, text, f"LJ{n}") for n, text in enumerate(texts, 1)]


def test_a_quote_does_not_run_into_the_next_row(read):
    rows = read("a.tsv", 'id\ttext\tup\n1\t"It was,\t2\n2\the wrote."\t0\n3\t"a\nb"\t1')
    assert rows == [(2, '"It was,', None), (3, 'he wrote."', None), (4, "a\nb", None)]


@pytest.mark.parametrize(
    ("delimiter", "texts"),
    [
        (":", ["明日です。", "会議は12:30です。"]),
        (":", ["At 12:30: lunch.", "At 1:00.", "He said:", '"No": never.', "Fine."]),
        ("|", ["a|b", "c"]),
        (";", ["One; two", 'A "b"; c', "d", "e"]),
    ],
)
def test_the_last_column_takes_the_rest_of_its_line(read, delimiter, texts):
    content = "\n".join(f"S_0{delimiter}{text}" for text in texts)
    assert [row[1] for row in read("a.txt", content, column="2", delimiter=delimiter)] == texts


@pytest.mark.parametrize(
    ("delimiter", "content", "problem"),
    [
        (",", "a,One, two\nb,c", "line 1 has 3 cells where the table has 2"),
        ("|", "a|b|c\nd|e|f|g\nh|i|j", "line 2 has 4 cells where the table has 3"),
        ("|", "a|b|c\nd|e\nh|i|j", "line 2 has 2 cells where the table has 3"),
    ],
)
def test_a_text_that_may_have_been_cut_is_refused(read, delimiter, content, problem):
    assert problem in str(read("a.csv", content, column="2", delimiter=delimiter))


@given(
    st.lists(st.text('ab ",;|\n', min_size=1).filter(str.strip), min_size=1, max_size=5),
    st.sampled_from(",;|\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_wrote_reads_back(texts, delimiter, quoting):
    if delimiter == "|":  # Such a cell cannot be told from two rows of a file without quoting.
        texts = [text.replace("|", "a") if "\n" in text else text for text in texts]
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator="\n")
    writer.writerows([("id", "text"), *enumerate(texts)])
    rows = read_table(iter(file.getvalue().split("\n")), None, "id", None, ",")
    assert [row[1:] for row in rows] == [(text.strip(), str(n)) for n, text in enumerate(texts)]


def test_reading_goes_on_after_a_bad_row(read, monkeypatch):
    monkeypatch.setattr(lines_module, "MAX_TEXT_CHARACTERS", 20)
    monkeypatch.setattr(lines_module, "_READ_CHARACTERS", 8)
    content = f'id,text\n1,"open\n2,b\n3,"c"\n4,\0\n5,{"x" * 70}\n6,d,e\n7,f'
    rows = read("a.csv", content)
    assert [row for row in rows if isinstance(row, tuple)] == [
        (3, "b", None),
        (4, "c", None),
        (8, "f", None),
    ]
    assert [row[:6] for row in rows if isinstance(row, str)] == [f"line {n}" for n in (2, 5, 6, 7)]


def test_keys_are_text_as_it_is_spelt(read):
    assert read("a.csv", "text;ID\na; 007", key_column="id") == [(2, "a", "007")]
    assert read("a.csv", "id,text\nx,a", key_column="1") == [(2, "a", "x")]
    content = '{"id": 1.10, "text": "a"}\n{"id": "猫", "text": "b"}\n{"id": null, "text": "c"}'
    assert read("a.jsonl", content, key_column="id") == [
        (1, "a", "1.10"),
        (2, "b", "猫"),
        "line 3 has null in 'id', which is not text",
    ]
    for name, options, cause in (
        ("a.csv", {}, "no column named 'name', only id, text; choose one with --key-column"),
        ("a.csv", {"column": "2"}, "--key-column needs one too"),
        ("a.csv", {"format": "text"}, "plain text has no columns"),
    ):
        with pytest.raises(ValueError, match=cause):
            read(name, key_column="name", **options)


@pytest.mark.parametrize("name", ["a.parquet", "parquet", "a.feather", "a.arrow"])
@pytest.mark.parametrize("kind", ["string", "large_string", "binary", "dictionary"])
def test_parquet_and_arrow(read, tmp_path, monkeypatch, name, kind):
    pa = pytest.importorskip("pyarrow")
    from pyarrow import ipc, parquet

    monkeypatch.setattr("conditioning.corpus.columnar._BATCH_ROWS", 2)
    texts = pa.array([f" {A}\n", None, "", B, "e"])
    texts = texts.dictionary_encode() if kind == "dictionary" else texts.cast(kind)
    table = pa.table({"audio": [{"bytes": b"x"}] * 5, "Text": texts, "id": [7, 8, 9, 2**60, None]})
    if "parquet" in name:
        parquet.write_table(table, tmp_path / name, row_group_size=3)
    else:
        new = ipc.new_file if name == "a.feather" else ipc.new_stream
        with new(tmp_path / name, table.schema) as writer:
            writer.write_table(table, 3)
    assert read(name, key_column="id") == [
        (1, A, "7"),
        "line 2 has null in 'text', which is not text",
        (3, "", "9"),
        (4, B, str(2**60)),
        "line 5 has null in 'id', which is not text",
    ]
    assert read(name)[4] == (5, "e", None)
    for column, cause in (("id", "holds int64"), ("say", "only audio, Text, id")):
        with pytest.raises(ValueError, match=cause):
            read(name, column=column)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-30])
    with pytest.raises(ValueError, match="is damaged"):
        read(name)


def test_parquet_names_its_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ImportError, match=r"tts-conditioning\[parquet\]"):
        read("a.parquet", "")
