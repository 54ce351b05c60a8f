"""A user's ONNX graph gets exactly the values that are meant, or none."""

import fixtures
import numpy as np
import onnx
import pytest

import conditioning


def write_narrow(folder, spec, name, dtype):
    """An encoder that takes one of its inputs in a narrow type, and widens it."""
    inputs = {"input_ids": "int64", "attention_mask": "bool", "position_ids": "int64"}
    fixtures.write_onnx(folder, spec, inputs | {name: dtype})
    model = onnx.load(folder / "encoder.onnx")
    model.graph.node[0].input[1] = "wide"
    widen = onnx.helper.make_node("Cast", ["input_ids"], ["wide"], to=onnx.TensorProto.INT64)
    model.graph.node.insert(0, widen)
    onnx.save(model, folder / "encoder.onnx")
    return folder


@pytest.mark.parametrize("dtype", ["uint8", "int8", "bool"])
def test_ids_that_their_type_cannot_hold(tmp_path, spec, dtype):
    with pytest.raises(ValueError, match=rf"encoder\.onnx takes input_ids as {dtype}, which"):
        conditioning.load(write_narrow(tmp_path, spec, "input_ids", dtype), device="cpu")


def test_ids_that_fit_a_narrow_type(model, tmp_path, spec):
    narrow = conditioning.load(write_narrow(tmp_path, spec, "input_ids", "int16"), device="cpu")
    expected = model("onnx").condition(fixtures.TEXTS).states
    assert np.array_equal(narrow.condition(fixtures.TEXTS).states, expected)


def test_positions_that_their_type_cannot_hold(tmp_path, spec):
    model = conditioning.load(write_narrow(tmp_path, spec, "position_ids", "uint8"), device="cpu")
    assert model.condition("a cat").states.any()
    with pytest.raises(ValueError, match="position_ids as uint8, which cannot hold 256"):
        model.condition("a " * 300)
