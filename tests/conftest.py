import functools
import os
from importlib.metadata import version
from pathlib import Path

import fixtures
import ml_dtypes
import pytest
from huggingface_hub import constants
from hypothesis import HealthCheck, settings

import conditioning
from conditioning.cli.main import main
from conditioning.runtime.devices import Device
from conditioning.runtime.ort import ort
from conditioning.runtime.probe import cuda_problem

# The peers download too, and their client overflows on a huge time-out.
if int(os.environ.get("HF_HUB_ETAG_TIMEOUT", "0")) > 3600:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "3600"
    constants.HF_HUB_ETAG_TIMEOUT = 3600

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("CONDITIONING_EXAMPLES", "80")),
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


def pytest_report_header():
    return f"tokenizers {version('tokenizers')}, onnxruntime {ort.__version__}"


def pytest_addoption(parser):
    parser.addoption("--hub", action="store_true", help="run the tests that download real weights")
    parser.addoption("--may-skip", help="fail a skip whose reason has none of these words (a,b)")


def pytest_collection_modifyitems(items):
    for item in items:
        if "reference" in item.fixturenames:
            item.add_marker("reference")


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and (problem := cuda_problem(Device("cuda"))):
        # With a GPU at hand, a runtime that does not start is a failure.
        if "no NVIDIA driver" not in problem and "no usable GPU" not in problem:
            pytest.fail(problem)
        pytest.skip("no GPU")
    if item.get_closest_marker("hub") and not item.config.getoption("--hub"):
        pytest.skip("downloads real weights; pass --hub")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    allowed = item.config.getoption("--may-skip")
    if report.skipped and allowed is not None:
        reason = report.longrepr[2]
        if not any(word in reason for word in allowed.split(",")):
            report.outcome, report.longrepr = "failed", f"this test had to run: {reason}"
    return report


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def reference():
    if not os.environ.get("CONDITIONING_REFERENCE"):
        pytest.skip("CONDITIONING_REFERENCE is not set")
    return Path(os.environ["CONDITIONING_REFERENCE"])


@pytest.fixture(scope="session")
def transformers():
    return pytest.importorskip("transformers")


@pytest.fixture(scope="session")
def torch():
    module = pytest.importorskip("torch")
    module.set_grad_enabled(False)
    return module


@pytest.fixture(scope="session")
def piece_model():
    return fixtures.train_model()


@pytest.fixture(scope="session")
def spec(piece_model):
    return fixtures.unigram_spec(piece_model, "llm-jp")


@pytest.fixture(scope="session")
def folders(tmp_path_factory, piece_model, spec):
    """A folder that holds a small model of each family."""
    root = tmp_path_factory.mktemp("models")
    fixtures.write_pocket(root / "pocket", piece_model, ml_dtypes.bfloat16)
    fixtures.write_pocket(root / "low-rank", piece_model, rank=6)
    fixtures.write_irodori(root / "irodori", spec)
    fixtures.write_irodori_v4(root / "v4", spec, fixtures.modernbert)
    fixtures.write_irodori_v4(root / "v4-gemma", spec, fixtures.t5gemma2)
    fixtures.write_modernbert(
        root / "modernbert", fixtures.unigram_spec(piece_model, "modernbert-ja")
    )
    fixtures.write_t5(root / "t5", fixtures.unigram_spec(fixtures.train_model(False), "t5"))
    inputs = {"input_ids": "int32", "attention_mask": "bool", "token_type_ids": "int64"}
    fixtures.write_onnx(root / "onnx", spec, inputs)
    fixtures.write_bpe_files(root / "bpe")
    return root


@pytest.fixture(scope="session")
def model(folders):
    """Loads a small model by its family, once. T5's lacks Japanese, so it allows `<unk>`."""

    @functools.cache
    def load(family, **options):
        defaults = {"device": "cpu", "allow_unknown": family == "t5"}
        return conditioning.load(folders / family, **defaults | options)

    return load


@pytest.fixture
def command(capsys):
    """Runs the command, and returns its output, or its one line of error if `fails`."""

    def run(*arguments, fails=False):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        assert bool(status) == fails, err
        if fails:
            assert err.count("\n") == 1
            assert not out
        return err if fails else out

    return run
