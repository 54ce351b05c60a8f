"""Choosing a device, and the paths for CUDA, which run here on the CPU's memory too."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from fixtures import TEXTS
from helpers import FAMILIES, error

import conditioning
from conditioning.graph.precisions import FLOAT32
from conditioning.loading.loader import find_model
from conditioning.loading.recipe import Recipe
from conditioning.runtime import devices, graph_runner, probe
from conditioning.runtime.binding import GraphExecutor
from conditioning.runtime.devices import Device
from conditioning.runtime.graph_runner import GraphRunner
from conditioning.tokens.inputs import unpad

CUDA = Device("cuda")
BATCH = ["", *TEXTS * 3, *[""] * 40, "a"]
without_gpu = pytest.mark.skipif(not probe.cuda_problem(CUDA), reason="this machine has a GPU")


@without_gpu
@pytest.mark.parametrize("family", ["pocket", "irodori", "onnx"])
def test_cuda_or_an_error(folders, family, capfd):
    with pytest.raises(RuntimeError, match=r"device='cuda:1' does not start: .*(NVIDIA|CUDA)"):
        conditioning.load(folders / family, device="cuda:1")
    assert conditioning.load(folders / family).device == "cpu"
    assert capfd.readouterr() == ("", "")


@without_gpu
def test_a_driver_without_a_working_runtime_is_explained_quietly(capfd):
    problem = probe._runtime_problem(CUDA)
    assert "install" in problem
    assert "CUDA" in problem
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["gpu", "cuda:", "cuda:-1", "CPU"])
def test_bad_names(folders, name):
    with pytest.raises(ValueError, match="device must be"):
        conditioning.load(folders / "pocket", device=name)


def test_tf32_is_off():
    assert Device("cuda", 1).provider()[1] == {"device_id": 1, "use_tf32": 0}


def test_cuda_after_a_fork_is_an_error(folders, monkeypatch):
    monkeypatch.setattr(devices, "cuda_started_in", {-1})
    with pytest.raises(RuntimeError, match="spawn"):
        conditioning.load(folders / "pocket", device="cuda")


def test_unknown_cuda_option(folders, monkeypatch):
    monkeypatch.setenv("CONDITIONING_CUDA", "grafs")
    with pytest.raises(ValueError, match="not grafs"):
        conditioning.load(folders / "irodori")


def open_runner(folder, device):
    spec = find_model(Recipe(folder, allow_unknown=True)).spec
    return GraphRunner.prepare(spec, Device(device), FLOAT32)()


def ragged(tokens):
    return unpad(tokens), tokens.ids.shape[1]


@pytest.mark.parametrize("overlap", [False, True])
@pytest.mark.parametrize("family", FAMILIES[2:-1])
def test_bound_results_and_overlap(model, folders, family, overlap, device, monkeypatch):
    monkeypatch.setattr(graph_runner, "_PIECE_TOKENS", {device: 60})
    runner = replace(open_runner(folders / family, device), overlap=overlap)
    tokens = model(family).encode_padded(BATCH, 80)
    monkeypatch.setitem(graph_runner._PIECE_TOKENS, "cpu", 60)
    expected = model(family).condition(tokens).states
    first = runner.run_on_device(*ragged(tokens))
    second = runner.run_on_device(*ragged(model(family).encode_padded(BATCH[::-1], 80)))
    assert error(runner.run(*ragged(tokens)), expected) < 1e-5
    runner.close()
    assert first.data_ptr() != second.data_ptr()
    assert error(first.numpy(), expected) < 1e-5
    assert np.array_equal(first.numpy() == 0, expected == 0)


@pytest.mark.parametrize("family", ["irodori", "v4", "t5"])
def test_bucketed_graphs(model, folders, family, device, monkeypatch):
    monkeypatch.setattr(graph_runner, "cuda_options", lambda device: {"graphs"})
    runner, reference = open_runner(folders / family, device), model(family)
    inputs = [reference.encode_padded("a " * n) for n in (3, 40, 4, 15, 16, 200, 40)]
    inputs.append(reference.encode_padded(BATCH))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda tokens: runner.run(*ragged(tokens)), inputs))
    executor = runner.session.get()
    assert isinstance(executor, GraphExecutor)
    assert {16, 64, 256} <= {bucket for _, bucket in executor._captures}
    for tokens, states in zip(inputs, results, strict=True):
        assert error(states, reference.condition(tokens).states) < 1e-5
    assert error(runner.run_on_device(*ragged(inputs[0])).numpy(), results[0]) < 1e-5


def test_torch_takes_bound_results_without_a_copy(model, folders, torch):
    states = open_runner(folders / "irodori", "cpu").run_on_device(
        *ragged(model("irodori").encode_padded("a"))
    )
    assert torch.from_dlpack(states).data_ptr() == states.data_ptr()


@pytest.mark.parametrize("family", ["pocket", "irodori", "onnx"])
def test_on_device(model, family, device, torch):
    model = model(family, device=device)
    expected = model.condition(TEXTS)
    states, mask = map(torch.from_dlpack, model.condition(TEXTS, on_device=True))
    model.condition(TEXTS[::-1], on_device=True)
    assert (states.device.type, model.device, mask.dtype) == (device, device, torch.bool)
    assert error(states.cpu().numpy(), expected.states) < 1e-5
    assert np.array_equal(mask.cpu().numpy(), expected.mask)
