import base64
import re
import struct
import zlib

import numpy as np

from conditioning import Condition

MARKUP = '<img src=x onerror="alert(1)"> & so'


def test_chunks_are_a_table_of_escaped_text(model):
    chunks = model("pocket").tokenizer.split(MARKUP, 200)
    for shown in (chunks._repr_html_(), chunks[0]._repr_html_()):
        assert "<img" not in shown
        assert "&lt;img src=x onerror=&quot;alert(1)&quot;&gt; &amp; so" in shown


def test_a_large_result_shows_its_first_rows(model):
    texts = ["", *["the cat"] * 499]
    ids = " ".join(map(str, model("irodori").tokenizer.encode("the cat")))
    table = model("irodori").encode_padded(texts)._repr_html_()
    assert (table.count(f">{ids}<"), "460 more" in table) == (39, True)
    assert model("irodori").condition(texts)._repr_html_().count("<img") == 7
    assert "[0, 0, 32]" in model("irodori").condition([])._repr_html_()


def test_states_are_a_picture_of_real_tokens():
    shown = Condition(
        np.float32([[[-1, 0, 1], [9, 9, 9]]]), np.array([[True, False]])
    )._repr_html_()
    png = base64.b64decode(re.search(r'base64,([^"]+)', shown)[1])
    assert struct.unpack(">II", png[16:24]) == (3, 1)
    blue, white, red = np.frombuffer(zlib.decompress(png[41:-16])[1:], np.uint8).reshape(3, 3)
    assert blue[2] > blue[0]
    assert white.min() > 240
    assert red[0] > red[2]
