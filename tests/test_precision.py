import fixtures
import numpy as np
import pytest
from helpers import error, real_rows
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from test_parity import assert_reference_cases

import conditioning
from conditioning.graph import int8
from conditioning.graph.builder import Graph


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


def worst_error(source, texts, precision, device="cpu"):
    exact, rough = (
        conditioning.load(source, device=device, precision=each, allow_unknown=True).condition(
            texts
        )
        for each in ("float32", precision)
    )
    assert rough.states.dtype == np.float32
    return max(map(error, real_rows(rough), real_rows(exact)))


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
    lines = (reference / "data/botchan.en.txt").read_text(encoding="utf-8").split("\n")
    texts = [" ".join(lines[at : at + n]) for n in (1, 3, 10, 30) for at in range(200, 4000, 380)]
    assert worst_error(source, texts, "float16", device) < 5e-3


@pytest.mark.usefixtures("true_float16")
def test_an_overflow_is_an_error(tmp_path, spec, device):
    file = fixtures.write_irodori(tmp_path, spec) / "model.safetensors"
    tensors = load_file(file)
    for name in ("w1", "w3"):
        tensors[f"text_encoder.blocks.0.mlp.{name}.weight"] *= 1000
    with safe_open(file, "numpy") as opened:
        metadata = opened.metadata()
    save_file(tensors, file, metadata)
    with pytest.raises(OverflowError, match="overflows float16"):
        conditioning.load(tmp_path, device=device, precision="float16").condition("the cat")


@pytest.mark.parametrize("family", ["irodori", "v4", "v4-gemma", "modernbert", "t5"])
@pytest.mark.parametrize("without_vnni", [False, True])
def test_int8(folders, family, without_vnni, monkeypatch):
    if without_vnni:
        monkeypatch.setattr(int8, "_clips_pairs", lambda run: True)
    assert 1e-4 < worst_error(folders / family, fixtures.ENGLISH[:4], "int8") < 0.1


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
