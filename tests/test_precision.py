from contextlib import contextmanager

import fixtures
import numpy as np
import pytest
from helpers import error, real_rows
from safetensors.numpy import load_file, save_file
from test_parity import assert_reference_cases

import conditioning
from conditioning.checkpoint.tensors import read_header
from conditioning.graph import int8
from conditioning.graph.builder import Graph
from conditioning.runtime.session import run_on_cpu


@pytest.fixture
def true_float16(monkeypatch):
    """Round activations on the CPU as a GPU does.

    ONNX Runtime computes float16 products in float32 there, and drops the casts around them
    unless something stands in between.
    """
    op = Graph.op

    def fenced(graph, kind, *inputs, **attributes):
        if kind != "MatMul":
            return op(graph, kind, *inputs, **attributes)
        product = op(graph, kind, graph.reshape(inputs[0], 0, 0, -1), inputs[1])
        return graph.reshape(product, 0, 0, -1)

    monkeypatch.setattr(Graph, "op", fenced)


def errors(source, texts, precision, device="cpu"):
    exact, rough = (
        conditioning.load(source, device=device, precision=each, allow_unknown=True).condition(
            texts
        )
        for each in ("float32", precision)
    )
    assert rough.states.dtype == np.float32
    return list(map(error, real_rows(rough), real_rows(exact)))


def worst_error(*arguments):
    return max(errors(*arguments))


def passages(reference, line_counts):
    lines = (reference / "data/botchan.en.txt").read_text(encoding="utf-8").split("\n")
    return [" ".join(lines[at : at + n]) for n in line_counts for at in range(200, 4000, 380)]


@contextmanager
def changed_irodori(folder, spec):
    """Writes the small Irodori, and saves what is done to its tensors."""
    file = fixtures.write_irodori(folder, spec) / "model.safetensors"
    tensors = load_file(file)
    yield tensors
    save_file(tensors, file, read_header(file)[1])


@pytest.mark.usefixtures("true_float16")
@pytest.mark.parametrize("family", ["irodori", "v4", "modernbert", "t5"])
def test_float16(folders, family, device):
    assert 1e-5 < worst_error(folders / family, fixtures.ENGLISH[:4], "float16", device) < 5e-3


@pytest.mark.usefixtures("true_float16")
@pytest.mark.parametrize("name", ["irodori-v3", "irodori-v4"])
def test_float16_on_reference_checkpoints(reference, name, device):
    assert_reference_cases(reference / name, 5e-3, device=device, precision="float16")


@pytest.mark.hub
@pytest.mark.usefixtures("true_float16")
@pytest.mark.parametrize(
    "source", ["flan-t5-small", "google-t5/t5-small", "answerdotai/ModernBERT-base"]
)
def test_float16_on_real_weights(reference, source, device):
    assert worst_error(source, passages(reference, (1, 3, 10, 30)), "float16", device) < 5e-3


@pytest.mark.usefixtures("true_float16")
def test_an_overflow_is_an_error(tmp_path, spec, device):
    with changed_irodori(tmp_path, spec) as tensors:
        for name in ("w1", "w3"):
            tensors[f"text_encoder.blocks.0.mlp.{name}.weight"] *= 1000
    with pytest.raises(OverflowError, match="overflows float16"):
        conditioning.load(tmp_path, device=device, precision="float16").condition("the cat")


@pytest.mark.parametrize("family", ["irodori", "v4", "v4-gemma", "modernbert", "t5"])
@pytest.mark.parametrize("without_vnni", [False, True])
def test_int8(folders, family, without_vnni, monkeypatch):
    if without_vnni:
        monkeypatch.setattr(int8, "_clips_pairs", lambda run: True)
    assert 1e-4 < worst_error(folders / family, fixtures.ENGLISH[:4], "int8") < 0.1


def int8_product(folder, x, weight):
    save_file({"weight": weight}, folder / "weight.safetensors")
    tensor = read_header(folder / "weight.safetensors")[0]["weight"]
    graph = Graph()
    product = (
        int8.Int8().tuned(run_on_cpu).multiply(graph, graph.input("x", "float32", x.shape), tensor)
    )
    graph.output("y", product, [*x.shape[:2], len(weight)])
    return run_on_cpu(graph, {"x": x})


@pytest.mark.parametrize("width", [200, 384, 770, 1344, 2048])
def test_int8_keeps_small_features_beside_a_large_one(tmp_path, width):
    chance = np.random.default_rng(0)
    x, weight = (chance.standard_normal(s, np.float32) for s in ((1, 20, width), (300, width)))
    x[..., 5], weight[:, 5] = 40, 0  # Rounded as it is, this would be 9% off.
    assert error(int8_product(tmp_path, x, weight), x @ weight.T) < 0.04


@pytest.mark.parametrize("width", [1, 7, 64, 1331])
def test_int8_scales_each_token_and_each_output_alone(tmp_path, width):
    chance = np.random.default_rng(0)
    x, weight = (chance.standard_normal(s, np.float32) for s in ((1, 60, width), (60, width)))
    sizes = np.resize(np.float32([1e-6, 1, 1e6, 0]), (60, 1))
    product = int8_product(tmp_path, x * sizes, weight * sizes)[0]
    scales = sizes * sizes.T
    assert not product[scales == 0].any()
    assert error(product[scales > 0] / scales[scales > 0], (x[0] @ weight.T)[scales > 0]) < 0.02


def test_int8_does_not_mind_how_an_mlp_scales_its_inner_features(tmp_path, spec, folders):
    with changed_irodori(tmp_path, spec) as tensors:
        factors = np.resize(np.float32([1, 1, 1, 30]), 83)
        for block in ("text_encoder.blocks.0", "text_encoder.blocks.1"):
            tensors[f"{block}.mlp.w3.weight"] *= factors[:, None]
            tensors[f"{block}.mlp.w2.weight"] /= factors
    scaled, plain = (
        worst_error(f, fixtures.ENGLISH, "int8") for f in (tmp_path, folders / "irodori")
    )
    assert scaled < 1.5 * plain


@pytest.mark.parametrize("family", ["irodori", "v4", "t5"])
def test_an_int8_row_takes_nothing_from_the_others(model, family):
    rough = model(family, precision="int8")
    tokens = rough.encode_padded(fixtures.ENGLISH[:4])
    others = np.vstack([tokens.ids[:1], np.full_like(tokens.ids[1:], 20)])
    first, second = (rough.condition(each).states for each in (tokens, tokens._replace(ids=others)))
    assert np.array_equal(first[0], second[0])
    assert error(first[1], second[1]) > 0.1


@pytest.mark.hub
@pytest.mark.parametrize(
    ("source", "most"), [("flan-t5-base", 0.025), ("answerdotai/ModernBERT-base", 0.035)]
)
def test_int8_on_real_weights(reference, source, most):
    assert np.median(errors(source, passages(reference, (1, 2, 3)), "int8")) < most


@pytest.mark.parametrize(
    ("family", "options", "message"),
    [
        ("v4-gemma", {"precision": "float16"}, "T5Gemma 2 overflows float16"),
        ("irodori", {"precision": "int8", "device": "cuda"}, "is for the CPU"),
        ("irodori", {"precision": "bf16"}, "precision must be one of"),
        ("onnx", {"precision": "int8"}, "its own precision"),
    ],
)
def test_refusals(folders, family, options, message):
    with pytest.raises(ValueError, match=message):
        conditioning.load(folders / family, **options)
