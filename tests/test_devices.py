"""Choosing a device, and the paths for CUDA, which run here on the CPU's memory too."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from fixtures import TEXTS
from helpers import error

import conditioning
from conditioning.graph.precisions import FLOAT32
from conditioning.loading.loader import find_model
from conditioning.loading.recipe import Recipe
from conditioning.runtime import devices, graph_runner, probe
from conditioning.runtime.devices import Device
from conditioning.runtime.graph_runner import GraphRunner
from conditioning.runtime.plans import CUDA_PLAN
from conditioning.tokens.inputs import unpad

CUDA = Device("cuda")
BUILT = ["irodori", "v4", "v4-gemma", "modernbert", "t5"]
BATCH = ["", *TEXTS * 3, *[""] * 40, "a"]
without_gpu = pytest.mark.skipif(not probe.cuda_problem(CUDA), reason="this machine has a GPU")


@without_gpu
@pytest.mark.parametrize("family", ["pocket", "irodori", "onnx"])
def test_cuda_or_an_error(folders, family, capfd):
    with pytest.raises(RuntimeError, match=r'device="cuda:1" does not start: .*(NVIDIA|CUDA)'):
        conditioning.load(folders / family, device="cuda:1")
    assert conditioning.load(folders / family).device == "cpu"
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


@pytest.fixture
def open_runner(folders, monkeypatch):
    """Opens a family as on CUDA, on either device, with these changes to the plan."""

    def open_one(family, device, **changes):
        spec = find_model(Recipe(folders / family, allow_unknown=True)).spec
        with monkeypatch.context() as patch:
            patch.setattr(graph_runner, "plan_for", lambda _: replace(CUDA_PLAN, **changes))
            return GraphRunner.prepare(spec, Device(device), FLOAT32)()

    return open_one


def ragged(tokens):
    return unpad(tokens), tokens.ids.shape[1]


@pytest.mark.parametrize("overlap", [False, True])
@pytest.mark.parametrize("family", BUILT)
def test_the_plan_for_cuda_gives_the_states_of_the_cpu(model, open_runner, family, overlap, device):
    runner = open_runner(family, device, overlap=overlap, piece_tokens=60, one_row=0)
    tokens = model(family).encode_padded(BATCH, 80)
    expected = model(family).condition(tokens).states
    first = runner.run_on_device(*ragged(tokens))
    second = runner.run_on_device(*ragged(model(family).encode_padded(BATCH[::-1], 80)))
    assert error(runner.run(*ragged(tokens)), expected) < 1e-5
    runner.close()
    assert first.data_ptr() != second.data_ptr()
    assert error(first.numpy(), expected) < 1e-5
    assert np.array_equal(first.numpy() == 0, expected == 0)


@pytest.mark.parametrize("family", BUILT)
def test_replayed_graphs(model, open_runner, family, device):
    runner, reference = open_runner(family, device, graphs=True), model(family)
    inputs = [reference.encode_padded("a " * n) for n in (3, 40, 4, 15, 16, 200, 40, 100)]
    inputs += [reference.encode_padded(each, 100) for each in ("a", TEXTS, BATCH, BATCH * 9)]
    with ThreadPoolExecutor(4) as pool:
        on_host = list(pool.map(lambda tokens: runner.run(*ragged(tokens)), inputs))
        on_device = list(pool.map(lambda tokens: runner.run_on_device(*ragged(tokens)), inputs))
    for tokens, states, bound in zip(inputs, on_host, on_device, strict=True):
        expected = reference.condition(tokens).states
        assert error(states, expected) < 1e-5
        assert error(bound.numpy(), expected) < 1e-5


@pytest.mark.cuda
@pytest.mark.parametrize(
    ("family", "rows", "width"),
    [("t5", 35, 411), ("t5", 1, 4097), ("t5", 2, 8191), ("modernbert", 50, 599), ("onnx", 9, 1025)],
)
def test_wide_rows_are_written_to_their_ends(model, family, rows, width):
    ids = np.random.default_rng(0).integers(4, 100, (rows, width))
    tokens = conditioning.Tokens(ids, ids > 0)
    expected = model(family).condition(tokens).states
    states = model(family, device="cuda").condition(tokens).states
    assert np.abs(states - expected).max() < 1e-3


def test_torch_takes_bound_results_without_a_copy(model, open_runner, torch):
    states = open_runner("irodori", "cpu").run_on_device(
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
