import pickle
import tracemalloc

import numpy as np
import pytest
from fixtures import TEXTS
from helpers import FAMILIES, error, real_rows, run_python
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file

import conditioning
from conditioning import Condition, Tokens
from conditioning.runtime import packing
from conditioning.runtime.binding import Executor
from conditioning.runtime.ort import ort

every_family = pytest.mark.parametrize("family", FAMILIES)
TEXT = st.sampled_from(["", " ", "a", *TEXTS]) | st.text(max_size=40)


@every_family
@settings(max_examples=25)
@given(texts=st.lists(TEXT, min_size=1, max_size=12), margin=st.integers(1, 300))
def test_a_row_is_the_same_alone_in_any_batch_and_at_any_max_len(model, family, texts, margin):
    model = model(family)
    counts = list(map(model.tokenizer.count_tokens, texts))
    for max_len in (None, max(counts) + margin):
        batch = model.condition(texts, max_len)
        assert isinstance(batch, Condition)
        assert batch.states.shape == (len(texts), max_len or max(counts), model.dim)
        assert batch.states.dtype == np.float32
        assert batch.mask.sum(axis=1).tolist() == counts
        for text, row in zip(texts, real_rows(batch), strict=True):
            assert error(row, model.condition(text).states[0]) < 1e-5


@every_family
def test_a_batch_of_many_pieces(model, family, device):
    model = model(family, device=device)
    texts = [f"{TEXTS[i % 7]} {'a ' * (i % 23)}" if i % 11 else "" for i in range(900)]
    rows = real_rows(model.condition(texts))
    for index in range(0, 900, 37):
        assert error(rows[index], model.condition(texts[index]).states[0]) < 1e-5


@every_family
def test_padded_positions(model, folders, family, device):
    states, mask = model(family, device=device).condition(["a", ""], 9)
    expected = np.zeros(states.shape[2], dtype=np.float32)
    if family in ("pocket", "low-rank"):
        tensors = load_file(folders / family / "english.safetensors")
        expected = tensors["flow_lm.conditioner.embed.weight"][-1].astype(np.float32)
        expected = tensors.get("flow_lm.conditioner.proj.weight", np.eye(24)) @ expected
        assert model(family).tokenizer.pad_id == model(family).tokenizer.vocab_size
    assert not mask[1].any()
    np.testing.assert_allclose(states[~mask], np.tile(expected, ((~mask).sum(), 1)), rtol=1e-4)


@every_family
def test_empty_input_is_a_value_and_runs_no_encoder(model, family, monkeypatch):
    model = model(family)
    runs, run = [], ort.InferenceSession.run
    monkeypatch.setattr(ort.InferenceSession, "run", lambda *given: runs.append(1) or run(*given))
    assert model.condition("").states.shape == (1, 0, model.dim)
    assert model.condition([]).states.shape == (0, 0, model.dim)
    assert model.condition([], 4).states.shape == (0, 4, model.dim)
    assert model.condition(model.encode_padded(" ")).mask.shape == (1, 0)
    assert model.embed([]).shape == (0, model.dim)
    assert not runs
    model.condition("a")
    assert bool(runs) == (family not in ("pocket", "low-rank"))  # A table has no session.


def test_text_that_normalises_to_nothing_has_no_bos(model):
    assert not model("irodori").condition("「《》」", 4).mask.any()


@every_family
def test_takes_tokens_and_ignores_ids_under_padding(model, family):
    model = model(family)
    ids, mask = model.encode_padded(TEXTS[:3], 99)
    own = Tokens(np.where(mask, ids, -7).astype(np.int32), mask.astype(np.int64))
    assert np.array_equal(model.condition(own).states, model.condition(TEXTS[:3], 99).states)
    cut = model.condition(own, 5, truncate=True)
    assert np.array_equal(cut.states, model.condition(TEXTS[:3], 5, truncate=True).states)


@pytest.mark.parametrize(
    ("ids", "mask", "message"),
    [
        ([[5, 5], [5, -1]], [[1, 1], [1, 1]], "text 1 has the id -1, which is out of range"),
        ([[10**6]], [[1]], "out of range"),
        ([[5, 5]], [[0, 1]], "padding must be on the right"),
        ([5, 5], [1, 1], r"\[batch, time\]"),
        ([[5, 5]], [[1, 2]], "only True and False"),
        ([[5] * 257], [[1] * 257], "the model's limit is 256"),
    ],
)
def test_bad_tokens(model, ids, mask, message):
    with pytest.raises(ValueError, match=message):
        model("irodori").condition(Tokens(np.array(ids), np.array(mask)))


def test_the_models_own_limits(model):
    irodori, text = model("irodori"), "a " * 300
    with pytest.raises(ValueError, match=r"text 0 has 301 tokens, but the model's limit is 256"):
        irodori.condition(text, 400)
    assert irodori.condition(text, 400, truncate=True).mask.sum() == 256
    for unbounded in (irodori.caption, model("pocket"), model("t5")):
        assert unbounded.condition(text).mask.sum() >= 300
    with pytest.raises(ValueError, match="limit is 8192"):
        model("t5").condition("a " * 9000)


def test_caption(model):
    assert model("t5").caption is None
    irodori = model("irodori")
    assert irodori.caption is irodori.caption
    assert (irodori.caption.dim, irodori.caption.caption) == (16, None)
    assert irodori.caption.tokenizer.normalize(" 「声！」 ") == "「声！」"


def test_v4_text_and_caption_share_one_session(model):
    v4 = model("v4")
    assert v4.caption._runner.session is v4._runner.session
    assert error(v4.caption.condition("cat").states, v4.condition("cat").states) > 0.1
    assert v4.caption.condition("a " * 900).mask.sum() == 901


@pytest.mark.parametrize("family", ["pocket", "irodori", "onnx"])
def test_embed(model, family):
    model, texts = model(family), [TEXTS[0], "", "a"]
    rows = real_rows(model.condition(texts))
    pools = {"mean": lambda r: r.mean(axis=0), "first": lambda r: r[0], "last": lambda r: r[-1]}
    for pooling, pool in pools.items():
        vectors = model.embed(texts, pooling=pooling)
        assert not vectors[1].any()
        for index in (0, 2):
            expected = pool(rows[index])
            assert error(vectors[index], expected / np.linalg.norm(expected)) < 1e-5
    with pytest.raises(ValueError, match="pooling must be"):
        model.embed("a", pooling="max")


@every_family
def test_pickles_as_its_recipe(folders, family, monkeypatch):
    monkeypatch.chdir(folders)
    original = conditioning.load(family, device="cpu")
    sides = list(filter(None, (original, original.caption)))
    stored = pickle.dumps(sides)
    monkeypatch.chdir("/")
    assert len(stored) < 1000
    for side, copy in zip(sides, pickle.loads(stored), strict=True):
        assert np.array_equal(copy.condition(TEXTS[0]).states, side.condition(TEXTS[0]).states)


@pytest.mark.parametrize("family", ["pocket", "irodori", "v4", "onnx"])
def test_close(folders, family):
    with conditioning.load(folders / family) as model:
        caption, states = model.caption, model.condition("a").states
    model.close()
    assert states.any()
    for side in filter(None, (model, caption)):
        with pytest.raises(ValueError, match="closed"):
            side.condition("a")


@given(lengths=st.lists(st.integers(0, 300), max_size=40))
def test_packing_keeps_every_token_and_its_text(lengths):
    lengths, ids = np.array(lengths, dtype=np.int64), np.arange(sum(lengths))
    packed = packing.pack(ids, lengths)
    assert packed.ids.ravel()[packed.select].tolist() == ids.tolist()
    assert packed.positions.ravel()[packed.select].tolist() == [
        i for n in lengths for i in range(n)
    ]
    assert packed.ids.shape[1] <= packing.MAX_SHARED_WIDTH
    for slots in np.split(packed.select, np.cumsum(lengths[lengths > 0]))[:-1]:
        assert len(set(slots // packed.ids.shape[1])) == 1
        segments = packed.segments.ravel()
        assert np.flatnonzero(segments == segments[slots[0]]).tolist() == slots.tolist()


def test_pieces_are_bounded_and_mostly_real_tokens(model, monkeypatch):
    seen, to_host = [], Executor.to_host

    def record(self, packed, output):
        seen.append(packed.ids.size)
        return to_host(self, packed, output)

    monkeypatch.setattr(Executor, "to_host", record)
    texts = ["a " * (i % 61) for i in range(900)]
    tracemalloc.start()
    states, mask = model("irodori").condition(texts, 256)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert max(seen) < 1300
    assert sum(seen) < 1.05 * mask.sum()
    assert peak < 1.2 * states.nbytes


def test_imports_no_framework(folders):
    code = """
import sys, conditioning
for folder in sys.argv[1:]:
    list(conditioning.load(folder).stream("The cat. A dog."))
print(sorted({"torch", "jax", "transformers", "numba", "ml_dtypes"} & set(sys.modules)))
import onnx
onnx.helper.make_node("Relu", ["x"], ["y"])
"""
    assert run_python(code, *(folders / family for family in FAMILIES)) == "[]\n"
