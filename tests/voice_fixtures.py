"""Small graphs with the inputs, tensor names and files of Piper's and Kokoro's."""

import numpy as np
from fixtures import write_json
from onnx import TensorProto, helper, numpy_helper, save

IPA = "abdefhijklmnoprstuvwxzæçðŋɐɑɒɔəɚɛɜɡɪɹɾʃʊʌʒʔʲθᵻˈˌːʁʏœøy"
WIDTH = 6
node = helper.make_node


def _save(file, nodes, inputs, rows):
    chance = np.random.default_rng(0)
    weights = {"table": chance.standard_normal((rows, WIDTH)).astype(np.float32)}
    weights |= {f"axis{index}": np.array([index]) for index in range(3)}
    weights |= {"zero": np.array(0), "one": np.array(1)}
    graph = helper.make_graph(
        nodes,
        "voice",
        [helper.make_tensor_value_info(*each) for each in inputs],
        [helper.make_tensor_value_info("audio", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(values, name) for name, values in weights.items()],
    )
    file.parent.mkdir(parents=True, exist_ok=True)
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 15)], ir_version=8), file)
    return file


def write_piper(folder, name="voice", prefix="/enc_p/", **config):
    """Every state has its row's sum in it, so that padding would show."""
    symbols = {symbol: [index] for index, symbol in enumerate(f"_^$ !,.:;?{IPA}\u0327\u0303")}
    mask, square = f"{prefix}Cast_1_output_0", f"{prefix}encoder/Unsqueeze_output_0"
    parts = [
        prefix + each for each in ("encoder/Mul_2_output_0", "Split_output_0", "Split_output_1")
    ]
    nodes = [
        node("Gather", ["table", "input"], ["rows"]),
        node("Transpose", ["rows"], ["x"], perm=[0, 2, 1]),
        node("Shape", ["input"], ["shape"]),
        node("Gather", ["shape", "one"], ["time"]),
        node("Range", ["zero", "time", "one"], ["steps"]),
        node("Unsqueeze", ["input_lengths", "axis1"], ["ends"]),
        node("Less", ["steps", "ends"], ["real"]),
        node("Unsqueeze", ["real", "axis1"], ["real3"]),
        node("Cast", ["real3"], [mask], to=TensorProto.FLOAT),
        node("Unsqueeze", [mask, "axis2"], [square]),
        node("Mul", ["x", mask], ["kept"]),
        node("ReduceSum", ["kept", "axis2"], ["total"]),
        node("Add", ["kept", "total"], [parts[0]]),
        node("Sin", [parts[0]], ["sine"]),
        node("Concat", ["sine", "kept"], ["both"], axis=1),
        node("Split", ["both"], parts[1:], axis=1),
        node("Sub", parts[:2], ["difference"]),
        node("Mul", ["difference", parts[2]], ["mixed"]),
        node("Mul", ["mixed", mask], ["masked"]),
        node("Mul", ["masked", square], ["sound"]),
        node("Gather", ["scales", "one"], ["length_scale"]),
        node("Mul", ["sound", "length_scale"], ["audio"]),
    ]
    inputs = [("input", TensorProto.INT64, ["batch", "time"])]
    inputs += [("input_lengths", TensorProto.INT64, ["batch"]), ("scales", TensorProto.FLOAT, [3])]
    usual = {"espeak": {"voice": "en"}, "language": {"code": "en_US"}, "phoneme_id_map": symbols}
    usual |= {"audio": {"sample_rate": 16_000}}
    usual |= {"inference": {"noise_scale": 0.5, "length_scale": 1, "noise_w": 0.5}}
    write_json(folder / f"{name}.onnx.json", usual | config)
    return _save(folder / f"{name}.onnx", nodes, inputs, 256)


def write_kokoro(folder):
    vocab = {symbol: index for index, symbol in enumerate(f'$;:,.!?—…"()“” {IPA}')}
    first, second = (
        "/encoder/bert_encoder/Add_output_0",
        "/encoder/text_encoder/Transpose_2_output_0",
    )
    nodes = [
        node("Gather", ["table", "input_ids"], ["x"]),
        node("ReduceSum", ["x", "axis1"], ["total"]),
        node("Add", ["x", "total"], [first]),
        node("Transpose", ["x"], [second], perm=[0, 2, 1]),
        node("MatMul", [second, first], ["mixed"]),
        node("Mul", ["mixed", "style"], ["styled"]),
        node("Div", ["styled", "speed"], ["audio"]),
    ]
    inputs = [("input_ids", TensorProto.INT64, [1, "time"])]
    inputs += [("style", TensorProto.FLOAT, [1, WIDTH]), ("speed", TensorProto.FLOAT, [1])]
    write_json(folder / "tokenizer.json", {"model": {"vocab": vocab}})
    return _save(folder / "onnx/model.onnx", nodes, inputs, len(vocab))
