"""`conditioning doctor`, on made-up metadata of other packages."""

import sys

import pytest

from conditioning.cli import doctor
from conditioning.runtime.ort import ort


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def write(name, version, *requirements):
        folder = tmp_path / f"{name.replace('-', '_')}-{version}.dist-info"
        folder.mkdir()
        lines = [f"Name: {name}", f"Version: {version}"]
        lines += [f"Requires-Dist: {each}" for each in requirements]
        (folder / "METADATA").write_text("\n".join(lines))

    return write


def the_problem():
    (problem,) = (finding for subject, finding in doctor.report() if subject == "problem")
    return problem


def test_a_sound_install(command):
    shown = command("doctor")
    for part in (ort.__version__, "CPUExecutionProvider", "\nCUDA "):
        assert part in shown
    assert "\nproblem" not in shown


def test_two_runtimes(install, capsys):
    install("onnxruntime", "1.32.0")
    install("onnxruntime-gpu", "1.32.0")
    fix = "`pip uninstall -y onnxruntime onnxruntime-gpu`, then `pip install "
    assert fix in the_problem()
    assert doctor.run(None) == 1


def test_a_runtime_that_the_others_removal_gutted(monkeypatch):
    monkeypatch.setitem(sys.modules, "conditioning.runtime.ort", None)
    assert "`pip uninstall -y onnxruntime onnxruntime-gpu`" in the_problem()


def test_pocket_on_tokenizers_1(install):
    install("pocket-tts", "4.0.1")
    install("tokenizers", "1.0.1")
    assert '`pip install "tokenizers<1"`' in the_problem()


def test_protobuf_that_another_package_lowered(install):
    install("protobuf", "3.19.6")
    install("onnx", "1.24.0", "protobuf>=6.31.1", 'numpy>=99; extra == "other"')
    assert "protobuf 3.19.6" in the_problem()
    assert ">=6.31.1" in the_problem().partition("pip install")[2]


@pytest.mark.parametrize(
    ("torch", "fix"),
    [
        (("2.10.0", "nvidia-cudnn-cu12==9.10"), 'nvidia-cudnn-cu12==9.10 "onnxruntime-gpu<1.27"'),
        (("2.10.0+cu128",), 'nvidia-cudnn-cu12==9.10 "onnxruntime-gpu<1.27"'),
        (("2.13.0", "nvidia-cudnn-cu13==9.20"), 'nvidia-cudnn-cu13==9.20 "onnxruntime-gpu>=1.27"'),
    ],
)
def test_two_cudnns_keep_pytorchs(install, torch, fix):
    install("torch", *torch)
    install("nvidia-cudnn-cu12", "9.10")
    install("nvidia-cudnn-cu13", "9.20")
    assert f"-y nvidia-cudnn-cu12 nvidia-cudnn-cu13`, then `pip install {fix}`" in the_problem()


def test_cuda_12_pytorch_is_no_problem_but_gets_advice(install, monkeypatch):
    install("torch", "2.10.0+cu128")
    monkeypatch.setattr("conditioning.runtime.probe.cuda_problem", lambda device: "no library")
    monkeypatch.setattr(ort, "cuda_version", "13.0", raising=False)
    findings = dict(doctor.report())
    assert "problem" not in findings
    assert '"onnxruntime-gpu<1.27"' in findings["PyTorch"]
